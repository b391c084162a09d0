"""The subtopics that assessors mark, and which of their marks count."""

from dataclasses import dataclass

import polars as pl
from django.db.models import F

from assessments.judgments.snapshot import JudgmentSnapshot
from assessments.models import Judgment, Seat
from campaign.models import Topic, TopicText
from cranfield.formats.topics.subtopics import SUBTOPIC_FIELD, get_subtopics

# The letters that are no command's key on the judging screen.
SUBTOPIC_KEYS = "QWEYIOJKMBZ"
MARK_SCHEMA = pl.Schema({"judgment": pl.Int64, "subtopic": pl.String})


@dataclass(frozen=True)
class SubtopicChoice:
    number: str
    # Empty for a subtopic beyond SUBTOPIC_KEYS.
    key: str
    # By language of the topic's texts. A translation that lacks the subtopic has the original's.
    texts: dict[str, str]
    text: str


def list_subtopic_choices(topic: Topic) -> list[SubtopicChoice]:
    """Return the subtopics to mark for `topic`, or none if no task of its track scores them."""
    subtopics = get_subtopics(topic.original.extra) if topic.original else {}
    if not subtopics or not topic.track.type.scores_subtopics(topic.track):
        return []
    translations = {text.language: get_subtopics(text.extra) for text in topic.texts.all()}
    return [
        SubtopicChoice(
            number,
            SUBTOPIC_KEYS[index : index + 1],
            {language: texts.get(number, text) for language, texts in translations.items()},
            text,
        )
        for index, (number, text) in enumerate(subtopics.items())
    ]


def select_assessor_subtopics(
    snapshot: JudgmentSnapshot, marks: pl.DataFrame, qrels: pl.DataFrame
) -> pl.DataFrame:
    """Return topic, document and subtopics for the relevant rows of `qrels` that have `marks`.

    The marks are those of the first judgment that has any: an adjudication, then one with the
    grade in `qrels`, then by precedence. A model's count only if no person graded the document.
    Each marked subtopic gets the grade in `qrels`. Marks of a removed subtopic are ignored.
    """
    keys = ["topic", "document"]
    judgments = (
        snapshot.get_leading_judgments()
        .filter(~pl.col("is_model") | pl.col("is_model").all().over("item"), pl.col("grade") > 0)
        .join(marks, "judgment", "semi")
        .join(qrels.filter(pl.col("grade") > 0).select(*keys, final_grade="grade"), keys)
        .sort(
            pl.col("seat") != Seat.ADJUDICATOR.value,
            pl.col("grade") != pl.col("final_grade"),
            "tier",
        )
        .unique(keys, keep="first")
    )
    rows = marks.join(judgments, "judgment", maintain_order="left")
    return rows.group_by(keys).agg(subtopics=pl.struct("subtopic", grade="final_grade"))


def load_marks(snapshot: JudgmentSnapshot) -> pl.DataFrame:
    """Return a row per judgment and marked subtopic, in the order of the topic's subtopics."""
    originals = TopicText.objects.filter(
        topic__track=snapshot.track,
        topic__identifier__in=snapshot.topics,
        language=F("topic__original_language"),
        extra__has_key=SUBTOPIC_FIELD,
    )
    numbers = {pk: get_subtopics(extra) for pk, extra in originals.values_list("topic", "extra")}
    # Replaced judgments are included, because one may have been replaced since the snapshot.
    judgments = Judgment.objects.filter(item__topic__in=list(numbers), grade__gt=0)
    rows = [
        (pk, number)
        for pk, topic_id, marked in judgments.values_list("pk", "item__topic", "subtopics")
        for number in numbers[topic_id]
        if number in marked
    ]
    return pl.DataFrame(rows, MARK_SCHEMA, orient="row")
