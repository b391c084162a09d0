"""Estimated full-pool scores, computed once when a qrels version is frozen."""

from django.db import models

from campaign.models import QrelsVersion, Task


class PinnedEstimates(models.Model):
    """The estimates of one task's runs that an adaptively judged qrels version pins."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    version = models.ForeignKey(QrelsVersion, models.CASCADE, related_name="+")
    # The result of `runs.scores.estimates.build_pinned_settings` at the time of freezing.
    settings = models.JSONField()
    # The ids of the topics that the estimates average over.
    topics = models.JSONField()
    # The names of the estimated measures.
    measures = models.JSONField()
    # The number of the task's candidate documents, and how many of them have a grade.
    pool_size = models.PositiveIntegerField()
    judged_count = models.PositiveIntegerField()
    # The names of the models whose labels were a feature.
    model_sources = models.JSONField(default=list)
    # Parquet with `runs.scores.estimates.ESTIMATE_SCHEMA`.
    file = models.FileField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "version"], name="one_estimate_set")]

    @property
    def topic_count(self) -> int:
        return len(self.topics)
