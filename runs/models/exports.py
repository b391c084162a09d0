"""The Export model: a generated archive that a campaign's organizers can download."""

from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from campaign.models import Campaign, RequestUser


class ExportQuerySet(models.QuerySet["Export"]):
    def visible_to(self, user: RequestUser) -> Self:
        campaigns = Campaign.objects.organized_by(user)
        return self.filter(campaign__in=campaigns).select_related("campaign")


class Export(models.Model):
    class Kind(models.TextChoices):
        COLLECTION = "collection", _("The test collection")
        PAGES = "pages", _("The released leaderboards, as static pages")

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.COLLECTION)
    with_names = models.BooleanField(
        _("real names in anonymous tasks"),
        default=False,
        help_text=_(
            "Otherwise a task that was released anonymously has random names throughout, and so "
            "has every task that one of its teams entered."
        ),
    )
    file = models.FileField()
    size = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ExportQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    @property
    def stem(self) -> str:
        return f"{self.campaign.slug}-{self.kind}"
