from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0011_adaptive_expected_count"),
    ]

    operations = [
        migrations.AlterField(
            model_name="judgment",
            name="grade",
            field=models.IntegerField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="poolitem",
            name="imported_grade",
            field=models.IntegerField(blank=True, null=True),
        ),
    ]
