"""Nuggets, who writes them from which documents, and the texts of pooled answers."""

from typing import Self

from django.db import models

from campaign.models import Topic, User
from poolhouse.track_types.rag.judging_text import IMPORTANCE_LABELS

KEY_LENGTH = 20


def get_importance_choices() -> list[tuple[str, str]]:
    return [(value, str(label)) for value, label in IMPORTANCE_LABELS.items()]


class StoredNuggetQuerySet(models.QuerySet["StoredNugget"]):
    def accepted(self) -> Self:
        """Return the nuggets that are pooled and frozen: all but a model's drafts."""
        return self.filter(is_draft=False)


class StoredNugget(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+", db_index=False)
    # Names the nugget in pool items. It is derived from `text`, but survives a correction of it.
    key = models.CharField(max_length=KEY_LENGTH)
    text = models.TextField()
    importance = models.CharField(max_length=10, choices=get_importance_choices)
    position = models.PositiveIntegerField()
    # True until a person accepts or edits what a model wrote.
    is_draft = models.BooleanField(default=False)
    # The name of the model that wrote the first wording, or empty.
    drafted_by = models.CharField(max_length=200, blank=True)

    objects = StoredNuggetQuerySet.as_manager()

    class Meta:
        ordering = ["topic_id", "position"]
        constraints = [models.UniqueConstraint(fields=["topic", "key"], name="one_nugget_key")]

    def __str__(self) -> str:
        return self.text


class NuggetBrief(models.Model):
    """The assessor who writes a topic's nuggets, and the documents to write them from."""

    topic = models.OneToOneField(Topic, models.CASCADE, related_name="+")
    writer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # The ids of the relevant documents, by descending grade.
    documents = models.JSONField(default=list)


class PooledTexts(models.Model):
    """The answers and sentences that one build added to a topic's pool. They name no run."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+")
    # Parquet, with `pooled_texts.TEXT_SCHEMA`.
    file = models.FileField()
