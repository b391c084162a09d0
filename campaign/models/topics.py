"""Models for topics, their texts in each language, and their permission querysets."""

from datetime import datetime
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from campaign.models.accounts import RequestUser, User
from campaign.models.campaigns import Campaign
from campaign.models.teams import RoleKind
from campaign.models.tracks import Track
from cranfield.limits import MAX_STORED_ID_BYTES


class Split(models.TextChoices):
    TEST = "test", _("Test")
    TRAINING = "training", _("Training")


class TopicQuerySet(models.QuerySet["Topic"]):
    def filter_by_slugs(self, campaign_slug: str, track_slug: str) -> Self:
        topics = self.filter(track__campaign__slug=campaign_slug, track__slug=track_slug)
        return topics.select_related("track__campaign")

    def accepted(self) -> Self:
        return self.filter(state=Topic.State.ACCEPTED)

    def released(self) -> Self:
        return self.released_at(timezone.now())

    def released_at(self, now: datetime) -> Self:
        return self.accepted().filter(
            Q(split=Split.TEST, track__topics_release_at__lte=now)
            | Q(split=Split.TRAINING, track__training_release_at__lte=now)
        )

    def managed_by(self, user: RequestUser) -> Self:
        return self.filter(track__in=Track.objects.managed_by(user))

    def developed_by(self, user: RequestUser) -> Self:
        """Return the topics whose review comments `user` may read and write.

        These are the topics that `user` manages, or proposed and is still an assessor for.
        """
        assessor_campaigns = Campaign.objects.joined_by(user, RoleKind.ASSESSOR)
        authored_topics = self.filter(author__in=[user.pk], track__campaign__in=assessor_campaigns)
        return self.managed_by(user) | authored_topics

    def editable_by(self, user: RequestUser) -> Self:
        """Return the topics that `user` manages, and `user`'s own topics in state PROPOSED."""
        return self.managed_by(user) | self.developed_by(user).filter(state=Topic.State.PROPOSED)

    def visible_to(self, user: RequestUser) -> Self:
        released_topics = self.released().filter(
            track__campaign__in=Campaign.objects.joined_by(user)
        )
        return self.developed_by(user) | released_topics


class Topic(models.Model):
    class State(models.TextChoices):
        PROPOSED = "proposed", _("Proposed")
        ACCEPTED = "accepted", _("Accepted")
        REJECTED = "rejected", _("Rejected")

    class QuestionType(models.TextChoices):
        FACTOID = "F", _("Factoid")
        DEFINITION = "D", _("Definition")
        TEMPORAL = "T", _("Temporally restricted")

    track = models.ForeignKey(Track, models.CASCADE, related_name="topics")
    identifier = models.CharField(_("id"), max_length=MAX_STORED_ID_BYTES)
    split = models.CharField(_("split"), max_length=10, choices=Split, default=Split.TEST)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.ACCEPTED)
    original_language = models.CharField(_("original language"), max_length=20)
    # Used only by question answering tracks.
    question_type = models.CharField(
        _("type"), max_length=1, choices=QuestionType, default=QuestionType.FACTOID
    )
    author = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    # Incremented whenever the wording changes. Each judgment stores the revision that it judged.
    revision = models.PositiveIntegerField(default=1, editable=False)

    objects = TopicQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["track", "identifier"], name="topic_id")]

    def __str__(self) -> str:
        return self.identifier

    def get_absolute_url(self) -> str:
        return reverse("topic", args=self.url_args)

    @property
    def url_args(self) -> tuple[str, str, int]:
        return *self.track.url_args, self.pk

    @property
    def original(self) -> TopicText | None:
        return self.get_text(self.original_language)

    def get_text(self, language: str) -> TopicText | None:
        return next((text for text in self.texts.all() if text.language == language), None)

    @cached_property
    def unsaved_translation_changes(self) -> list[TranslationChange]:
        """The pending `TranslationChange` rows of this instance.

        In `campaign.topics.revisions`, `advance_revision` appends to the list, and `save_revisions`
        saves and clears it.
        """
        return []


class TranslationChange(models.Model):
    """Records that a topic's `revision` edited or deleted only the translation in `language`.

    A revision without such a row changed the original text or the images, and so every language.
    """

    # The `language` of a revision that changed only pooled documents, and no text of the topic.
    NO_LANGUAGE = "-"

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+", db_index=False)
    revision = models.PositiveIntegerField()
    language = models.CharField(max_length=20)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["topic", "revision"], name="one_change_per_revision")
        ]


class TopicTextQuerySet(models.QuerySet["TopicText"]):
    def published(self) -> Self:
        """Return the texts that teams receive: all except drafts.

        Stale texts are included. Otherwise, fixing a typo in the original would withdraw the topic
        in the other languages.
        """
        return self.exclude(state=TopicText.State.DRAFT)


class TopicText(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft", _("Draft")
        FINAL = "final", _("Final")
        STALE = "stale", _("Stale")

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="texts")
    language = models.CharField(_("language"), max_length=20)
    title = models.TextField(_("title"), blank=True)
    description = models.TextField(_("description"), blank=True)
    narrative = models.TextField(_("narrative"), blank=True)
    extra = models.JSONField(default=dict, blank=True)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.FINAL)
    # Incremented on each change, so that an edit based on an earlier version can be rejected.
    version = models.PositiveIntegerField(default=1, editable=False)
    # For a translation, the version of the original that it was last compared with.
    original_version = models.PositiveIntegerField(default=1, editable=False)
    # Set when a final text reverts to draft, because judgments may be based on it.
    was_final = models.BooleanField(default=False, editable=False)
    # In state STALE: the original's title, description and narrative when this was last final.
    previous_original = models.JSONField(null=True, blank=True, editable=False)

    objects = TopicTextQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["topic", "language"], name="topic_language")]

    def __str__(self) -> str:
        return f"{self.topic} ({self.language})"


class AnswerKey(models.Model):
    """The known answers to a question in one target language. Never visible to teams."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="keys")
    language = models.CharField(max_length=20)
    answers = models.JSONField(default=list)
    patterns = models.JSONField(default=list)
    has_none = models.BooleanField(default=False)

    class Meta:
        ordering = ["topic_id", "language"]
        constraints = [models.UniqueConstraint(fields=["topic", "language"], name="one_key")]


class TopicImage(models.Model):
    """An example image that is part of a topic."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="images")
    name = models.CharField(max_length=255)
    content_type = models.CharField(max_length=50)
    # Indexed, because editions share the file, and a deletion looks for other references.
    file = models.FileField(db_index=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class TopicComment(models.Model):
    """A review comment, visible only to the track's managers and the topic's author."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    text = models.TextField(_("comment"))
    # The state to which the topic was set with this comment, if any.
    decision = models.CharField(max_length=10, choices=Topic.State, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
