"""Scores, keyed by run, qrels version and settings, so that no table mixes two of either."""

from django.db import models

from campaign.models import QrelsVersion, Task
from runs.models.submissions import Run


class Scoring(models.Model):
    """A task's scoring configuration: a qrels version, and every setting that affects a score."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    version = models.ForeignKey(QrelsVersion, models.CASCADE, related_name="+")
    settings = models.JSONField()
    fingerprint = models.CharField(max_length=64)
    # Parquet: the version's judgments of the task's topics in the task's collections.
    qrels = models.FileField()
    topics = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["task", "fingerprint"], name="one_scoring")]

    @property
    def measures(self) -> list[str]:
        return self.settings["measures"]


class ScoreSheet(models.Model):
    """The per-topic scores of the runs that were scored together."""

    scoring = models.ForeignKey(Scoring, models.CASCADE, related_name="sheets")
    # Parquet: run (its id, as text), topic, and a column for each measure.
    file = models.FileField()


class Score(models.Model):
    scoring = models.ForeignKey(Scoring, models.CASCADE, related_name="scores")
    run = models.ForeignKey(Run, models.CASCADE, related_name="scores")
    sheet = models.ForeignKey(ScoreSheet, models.CASCADE, related_name="scores")
    means = models.JSONField()
    # The judged fraction of the run's top ten documents.
    judged = models.FloatField(default=1)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scoring", "run"], name="one_score")]
