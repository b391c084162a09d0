"""Former slugs of campaigns, tracks, tasks and collections, which keep old URLs working."""

from django.db import models
from django.db.models import Q

from campaign.models.campaigns import Campaign
from campaign.models.collections import Collection
from campaign.models.tracks import Task, Track


class FormerSlug(models.Model):
    """A slug that resolves to the object in the field named by `kind`, and is reserved for it.

    That field is null if the object had releases and was deleted. The slug then stays reserved.
    """

    class Kind(models.TextChoices):
        CAMPAIGN = "campaign"
        TRACK = "track"
        TASK = "task"
        COLLECTION = "collection"

    kind = models.CharField(max_length=10, choices=Kind)
    slug = models.SlugField()
    # For the other kinds, the campaign within which the slug is unique.
    campaign = models.ForeignKey(Campaign, models.CASCADE, null=True, related_name="+")
    track = models.ForeignKey(Track, models.CASCADE, null=True, related_name="+")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "kind", "slug"], name="former_slug"),
            models.UniqueConstraint(
                fields=["slug"], condition=Q(kind="campaign"), name="former_campaign_slug"
            ),
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def target(self) -> Campaign | Track | Task | Collection | None:
        return getattr(self, self.kind)
