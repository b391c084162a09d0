"""Models for generated runs: indexes, dictionaries and recipes."""

from typing import Any

from django.db import models
from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver

from campaign.models import DocumentBatch, Task
from runs.models.submissions import Run


class StoredIndex(models.Model):
    # A hash of the batch ids, the language and the indexing settings.
    key = models.CharField(max_length=64, unique=True)
    batches = models.ManyToManyField(DocumentBatch, related_name="+")
    # Empty for an image index.
    language = models.CharField(max_length=20, blank=True)
    indexing = models.JSONField(default=dict)
    file = models.FileField()
    size = models.PositiveBigIntegerField()


@receiver(pre_delete, sender=DocumentBatch)
def delete_batch_indexes(instance: DocumentBatch, **kwargs: Any) -> None:
    StoredIndex.objects.filter(batches=instance).delete()


@receiver(post_save, sender=DocumentBatch)
def delete_stale_indexes(instance: DocumentBatch, created: bool, **kwargs: Any) -> None:
    if created:
        languages = list(instance.size_by_language) if instance.has_text else []
        languages += [""] if instance.has_images else []
        collection_indexes = StoredIndex.objects.filter(batches__collection=instance.collection_id)
        collection_indexes.filter(language__in=languages).delete()


class Dictionary(models.Model):
    """An uploaded bilingual dictionary, stored so that its baselines can be reproduced."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    file = models.FileField()


class Recipe(models.Model):
    """The settings of a generated run. It may name other teams' runs, so only overseers see it."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="recipe")
    settings = models.JSONField()
    # For a fused run, the id, name, team and task of each input run, in order.
    parts = models.JSONField(default=list)
    # A hash of `settings`, `parts` and the ranking, used to avoid duplicate runs.
    fingerprint = models.CharField(max_length=64)
