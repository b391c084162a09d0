"""The estimates that each round of adaptive judging stores for the overseers' page."""

from django.db import models

from assessments.models.adaptive import AdaptiveRound
from campaign.models import Task


class RoundEstimate(models.Model):
    """One task's estimated leaderboard by one measure, at the start of a round."""

    round = models.ForeignKey(AdaptiveRound, models.CASCADE, related_name="+")
    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    measure = models.TextField()
    relevance_level = models.IntegerField()
    # The number of the task's candidate documents, and how many of them have a grade.
    pool_size = models.PositiveIntegerField()
    judged_count = models.PositiveIntegerField()
    # The expected Kendall's tau between the estimated order and the full pool's.
    expected_tau = models.FloatField()
    # The mean half-width of the runs' 95% intervals.
    half_width = models.FloatField()
    # The run ids, best first.
    run_order = models.JSONField()
    # For each of `run_order`: [estimate, low, high, probability of beating the next run or null].
    # The next round empties it, since the history shows only the order.
    scores = models.JSONField()
    # The fields of each `cranfield.adaptive.Forecast`.
    forecasts = models.JSONField()
    # The names of the models whose labels were a feature.
    model_sources = models.JSONField(default=list)

    class Meta:
        ordering = ["round_id"]
        constraints = [models.UniqueConstraint(fields=["round", "task"], name="one_round_estimate")]
