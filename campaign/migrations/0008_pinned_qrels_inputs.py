import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaign", "0007_cancelled_job_state")]

    operations = [
        migrations.AddField(
            model_name="collection",
            name="is_partial",
            field=models.BooleanField(
                default=False,
                help_text="The imports hold only some of its documents, so runs may name other ids.",
                verbose_name="partial",
            ),
        ),
        migrations.AddField("documentbatch", "overlaps", models.JSONField(default=dict)),
        migrations.AddField("qrelsversion", "catalogs", models.JSONField(default=list)),
        migrations.AddField("qrelsversion", "outdated_grades", models.JSONField(default=dict)),
        migrations.AddField("qrelsversion", "topic_identifiers", models.JSONField(default=list)),
        migrations.CreateModel(
            name="DeletedImport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("index", models.FileField(upload_to="")),
                ("languages", models.JSONField(default=list)),
                ("campaign", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="campaign.campaign")),
                ("collection", models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="campaign.collection")),
            ],
            options={"ordering": ["-pk"]},
        ),
        migrations.CreateModel(
            name="TopicDeletion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identifier", models.TextField()),
                ("deleted_at", models.DateTimeField(auto_now_add=True)),
                ("track", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="campaign.track")),
            ],
        ),
    ]
