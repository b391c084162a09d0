from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_pin_existing_versions"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="retracted_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="release",
            name="retraction_reason",
            field=models.CharField(blank=True, max_length=300, verbose_name="reason"),
        ),
        migrations.AlterField(
            model_name="export",
            name="with_names",
            field=models.BooleanField(
                default=False,
                help_text="Otherwise a task that was released anonymously has "
                "random names throughout, and so has every task that one of its teams entered.",
                verbose_name="real names in anonymous tasks",
            ),
        ),
    ]
