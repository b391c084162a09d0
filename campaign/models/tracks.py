"""Models for tracks and tasks, and their permission querysets."""

from copy import deepcopy
from typing import TYPE_CHECKING, Any, Self

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.common.zoned_times import build_zone_field
from campaign.models.accounts import RequestUser
from campaign.models.campaigns import Campaign
from campaign.models.collections import Collection
from campaign.models.id_mappings import IdMappingFields
from campaign.models.permissions import UserPermissions, get_user_permissions
from campaign.models.teams import RoleKind
from campaign.track_types import DEFAULT_TRACK_TYPE, TRACK_TYPES, TrackType, get_track_type_choices

if TYPE_CHECKING:
    from campaign.models.topics import TopicQuerySet


def get_binary_grades() -> dict[str, str]:
    return {"0": "Not relevant", "1": "Relevant"}


def get_default_measures() -> list[str]:
    return ["AP", "P@10", "R@1000", "Rprec", "RR", "nDCG@10"]


def _build_organizer_or_track_filter(permissions: UserPermissions, **track_lookups: set[int]) -> Q:
    if permissions.is_admin:
        return Q()
    return Q(campaign__in=permissions.get_joined_campaign_ids(RoleKind.ORGANIZER)) | Q(
        **track_lookups
    )


def filter_track_collections(track_id: int) -> models.QuerySet[Collection]:
    """Return the collections that any task of the track searches."""
    tasks = Task.objects.filter(track=track_id)
    return Collection.objects.filter(pk__in=tasks.values("collections"))


class TrackQuerySet(models.QuerySet["Track"]):
    def filter_by_slugs(self, campaign_slug: str, track_slug: str) -> Self:
        tracks = self.filter(campaign__slug=campaign_slug, slug=track_slug)
        return tracks.select_related("campaign")

    def visible_to(self, user: RequestUser) -> Self:
        return self.filter(campaign__in=Campaign.objects.visible_to(user))

    def coordinated_by(self, user: RequestUser) -> Self:
        """Return the tracks whose settings `user` may open.

        `campaign.teams.conflicts_of_interest` restricts this access further.
        """
        permissions = get_user_permissions(user)
        return self.filter(
            _build_organizer_or_track_filter(
                permissions, pk__in=permissions.get_coordinated_track_ids()
            )
        )

    def overseen_by(self, user: RequestUser) -> Self:
        """Return the tracks in which `user` may see all runs, pools, qrels and unreleased scores.

        A coordinator who is also on a team in the campaign is a competitor, and is excluded.
        """
        permissions = get_user_permissions(user)
        return self.filter(
            _build_organizer_or_track_filter(
                permissions, pk__in=permissions.get_overseen_track_ids()
            )
        )

    def managed_by(self, user: RequestUser) -> Self:
        """Return the tracks whose tasks and topics `user` may edit.

        Both affect scores, so this is the same as `overseen_by`.
        """
        return self.overseen_by(user)


class Track(IdMappingFields):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tracks")
    title = models.CharField(_("title"), max_length=200)
    slug = models.SlugField(_("short name"), help_text=_("Used in addresses: adhoc."))
    kind = models.CharField(
        _("kind"), max_length=30, choices=get_track_type_choices, default=DEFAULT_TRACK_TYPE
    )
    grades = models.JSONField(_("grade scale"), default=get_binary_grades, blank=True)
    pool_depth = models.PositiveIntegerField(
        _("pool depth"),
        default=100,
        validators=[MinValueValidator(1)],
        help_text=_("How many documents of each run and topic are judged, unless a pool says so."),
    )
    guidelines = models.TextField(
        _("guidelines for assessors"),
        blank=True,
        help_text=_("Shown on the judging screen. Markdown works."),
    )
    topics_release_at = models.DateTimeField(
        _("test topics are released"),
        null=True,
        blank=True,
        help_text=_("Teams see no test topic before then. Left empty, topics stay secret."),
    )
    topics_release_at_zone = build_zone_field(_("time zone of the test topics' release"))
    training_release_at = models.DateTimeField(
        _("training topics are released"), null=True, blank=True
    )
    training_release_at_zone = build_zone_field(_("time zone of the training topics' release"))
    # The track of `campaign.previous_edition` that this one was copied from.
    previous_edition = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, editable=False, related_name="+"
    )
    # The settings that only the track's type has.
    type_settings = models.JSONField(default=dict, blank=True)

    objects = TrackQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["campaign", "slug"], name="track_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("track", args=self.url_args)

    @property
    def url_args(self) -> tuple[str, str]:
        return self.campaign.slug, self.slug

    @property
    def type(self) -> TrackType:
        return TRACK_TYPES[self.kind]

    @property
    def grade_scale(self) -> list[tuple[int, str]]:
        """The (grade, label) pairs, in ascending order if the scale is ordered."""
        labels = self.type.grading.fixed_labels or self.grades
        scale = [(int(grade), label) for grade, label in labels.items()]
        return sorted(scale) if self.type.grading.is_ordered else scale

    @property
    def document_languages(self) -> list[str]:
        return sorted(
            {code for collection in self.get_collections() for code in collection.languages}
        )

    def build_task(self, **fields: Any) -> Task:
        return Task(
            track=self, campaign=self.campaign, **deepcopy(dict(self.type.task_defaults)) | fields
        )

    def get_collections(self) -> models.QuerySet[Collection]:
        return filter_track_collections(self.pk)

    def is_coordinated_by(self, user: RequestUser) -> bool:
        permissions = get_user_permissions(user)
        return (
            permissions.is_organizer(self.campaign_id)
            or self.pk in permissions.get_coordinated_track_ids()
        )

    def is_overseen_by(self, user: RequestUser) -> bool:
        permissions = get_user_permissions(user)
        return (
            permissions.is_organizer(self.campaign_id)
            or self.pk in permissions.get_overseen_track_ids()
        )

    def is_managed_by(self, user: RequestUser) -> bool:
        return self.is_overseen_by(user)


