from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0008_round_estimates"),
    ]

    operations = [
        migrations.AddField(
            model_name="adaptiveplan",
            name="budget_hours",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="adaptiveplan",
            name="budget_judgments",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="adaptiveplan",
            name="fallback_seconds",
            field=models.FloatField(blank=True, null=True),
        ),
    ]
