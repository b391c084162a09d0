from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0003_release_retraction"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="withdrawn_topics",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="submission",
            name="allow_unknown_documents",
            field=models.BooleanField(default=False),
        ),
    ]
