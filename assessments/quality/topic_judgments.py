"""One topic's judgments from assessors and imported sources, as a list to read and adjudicate."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import cast

import polars as pl
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from assessments.judgments.outdated_imports import find_outdated_imported_grades
from assessments.judgments.precedence import Precedence
from assessments.models import Judgment, JudgmentImport, Pool, PoolItem, Seat
from assessments.models.judgment_imports import ASSESSORS
from assessments.models.judgments import JudgmentQuerySet
from assessments.pools.items import add_pool_items
from assessments.qrels.aggregation import load_imported_judgments, select_sources
from assessments.track_types import ItemContent, get_judging_scheme
from campaign.audit.log import record_event
from campaign.documents.ids import locate_track_documents
from campaign.models import Topic, User
from cranfield.qa.answers import decode_item_names, split_item_name

MAX_SEARCH_LENGTH = 200


class JudgmentSubset(models.TextChoices):
    COMMENTED = "commented", _("With a comment")
    PASSAGE = "passage", _("With a passage")
    FLAGGED = "flagged", _("Flagged as broken")
    REVIEW = "review", _("To review")
    ADJUDICATED = "adjudicated", _("Adjudicated")
    HUMAN = "human", _("By people")
    MODEL = "model", _("Model-labelled")


@dataclass(frozen=True)
class JudgmentFilters:
    """A judgment must match every filter that is not empty."""

    grade: int | None = None
    language: str = ""
    # The name of an imported source, or ASSESSORS.
    source: str = ""
    # An assessor's e-mail address.
    assessor: str = ""
    # A value of JudgmentSubset.
    show: str = ""
    # Text in the item's name, the comment or the passage.
    q: str = ""


@dataclass
class JudgmentRow:
    """An assessor's current judgment, an adjudication, or an imported grade."""

    # The pool item's name, and the item, which an imported grade may lack.
    name: str
    item: PoolItem | None
    source: str
    grade: int | None
    is_model: bool
    assessor: User | None = None
    seat: str = ""
    comment: str = ""
    passage: str = ""
    is_flagged: bool = False
    is_superseded: bool = False
    is_outdated: bool = False
    created_at: datetime | None = None
    # The grade of the item's adjudication, which overrules all others.
    decision: int | None = None
    grade_label: str = ""
    # Set if the track's type describes the item by more than its document and answer.
    content: ItemContent | None = None

    @property
    def document(self) -> str:
        return split_item_name(self.name)[0]

    @property
    def answer(self) -> str:
        return split_item_name(self.name)[1]

    @property
    def seat_label(self) -> str:
        return str(Seat(self.seat).label) if self.seat else ""


