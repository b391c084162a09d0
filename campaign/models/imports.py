"""Records of earlier imports: topic uploads, and the objects of a campaign file."""

from django.db import models

from campaign.models.campaigns import Campaign
from campaign.models.collections import Collection
from campaign.models.teams import Team
from campaign.models.tracks import Task, Track


class TopicUpload(models.Model):
    """A topic file that added texts to a track.

    Texts are inserted while the track is locked, so the track's texts with a primary key from
    `first_text_id` to `last_text_id` are exactly those that this file added.
    """

    track = models.ForeignKey(Track, models.CASCADE, related_name="topic_uploads")
    file_name = models.TextField()
    first_text_id = models.PositiveBigIntegerField()
    last_text_id = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.file_name


class LoadRecord(models.Model):
    """The base of the three-way comparison that `poolhouse load` makes for one object.

    It describes the values that were last loaded. The foreign key that `kind` names still
    references the object after a rename, and becomes null when the object is deleted.
    """

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="load_records")
    # "campaign", "collection", "track", "task" or "team".
    kind = models.CharField(max_length=10)
    # The object's slug or name in the campaign file.
    name = models.TextField()
    collection = models.ForeignKey(Collection, models.SET_NULL, null=True, related_name="+")
    track = models.ForeignKey(Track, models.SET_NULL, null=True, related_name="+")
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="+")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")
    # Maps each key of the object to the digest of the value that was last loaded.
    digests = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "kind", "name"], name="one_load_record")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"
