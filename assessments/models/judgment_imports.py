"""Judgments made elsewhere, by people or by a model."""

from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from campaign.models import Split, Track, User
from campaign.models.source_kinds import DEFAULT_SOURCE_KIND, get_source_kind_choices, is_model_kind

# The source name of a track's own judgments, adjudications included.
ASSESSORS = "assessors"


class JudgmentImportQuerySet(models.QuerySet["JudgmentImport"]):
    def current(self, track: Track, split: str) -> Self:
        return self.filter(track=track, split=split, is_current=True)


class JudgmentImport(models.Model):
    """A named source's judgments. They need no pool items, and are stored as one file."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    split = models.CharField(_("split"), max_length=10, choices=Split, default=Split.TEST)
    name = models.CharField(_("name of the source"), max_length=100)
    kind = models.CharField(
        _("judged by"), max_length=10, choices=get_source_kind_choices, default=DEFAULT_SOURCE_KIND
    )
    # Parquet: topic, document, grade.
    file = models.FileField()
    # The digest of the stored judgments, so that the same ones in another format are no change.
    sha256 = models.CharField(max_length=64)
    judgments = models.PositiveIntegerField()
    topics = models.PositiveIntegerField()
    # Parquet: document. The documents that were replaced since the import, or empty if none was.
    changed_documents = models.FileField(blank=True, db_default="", default="")
    # The file's warnings.
    report = models.JSONField(default=dict)
    # Withdrawing the source, or importing under its name again, keeps this row as history.
    is_current = models.BooleanField(default=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = JudgmentImportQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["track", "split", "name"],
                condition=models.Q(is_current=True),
                name="one_source",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_model(self) -> bool:
        return is_model_kind(self.kind)
