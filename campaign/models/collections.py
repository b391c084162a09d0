"""Models for collections and the immutable files that store their documents."""

from collections import Counter
from typing import Any, Self

from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.models.accounts import RequestUser
from campaign.models.campaigns import Campaign
from campaign.models.teams import RoleKind


class CollectionQuerySet(models.QuerySet["Collection"]):
    def filter_by_slugs(self, campaign_slug: str, collection_slug: str) -> Self:
        collections = self.filter(campaign__slug=campaign_slug, slug=collection_slug)
        return collections.select_related("campaign")

    def visible_to(self, user: RequestUser) -> Self:
        """Return the collections whose name and size `user` may see.

        This does not grant access to their documents.
        """
        return self.filter(campaign__in=Campaign.objects.visible_to(user))

    def organized_by(self, user: RequestUser) -> Self:
        return self.filter(campaign__in=Campaign.objects.organized_by(user))

    def downloadable_by(self, user: RequestUser) -> Self:
        """Return the collections that `user` may download after accepting the agreement."""
        member_campaigns = Campaign.objects.joined_by(user, RoleKind.MEMBER)
        organized_campaigns = Campaign.objects.organized_by(user)
        return self.filter(
            Q(campaign__in=organized_campaigns)
            | Q(campaign__in=member_campaigns, is_restricted=False)
        )


class Collection(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="collections")
    title = models.CharField(_("title"), max_length=200, blank=True)
    slug = models.SlugField(_("short name"), help_text=_("Used in addresses: news-de."))
    language = models.CharField(
        _("language"), max_length=20, help_text=_("Of the documents that do not name their own.")
    )
    id_prefix = models.CharField(
        _("id prefix"),
        max_length=50,
        blank=True,
        help_text=_("Put before every document id, where two collections would share ids."),
    )
    is_restricted = models.BooleanField(
        _("restricted"),
        default=True,
        help_text=_("Only organizers and assigned assessors see documents. Otherwise teams too."),
    )
    is_partial = models.BooleanField(
        _("partial"),
        default=False,
        help_text=_("The imports hold only some of its documents, so runs may name other ids."),
    )
    # Totals over the batches, denormalized so that list pages need no further queries.
    size = models.PositiveBigIntegerField(default=0, editable=False)
    size_by_language = models.JSONField(default=dict, blank=True, editable=False)

    objects = CollectionQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["campaign", "slug"], name="collection_slug")]

    def __str__(self) -> str:
        return self.title or self.slug

    def get_absolute_url(self) -> str:
        return reverse("collection", args=self.url_args)

    @property
    def url_args(self) -> tuple[str, str]:
        return self.campaign.slug, self.slug

    @property
    def languages(self) -> list[str]:
        default_languages = [self.language] if self.is_partial or not self.size_by_language else []
        return sorted({*self.size_by_language, *default_languages})

    @transaction.atomic
    def update_sizes(self) -> None:
        """Lock the row and recompute `size` and `size_by_language` from the batches.

        Also removes deleted batches from each batch's `overlaps`.
        """
        queryset = Collection.objects.filter(pk=self.pk)
        queryset.select_for_update(no_key=True).get()
        batches = {str(batch.pk): batch for batch in DocumentBatch.objects.filter(collection=self)}
        for batch in batches.values():
            if batch.overlaps.keys() - batches:
                batch.overlaps = {
                    pk: sizes for pk, sizes in batch.overlaps.items() if pk in batches
                }
                batch.save(update_fields=["overlaps"])
        document_counts = sum(
            (batch.count_listed_documents() for batch in batches.values()), Counter[str]()
        )
        self.size, self.size_by_language = document_counts.total(), dict(document_counts)
        queryset.update(size=self.size, size_by_language=self.size_by_language)


class DocumentUpload(models.Model):
    """An uploaded document file, stored until its job has imported or rejected it."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="uploads")
    file = models.FileField()


class DocumentBatch(models.Model):
    """The documents of one import."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="batches")
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    size_by_language = models.JSONField(default=dict)
    # Parquet, sorted by id: id, language, and the row group and row that hold the document.
    index = models.FileField()
    # Parquet, sorted by path: path, content type, and the start and length of its bytes.
    media_index = models.FileField(blank=True)
    media_files = models.PositiveBigIntegerField(default=0)
    # Whether the batch has searchable content. Both are false for an id list.
    has_text = models.BooleanField(default=False)
    has_images = models.BooleanField(default=False)
    # For an id list: maps the id of another batch to the number of shared documents by language.
    # The other batch's version of a shared document takes precedence.
    overlaps = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        deletion_counts = super().delete(*args, **kwargs)
        self.collection.update_sizes()
        return deletion_counts

    @property
    def is_id_list(self) -> bool:
        return not (self.has_text or self.has_images or self.media_files)

    def count_listed_documents(self) -> Counter[str]:
        """Return, by language, the number of its documents that no other batch supersedes."""
        superseded_counts = sum(map(Counter, self.overlaps.values()), Counter[str]())
        return Counter(self.size_by_language) - superseded_counts


class DeletedImport(models.Model):
    """The document ids and languages of a deleted batch, without its texts and media."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")
    # Set if runs or judgments reference its documents, which then remain in this collection's
    # catalog. Otherwise only the qrels versions that pin `index` read it.
    collection = models.ForeignKey(Collection, models.SET_NULL, null=True, related_name="+")
    index = models.FileField()
    languages = models.JSONField(default=list)

    class Meta:
        ordering = ["-pk"]


class DocumentFile(models.Model):
    """One Parquet file of a batch, small enough to fetch for a single document."""

    class Kind(models.TextChoices):
        DOCUMENTS = "documents"
        MEDIA = "media"

    batch = models.ForeignKey(DocumentBatch, models.CASCADE, related_name="files")
    kind = models.CharField(max_length=10, choices=Kind)
    # A batch's row groups of one kind are numbered consecutively across its files.
    first_group = models.PositiveIntegerField()
    # Indexed, because editions share the file, and a deletion looks for other references.
    file = models.FileField(db_index=True)