class TopicJudgments:
    """A sequence for a paginator: assessors' judgments by item, then each import's grades.

    A slice takes a constant number of queries, and loads only its own judgments.
    """

    def __init__(self, topic: Topic, filters: JudgmentFilters) -> None:
        """Raise ValidationError if `filters.source` names no source of the topic's split."""
        self.topic, self.track, self.filters = topic, topic.track, filters
        self.precedence = Precedence.load(self.track.campaign)
        current_imports = JudgmentImport.objects.current(self.track, topic.split)
        self.source_names = [ASSESSORS, *(source.name for source in current_imports)]
        names = [filters.source] if filters.source else self.source_names
        self.sources = select_sources(self.track, topic.split, names)

    def get_assessors(self) -> list[User]:
        """Return the users with a judgment of the topic, whatever the filters."""
        assessor_ids = Judgment.objects.current().filter(item__topic=self.topic).values("assessor")
        return list(User.objects.filter(pk__in=assessor_ids).order_by("email"))

    def get_grade_labels(self) -> dict[int, str]:
        """Return the track's labels by grade. If they are too many to list, those in this list."""
        if not self.track.type.grading.has_opaque_grades:
            return self.track.type.get_grade_labels(self.track)
        grades = set(self._judgments.graded().values_list("grade", flat=True).distinct())
        grades.update(self._imported_grades.get_column("grade", default=pl.Series()).unique())
        return self.track.type.get_grade_labels(self.track, cast(set[int], grades))

    def __len__(self) -> int:
        return self._judgment_count + self._imported_grades.height

    def __getitem__(self, row_slice: slice) -> list[JudgmentRow]:
        start, stop, _step = row_slice.indices(len(self))
        count = self._judgment_count
        rows = self._load_judgment_rows(start, min(stop, count)) if start < count else []
        rows += self._build_imported_rows(max(start - count, 0), max(stop - count, 0))
        items = list({row.name: row.item for row in rows if row.item}.values())
        decisions = dict(_get_adjudications().filter(item__in=items).values_list("item", "grade"))
        contents = get_judging_scheme(self.track).get_item_contents(self.topic, items)
        grades = {row.grade for row in rows if row.grade is not None}
        labels = self.track.type.get_grade_labels(self.track, grades)
        for row in rows:
            row.grade_label = "" if row.grade is None else labels.get(row.grade, "")
            row.decision = decisions.get(row.item.pk) if row.item else None
            row.content = contents.get(row.name)
        return rows

    @cached_property
    def _judgments(self) -> JudgmentQuerySet:
        filters, is_model = self.filters, Q(assessor__in=self.precedence.model_ids)
        if not self.sources.has_assessors:
            return Judgment.objects.none()
        # An undo or a skip leaves a row with no content.
        is_blank = Q(grade=None, comment="", passage="", is_flagged=False)
        judgments = Judgment.objects.current().filter(~is_blank, item__topic=self.topic)
        if filters.grade is not None:
            judgments = judgments.filter(grade=filters.grade)
        if filters.language:
            judgments = judgments.filter(item__language=filters.language)
        if filters.assessor:
            judgments = judgments.filter(assessor__email__iexact=filters.assessor)
        if filters.q:
            field_names = ("item__document", "item__answer", "comment", "passage")
            conditions = ((f"{name}__icontains", filters.q) for name in field_names)
            judgments = judgments.filter(Q(*conditions, _connector=Q.OR))
        subset_conditions: dict[str, Q] = {
            JudgmentSubset.COMMENTED: ~Q(comment=""),
            JudgmentSubset.PASSAGE: ~Q(passage=""),
            JudgmentSubset.FLAGGED: Q(is_flagged=True),
            JudgmentSubset.ADJUDICATED: Q(
                Exists(_get_adjudications().filter(item=OuterRef("item")))
            ),
            JudgmentSubset.REVIEW: Q(grade__isnull=False) & self.precedence.is_due_for_review(),
            JudgmentSubset.HUMAN: ~is_model,
            JudgmentSubset.MODEL: is_model,
        }
        return judgments.filter(subset_conditions.get(filters.show, Q()))

    @cached_property
    def _judgment_count(self) -> int:
        return self._judgments.count()

    def _load_judgment_rows(self, start: int, stop: int) -> list[JudgmentRow]:
        ordering = ("item__document", "item__answer", "pk")
        page_ids = list(
            self._judgments.order_by(*ordering).values_list("pk", flat=True)[start:stop]
        )
        judgments = self.precedence.annotate(Judgment.objects.filter(pk__in=page_ids))
        copied_names = ["assessor", "seat", "comment", "passage", "created_at"]
        copied_names += ["is_flagged", "is_superseded", "is_outdated"]
        return [
            JudgmentRow(
                judgment.item.name,
                judgment.item,
                ASSESSORS,
                judgment.grade,
                judgment.is_model,
                **{name: getattr(judgment, name) for name in copied_names},
            )
            for judgment in judgments.select_related("item", "assessor").order_by(*ordering)
        ]

    @cached_property
    def _imported_grades(self) -> pl.DataFrame:
        """The matching imported grades: document (the item's name), grade, source and is_model."""
        filters = self.filters
        shared_subsets = ("", JudgmentSubset.REVIEW, JudgmentSubset.ADJUDICATED)
        subsets_by_kind = {False: JudgmentSubset.HUMAN, True: JudgmentSubset.MODEL}
        tables = [
            load_imported_judgments(source, [self.topic.identifier])
            .sort("document")
            .select("document", "grade", source=pl.lit(source.name), is_model=source.is_model)
            for source in self.sources.ranked_imports
            if filters.show in (*shared_subsets, subsets_by_kind[source.is_model])
            and not filters.assessor
        ]
        if not tables:
            return pl.DataFrame()
        # A negative grade means unjudged.
        grades = pl.concat(tables).filter(pl.col("grade") >= 0)
        if filters.grade is not None:
            grades = grades.filter(grade=filters.grade)
        if filters.q:
            names = pl.col("document").str.to_lowercase()
            grades = grades.filter(names.str.contains(filters.q.lower(), literal=True))
        if filters.show == JudgmentSubset.REVIEW:
            grades = grades.join(
                self._outdated_grades, ["document", "source"], "semi", maintain_order="left"
            )
        if filters.show == JudgmentSubset.ADJUDICATED:
            items = PoolItem.objects.filter(
                topic=self.topic,
                pk__in=_get_adjudications().filter(item__topic=self.topic).values("item"),
            )
            grades = grades.filter(pl.col("document").is_in([item.name for item in items]))
        if filters.language:
            document_ids = decode_item_names(grades)["document"]
            locations = locate_track_documents(self.track, document_ids)
            matching_ids = locations.filter(language=filters.language)["document"]
            grades = grades.filter(document_ids.is_in(matching_ids.implode()))
        return grades

    @cached_property
    def _outdated_grades(self) -> pl.DataFrame:
        topics = [self.topic.identifier]
        return find_outdated_imported_grades(self.track, self.sources.imports, topics)

    def _build_imported_rows(self, start: int, stop: int) -> list[JudgmentRow]:
        if not (grades := self._imported_grades[start:stop].rows()):
            return []
        topic_items = PoolItem.objects.filter(topic=self.topic)
        items = {
            item.name: item for item in topic_items.matching_documents(row[0] for row in grades)
        }
        outdated_keys = set(self._outdated_grades.select("document", "source").rows())
        return [
            JudgmentRow(
                name,
                items.get(name),
                source,
                grade,
                is_model,
                is_outdated=(name, source) in outdated_keys,
            )
            for name, grade, source, is_model in grades
        ]