class TaskQuerySet(models.QuerySet["Task"]):
    def filter_by_slugs(self, campaign_slug: str, task_slug: str) -> Self:
        tasks = self.filter(campaign__slug=campaign_slug, slug=task_slug)
        return tasks.select_related("campaign", "track__campaign")

    def visible_to(self, user: RequestUser) -> Self:
        return self.filter(campaign__in=Campaign.objects.visible_to(user))

    def coordinated_by(self, user: RequestUser) -> Self:
        permissions = get_user_permissions(user)
        return self.filter(
            _build_organizer_or_track_filter(
                permissions, track__in=permissions.get_coordinated_track_ids()
            )
        )

    def overseen_by(self, user: RequestUser) -> Self:
        permissions = get_user_permissions(user)
        return self.filter(
            _build_organizer_or_track_filter(
                permissions, track__in=permissions.get_overseen_track_ids()
            )
        )


class Task(models.Model):
    # Denormalized from `track`, so that a unique constraint keeps CAMPAIGN/TASK unambiguous.
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tasks")
    track = models.ForeignKey(Track, models.CASCADE, related_name="tasks")
    title = models.CharField(_("title"), max_length=200)
    slug = models.SlugField(
        _("short name"), help_text=_("Used in addresses and commands: mono-de.")
    )
    topic_languages = models.JSONField(_("topic languages"), default=list)
    collections = models.ManyToManyField(
        Collection, related_name="tasks", verbose_name=_("collections")
    )
    # Topic identifiers, not foreign keys. A deleted topic's identifier remains, so that scores on
    # existing qrels versions do not change.
    only_topics = models.JSONField(
        _("only these topics"),
        default=list,
        blank=True,
        help_text=_("Topic ids, separated by blanks. Left empty, the task has all of the track's."),
    )
    depth = models.PositiveIntegerField(
        _("depth"),
        default=1000,
        validators=[MinValueValidator(1)],
        help_text=_("The most documents that a run may list for one topic."),
    )
    measures = models.JSONField(_("measures"), default=get_default_measures)
    relevance_level = models.PositiveSmallIntegerField(
        _("relevance level"),
        default=1,
        validators=[MinValueValidator(1)],
        help_text=_("The lowest grade that counts as relevant."),
    )
    drop_topics_without_relevant = models.BooleanField(
        _("leave out topics with no relevant document"),
        default=False,
        help_text=_("Otherwise such a topic scores 0 for every run, and counts."),
    )
    opens_at = models.DateTimeField(
        _("uploads open"),
        null=True,
        blank=True,
        help_text=_("Left empty, uploads open when the topics are released."),
    )
    opens_at_zone = build_zone_field(_("time zone of the opening"))
    deadline = models.DateTimeField(
        _("deadline"),
        null=True,
        blank=True,
        help_text=_("Left empty, uploads are taken until you release the results."),
    )
    deadline_zone = build_zone_field(_("time zone of the deadline"))
    quota = models.PositiveIntegerField(
        _("runs per team"), null=True, blank=True, help_text=_("Left empty, there is no limit.")
    )
    daily_quota = models.PositiveIntegerField(_("runs per team and day"), null=True, blank=True)
    live_training_scores = models.BooleanField(
        _("live leaderboard on training topics"),
        default=False,
        help_text=_("Teams see scores on training topics at once. Test topics stay embargoed."),
    )
    stays_open = models.BooleanField(
        _("stay open as a benchmark"),
        default=False,
        help_text=_("After the deadline, runs are still taken and are marked as late."),
    )
    questions = models.JSONField(
        _("questions about each run"),
        default=list,
        blank=True,
        help_text=_("Teams answer these when they upload. One question on each line."),
    )
    # Values by name of `TrackType.task_settings`. A missing one has its default.
    type_settings = models.JSONField(default=dict, blank=True)

    # The run that uploads must re-rank, stored like `Run.ranking`. Empty for full retrieval.
    candidate_file = models.FileField(blank=True, default="", db_default="", editable=False)
    # `file_name`, `sha256`, `line_count` and `topic_count` of the candidate run.
    candidate_details = models.JSONField(blank=True, default=dict, editable=False)

    objects = TaskQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["campaign", "slug"], name="task_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=self.url_args)

    @property
    def url_args(self) -> tuple[str, str]:
        return self.campaign.slug, self.slug

    def get_type_settings(self) -> dict[str, int | None]:
        """Return the value or default of each of the track type's `task_settings`."""
        return {
            name: self.type_settings.get(name, setting.default)
            for name, setting in self.track.type.task_settings.items()
        }

    def get_topics(self) -> TopicQuerySet:
        """Return the task's accepted topics, of both splits."""
        topics = self.track.topics.accepted()
        return topics.filter(identifier__in=self.only_topics) if self.only_topics else topics

    @property
    def document_languages(self) -> list[str]:
        codes = (code for collection in self.collections.all() for code in collection.languages)
        return list(dict.fromkeys(codes))

    @property
    def language_setting(self) -> str:
        languages = self.document_languages
        if len(languages) > 1:
            return str(_("Multilingual"))
        return str(_("Monolingual") if self.topic_languages == languages else _("Bilingual"))
