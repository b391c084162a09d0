from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("assessments", "0005_registered_source_kinds")]

    operations = [
        migrations.AddIndex(
            model_name="judgment",
            index=models.Index(
                condition=models.Q(("grade__isnull", False), ("is_current", True)),
                fields=["item", "seat", "assessor", "grade", "topic_revision", "is_current"],
                name="current_grades",
            ),
        )
    ]