def _get_adjudications() -> JudgmentQuerySet:
    return Judgment.objects.graded().filter(seat=Seat.ADJUDICATOR)


def pool_imported_item(topic: Topic, name: str, *, actor: User) -> PoolItem:
    """Return the pool item `name`, which an adjudication needs. Add it if only an import has it.

    Raises ValidationError if no current import grades it, the topic is not accepted, or only a
    build can add the track type's items.
    """
    track, (document, answer) = topic.track, split_item_name(name)
    items = PoolItem.objects.filter(topic=topic)
    matching_items = items.filter(document=document, answer=answer)
    if item := matching_items.first():
        return item
    if topic.state != Topic.State.ACCEPTED:
        raise ValidationError(_("Topic %s is not accepted, so it takes no judgments.") % topic)
    if not get_judging_scheme(track).pools_by_rank:
        # Such a type stores an item's texts when it builds the pool.
        message = _("“%s” is not in the pool. Build or top up the pool, and then adjudicate it.")
        raise ValidationError(message % name)
    if all(
        name not in load_imported_judgments(source, [topic.identifier])["document"]
        for source in JudgmentImport.objects.current(track, topic.split)
    ):
        message = _("No imported source grades “%(name)s” for topic %(topic)s.")
        raise ValidationError(message % {"name": name, "topic": topic})
    languages = locate_track_documents(track, pl.Series([document]))["language"].drop_nulls()
    language = languages[0] if len(languages) else topic.original_language
    with transaction.atomic():
        pool = Pool.objects.get_for_update(track, topic.split)
        if not matching_items.exists():
            # Bucket 99 is judged twice only if every item is.
            new_item = {"document": name, "language": language, "sample_bucket": 99}
            existing_ids = pl.Series("id", list(items.values_list("pk", flat=True)), pl.Int64)
            add_pool_items(
                pool,
                pl.DataFrame({"topic": [topic.pk], **new_item}),
                existing_ids.to_frame(),
                shuffled=True,
            )
            details = {"split": topic.split, "topic": topic.identifier, "document": name}
            record_event(track.campaign, actor, "pool.changed", track, **details)
        return matching_items.get()
