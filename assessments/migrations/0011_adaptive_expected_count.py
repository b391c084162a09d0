from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0010_labelling"),
    ]

    operations = [
        migrations.AddField(
            model_name="adaptiveplan",
            name="expected_count",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
