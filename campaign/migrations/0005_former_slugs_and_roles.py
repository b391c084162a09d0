from django.conf import settings
from django.db import migrations, models

KINDS = ["campaign", "track", "task", "collection"]


class Migration(migrations.Migration):
    dependencies = [("campaign", "0004_translation_changes")]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="members_may_assess",
            field=models.BooleanField(
                default=False,
                help_text="For a course, or judging by participants. They then propose topics and "
                "judge documents of their own runs, which can favour their team.",
                verbose_name="team members may be assessors",
            ),
        ),
        migrations.CreateModel(
            name="FormerRole",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("organizer", "Organizer"),
                            ("coordinator", "Coordinator"),
                            ("assessor", "Assessor"),
                            ("member", "Team member"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=models.CASCADE,
                        related_name="former_roles",
                        to="campaign.campaign",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("campaign", "user", "kind"), name="former_role")
                ]
            },
        ),
        migrations.CreateModel(
            name="FormerSlug",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[(kind, kind.title()) for kind in KINDS], max_length=10
                    ),
                ),
                ("slug", models.SlugField()),
                *[
                    (
                        kind,
                        models.ForeignKey(
                            null=True,
                            on_delete=models.CASCADE,
                            related_name="+",
                            to=f"campaign.{kind}",
                        ),
                    )
                    for kind in KINDS
                ],
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("campaign", "kind", "slug"), name="former_slug"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "campaign")),
                        fields=("slug",),
                        name="former_campaign_slug",
                    ),
                ]
            },
        ),
    ]
