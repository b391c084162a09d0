from django.db import migrations, models

import campaign.models.tracks


class Migration(migrations.Migration):
    dependencies = [
        ("campaign", "0018_time_zones"),
    ]

    operations = [
        migrations.AlterField(
            model_name="track",
            name="grades",
            field=models.JSONField(
                blank=True,
                default=campaign.models.tracks.get_binary_grades,
                verbose_name="grade scale",
            ),
        ),
    ]
