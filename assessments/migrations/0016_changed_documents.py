from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("assessments", "0015_judgment_subtopics")]

    operations = [
        migrations.AddField(
            model_name="judgmentimport",
            name="changed_documents",
            field=models.FileField(blank=True, db_default="", default="", upload_to=""),
        ),
    ]
