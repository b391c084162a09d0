"""The label sets that a multi-label track's grades refer to."""

from django.db import models

from campaign.models import Track


class LabelSet(models.Model):
    """One combination of labels. Frozen versions refer to it, so a row never changes."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+", db_index=False)
    # Keys of `Track.grades` in ascending order, separated by blanks.
    codes = models.TextField(blank=True)
    # The SHA-256 of `codes`, which can be too long for an index.
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["track", "digest"], name="one_label_set")]
