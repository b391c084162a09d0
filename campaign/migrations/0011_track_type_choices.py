from django.db import migrations, models

import campaign.track_types


class Migration(migrations.Migration):
    dependencies = [("campaign", "0010_standard_field_names")]

    operations = [
        migrations.AlterField(
            model_name="track",
            name="kind",
            field=models.CharField(
                choices=campaign.track_types.get_track_type_choices,
                default="ranking",
                max_length=30,
                verbose_name="kind",
            ),
        ),
    ]
