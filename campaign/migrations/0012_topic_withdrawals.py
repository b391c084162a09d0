import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaign", "0011_track_type_choices"),
    ]

    operations = [
        migrations.CreateModel(
            name="TopicWithdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("identifier", models.TextField()),
                (
                    "split",
                    models.CharField(
                        choices=[("test", "Test"), ("training", "Training")], max_length=10
                    ),
                ),
                (
                    "track",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campaign.track",
                    ),
                ),
            ],
        ),
    ]
