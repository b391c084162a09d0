from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("assessments", "0003_topic_language_and_new_items")]

    operations = [migrations.RenameField("poolitem", "lot", "sample_bucket")]
