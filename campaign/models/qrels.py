"""Qrels versions, which are the only judgments that scoring reads, and topic removal records."""

from collections.abc import Iterable
from typing import Self

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from campaign.common.prepared_queries import prepare_query
from campaign.models.accounts import RequestUser, User
from campaign.models.id_mappings import IdMappingFields
from campaign.models.source_kinds import is_model_kind
from campaign.models.topics import Split
from campaign.models.tracks import Track


class QrelsVersionQuerySet(models.QuerySet["QrelsVersion"]):
    def visible_to(self, user: RequestUser) -> Self:
        """Return the versions of the tracks that `user` oversees.

        Teams get only a task's subset of a version, through a release.
        """
        return self.filter(track__in=Track.objects.overseen_by(user))

    @staticmethod
    def get_latest_frozen(track: Track, split: str) -> QrelsVersion | None:
        return next(iter(_select_latest_frozen(track.pk, str(split))), None)


@prepare_query
def _select_latest_frozen(track_id: int, split: str) -> models.QuerySet[QrelsVersion]:
    return QrelsVersion.objects.filter(track=track_id, split=split, is_provisional=False)[:1]


class QrelsVersion(IdMappingFields):
    class Rule(models.TextChoices):
        PRIMARY = "primary", gettext_lazy("Primary assessor")
        MAJORITY = "majority", gettext_lazy("Majority")
        HIGHEST = "highest", gettext_lazy("Highest grade")
        LOWEST = "lowest", gettext_lazy("Lowest grade")

    track = models.ForeignKey(Track, models.CASCADE, related_name="qrels_versions")
    split = models.CharField(max_length=10, choices=Split, default=Split.TEST)
    number = models.PositiveIntegerField()
    is_provisional = models.BooleanField(default=False)
    # Whether adaptive judging left part of the pool unjudged, so that the version pins estimates.
    is_adaptive = models.BooleanField(db_default=False, default=False)
    note = models.CharField(max_length=300, blank=True)
    # Parquet: topic, document, grade, source.
    file = models.FileField()
    judgments = models.PositiveIntegerField()
    topics = models.PositiveIntegerField()
    top_grade = models.IntegerField()
    # The split's accepted topics at the time of freezing. Scoring uses these, regardless of later
    # changes to the topics.
    topic_identifiers = models.JSONField(default=list)
    # Serialized `campaign.documents.catalogs.Catalog` objects: the catalog at the time of freezing,
    # then one for each time that a task added a collection that the earlier ones lack.
    catalogs = models.JSONField(default=list)
    # The rule that combined several judgments of one document into one grade.
    rule = models.CharField(max_length=20, choices=Rule)
    # Each source has a "name", a "kind" (assessors, people or model) and the number of "judgments"
    # that it decided. The assessors source also has "models" if a model judged through any of their
    # accounts.
    sources = models.JSONField(default=list)
    # Maps each pooled run's id to its pool depth (None for a pool with a budget).
    pooled_runs = models.JSONField(default=dict)
    # Maps each unfinished topic's id to the document languages whose tasks exclude it.
    left_out = models.JSONField(default=dict)
    # Like `left_out`, for the unfinished topics that the organizer chose to score.
    kept_unfinished = models.JSONField(default=dict)
    # Maps each topic id to the number of its grades that refer to an earlier topic revision.
    outdated_grades = models.JSONField(default=dict)
    # For question answering: each question's type, and each target language's NIL questions.
    question_types = models.JSONField(default=dict)
    no_answer = models.JSONField(default=dict)
    # What else the track's type pins for scoring: small values, and a Parquet table.
    type_data = models.JSONField(default=dict)
    type_file = models.FileField(blank=True, default="")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = QrelsVersionQuerySet.as_manager()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["track", "number"], name="qrels_number")]

    def __str__(self) -> str:
        return _("qrels version %(number)d") % {"number": self.number}

    @classmethod
    def get_rule_choices(cls, track: Track) -> list[tuple[str, str]]:
        unordered_rules = (cls.Rule.PRIMARY, cls.Rule.MAJORITY)
        return [
            (rule.value, str(rule.label))
            for rule in cls.Rule
            if track.type.grading.is_ordered or rule in unordered_rules
        ]

    @property
    def model_sources(self) -> list[str]:
        """The names of the models whose labels this version has, for every table and export."""
        account_names = [name for source in self.sources for name in source.get("models", [])]
        return account_names + self.model_imports

    @property
    def model_imports(self) -> list[str]:
        return [source["name"] for source in self.sources if is_model_kind(source["kind"])]

    def get_excluded_topics(self, languages: Iterable[str]) -> set[str]:
        """Return the unfinished topics that a task with these document `languages` omits."""
        task_codes = set(languages)
        return {topic for topic, codes in self.left_out.items() if task_codes & set(codes)}

    def build_file_name(self, prefix: str) -> str:
        """Return the qrels file name for the track or task that `prefix` names.

        The name marks provisional and model-labelled qrels, because trec_eval 9 allows no comment
        inside the file.
        """
        provisional_suffix = "-provisional" if self.is_provisional else ""
        model_suffix = "-model-labelled" if self.model_sources else ""
        stem = f"{prefix}-qrels-v{self.number}{provisional_suffix}{model_suffix}"
        return f"{stem}.{self.track.type.file_suffix}"


class TopicDeletion(models.Model):
    """The time after which `identifier` no longer refers to the topic in earlier qrels versions."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    identifier = models.TextField()
    deleted_at = models.DateTimeField(auto_now_add=True)


class TopicWithdrawal(models.Model):
    """Records that a topic was released to teams when it was rejected, moved or deleted."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="+")
    identifier = models.TextField()
    # The split in which teams saw the topic.
    split = models.CharField(max_length=10, choices=Split)
