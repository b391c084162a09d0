import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campaign", "0015_labelling_queue"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="invitation",
            name="invitation_team_and_track",
        ),
        migrations.RemoveConstraint(
            model_name="role",
            name="role_team_and_track",
        ),
        migrations.AddField(
            model_name="campaign",
            name="authors",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text=(
                    "For citations. One on each line, as “Peters, Carol”. A name without a comma,"
                    " or in {braces}, is kept whole, as an organization's is."
                ),
                verbose_name="authors",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="doi",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Of the test collection, such as 10.5281/zenodo.1234567.",
                max_length=200,
                verbose_name="DOI",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="license",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text=(
                    "Of the topics and qrels: an SPDX id such as CC-BY-4.0, a URL, or a name."
                ),
                max_length=200,
                verbose_name="licence",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="previous_edition",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="campaign.campaign",
            ),
        ),
        migrations.AddField(
            model_name="campaign",
            name="year",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="Left empty, citations have the year in which the campaign was created.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1900),
                    django.core.validators.MaxValueValidator(2999),
                ],
                verbose_name="year",
            ),
        ),
        migrations.AddField(
            model_name="topictext",
            name="previous_original",
            field=models.JSONField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="track",
            name="previous_edition",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="campaign.track",
            ),
        ),
        migrations.AlterField(
            model_name="campaign",
            name="members_may_assess",
            field=models.BooleanField(
                default=False,
                help_text=(
                    "For a course, or judging by participants. They may then be translators too. "
                    "Writing topics and judging documents of their own runs can favour their "
                    "team."
                ),
                verbose_name="team members may be assessors",
            ),
        ),
        migrations.AlterField(
            model_name="documentfile",
            name="file",
            field=models.FileField(db_index=True, upload_to=""),
        ),
        migrations.AlterField(
            model_name="formerrole",
            name="kind",
            field=models.CharField(
                choices=[
                    ("organizer", "Organizer"),
                    ("coordinator", "Coordinator"),
                    ("assessor", "Assessor"),
                    ("translator", "Translator"),
                    ("member", "Team member"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="invitation",
            name="kind",
            field=models.CharField(
                choices=[
                    ("organizer", "Organizer"),
                    ("coordinator", "Coordinator"),
                    ("assessor", "Assessor"),
                    ("translator", "Translator"),
                    ("member", "Team member"),
                ],
                max_length=12,
                verbose_name="role",
            ),
        ),
        migrations.AlterField(
            model_name="role",
            name="kind",
            field=models.CharField(
                choices=[
                    ("organizer", "Organizer"),
                    ("coordinator", "Coordinator"),
                    ("assessor", "Assessor"),
                    ("translator", "Translator"),
                    ("member", "Team member"),
                ],
                max_length=12,
                verbose_name="role",
            ),
        ),
        migrations.AlterField(
            model_name="topicimage",
            name="file",
            field=models.FileField(db_index=True, upload_to=""),
        ),
        migrations.AddConstraint(
            model_name="invitation",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "member"), ("team__isnull", False), ("track", None)),
                    models.Q(("kind", "coordinator"), ("team", None), ("track__isnull", False)),
                    models.Q(
                        ("kind__in", ["organizer", "assessor", "translator"]),
                        ("team", None),
                        ("track", None),
                    ),
                    _connector="OR",
                ),
                name="invitation_team_and_track",
                violation_error_message=(
                    "A member needs a team and a coordinator a track. Other roles take neither."
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="role",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "member"), ("team__isnull", False), ("track", None)),
                    models.Q(("kind", "coordinator"), ("team", None), ("track__isnull", False)),
                    models.Q(
                        ("kind__in", ["organizer", "assessor", "translator"]),
                        ("team", None),
                        ("track", None),
                    ),
                    _connector="OR",
                ),
                name="role_team_and_track",
                violation_error_message=(
                    "A member needs a team and a coordinator a track. Other roles take neither."
                ),
            ),
        ),
    ]
