from django.db import migrations, models

from campaign.models.source_kinds import get_source_kind_choices


class Migration(migrations.Migration):
    dependencies = [("assessments", "0004_standard_field_names")]

    operations = [
        migrations.AlterField(
            model_name="judgmentimport",
            name="kind",
            field=models.CharField(
                choices=get_source_kind_choices,
                default="people",
                max_length=10,
                verbose_name="judged by",
            ),
        )
    ]
