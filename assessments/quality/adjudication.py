"""Finding disagreements between assessors, and adjudicating them."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from uuid import UUID

import polars as pl
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from assessments.judgments.precedence import ADJUDICATION_TIER, Precedence
from assessments.judgments.save import save_judgment
from assessments.judgments.snapshot import JudgmentSnapshot
from assessments.judgments.subtopics import load_marks
from assessments.models import Judgment, JudgmentImport, PoolItem, Seat
from assessments.qrels.aggregation import TOPIC_DOCUMENT_COLUMNS, load_imported_judgments
from campaign.documents.id_mappings import get_id_mapping
from campaign.models import Track, User


class DisagreementState(models.TextChoices):
    OPEN = "open", _("Open")
    DECIDED = "decided", _("Decided")
    ALL = "all", _("All")


def find_disagreements(
    snapshot: JudgmentSnapshot, source: JudgmentImport | None = None, topic: str = ""
) -> pl.DataFrame:
    """Return the pool items on which assessors disagree with each other or with `source`.

    The columns are item, topic, document, language, grades (the assessors'), source_grade,
    decision and has_subtopic_conflict. An adjudication overrides every grade, so its item stays
    listed even if all grades agree. A non-empty `topic` restricts the result to that topic.
    """
    name = f"disagreements:{source and source.pk}"
    queue = snapshot.get_derived_table(
        name,
        (source and source.file.name, snapshot.track.id_mapping_key),
        lambda partial_snapshot: _compute_disagreements(partial_snapshot, source),
    )
    return queue.filter(topic=topic) if topic else queue


def _compute_disagreements(
    snapshot: JudgmentSnapshot, source: JudgmentImport | None
) -> pl.DataFrame:
    rows = snapshot.get_judgments()
    if source:
        imported_grades = _load_item_grades(snapshot.track, source, snapshot.topics)
        rows = rows.join(
            imported_grades.rename({"grade": "source_grade"}), on=TOPIC_DOCUMENT_COLUMNS, how="left"
        )
    else:
        rows = rows.with_columns(source_grade=pl.lit(None, pl.Int64))
    grade, is_adjudication = pl.col("grade"), pl.col("tier") == ADJUDICATION_TIER
    differs = (grade.min().over("item") != grade) | (grade != pl.col("source_grade"))
    marks = load_marks(snapshot).group_by("judgment").agg(marks=pl.col("subtopic").str.join(" "))
    assessor_marks = pl.col("marks").filter(grade > 0, ~is_adjudication)
    rows = rows.join(marks, "judgment", "left").with_columns(
        has_subtopic_conflict=(assessor_marks.n_unique() > 1).over("item")
        if marks.height
        else False
    )
    is_disputed = is_adjudication | differs | pl.col("has_subtopic_conflict")
    disputed_rows = rows.join(rows.filter(is_disputed), on="item", how="semi")
    disputed_rows = disputed_rows.sort("tier", "is_superseded", "assessor")
    items = disputed_rows.group_by("item", *TOPIC_DOCUMENT_COLUMNS, "language", "source_grade")
    queue = items.agg(
        grades=grade.filter(~is_adjudication),
        decision=grade.filter(is_adjudication).first(),
        has_subtopic_conflict=pl.first("has_subtopic_conflict"),
    )
    return queue.sort("item")


def _load_item_grades(track: Track, source: JudgmentImport, topics: list[str]) -> pl.DataFrame:
    """Return the grades that `source` gives to documents and to their classes."""
    grades = load_imported_judgments(source, topics).filter(pl.col("grade") >= 0)
    return get_id_mapping(track).add_class_judgments(grades)


def filter_by_state(queue: pl.DataFrame, state: str) -> pl.DataFrame:
    if state == DisagreementState.ALL:
        return queue
    return queue.filter(pl.col("decision").is_null() == (state == DisagreementState.OPEN))


def find_next_open_item(queue: pl.DataFrame, item: PoolItem) -> int | None:
    """Return the id of the first undecided item after `item`, wrapping around, or None."""
    index = queue["item"].index_of(item.pk) or 0
    open_item_ids = filter_by_state(
        pl.concat([queue[index:], queue[:index]]), DisagreementState.OPEN
    )["item"]
    return next((pk for pk in open_item_ids.head(2) if pk != item.pk), None)


@dataclass
class AdjudicationCase:
    """The judgments and adjudications of one pool item."""

    item: PoolItem
    # The assessors' current judgments in order of precedence, as `Precedence.annotate` gives them.
    assessor_judgments: list[Judgment]
    # Every adjudication, the latest first. One without a grade withdrew the decision before it.
    history: list[Judgment]

    @property
    def decision(self) -> Judgment | None:
        return self.history[0] if self.history else None


def get_adjudication_case(item: PoolItem) -> AdjudicationCase:
    visible_judgments = item.judgments.filter(
        models.Q(is_current=True) | models.Q(seat=Seat.ADJUDICATOR)
    )
    annotated = Precedence.load(item.topic.track.campaign).annotate(visible_judgments)
    judgments = list(annotated.select_related("assessor").order_by("-pk"))
    verdicts = [
        judgment
        for judgment in judgments
        if judgment.is_current and judgment.seat != Seat.ADJUDICATOR
    ]
    return AdjudicationCase(
        item,
        sorted(verdicts, key=attrgetter("tier", "is_superseded")),
        [judgment for judgment in judgments if judgment.seat == Seat.ADJUDICATOR],
    )


def get_imported_grades(item: PoolItem) -> list[tuple[JudgmentImport, int]]:
    """Return each current import that grades `item`, with its grade."""
    topic = item.topic
    return [
        (source, grade)
        for source in JudgmentImport.objects.current(topic.track, topic.split)
        for grade in _load_item_grades(topic.track, source, [topic.identifier]).filter(
            document=item.name
        )["grade"]
    ]


def adjudicate_item(
    item: PoolItem,
    *,
    grade: int | None,
    key: UUID,
    replaces: UUID | None = None,
    comment: str = "",
    subtopics: Sequence[str] = (),
    actor: User,
) -> Judgment:
    """Save `grade` as the adjudication of `item`. `grade=None` withdraws the adjudication.

    `replaces` is the key of the adjudication that `actor` saw, which prevents lost updates. Raises
    ValidationError if it is stale, `actor` is a model account, or another judgment has `key`.
    """
    if actor.pk in Precedence.load(item.topic.track.campaign).model_ids:
        message = _(
            "A model judges through this account, and a model cannot overrule a person. "
            "Adjudicate from a person's account."
        )
        raise ValidationError(message)
    saved = save_judgment(
        assessor=actor,
        item=item,
        seat=Seat.ADJUDICATOR,
        grade=grade,
        key=key,
        replaces=replaces,
        comment=comment,
        subtopics=subtopics,
    )
    if (saved.seat, saved.grade) != (Seat.ADJUDICATOR, grade):
        raise ValidationError(_("Another judgment has this key. Give each judgment a new one."))
    return saved
