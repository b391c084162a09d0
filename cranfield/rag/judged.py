"""Answers joined with their judgments, which is the input of the measures."""

from dataclasses import dataclass

import polars as pl

from cranfield.rag.items import ASSIGNMENT_NAME, SUPPORT_NAME
from cranfield.rag.runs import WORD_COUNT, select_sentences


@dataclass(frozen=True)
class JudgedAnswers:
    """The answers of any number of runs. A null `grade` means unjudged."""

    # Columns: run, topic, length (words, or null if unknown). A missing answer has no row.
    answers: pl.DataFrame
    # Columns: run, topic, text, importance, grade. One row per answer and nugget.
    nuggets: pl.DataFrame
    # Columns: run, topic, sentence_index, text, document, grade. One row per citation that is due
    # for judgment. A sentence that cites nothing has one row, with a null `document`.
    citations: pl.DataFrame


def join_judgments(
    runs: pl.DataFrame, nuggets: pl.DataFrame, qrels: pl.DataFrame, judged_citations: int
) -> JudgedAnswers:
    """Join `runs`, which has STORED_RUN_SCHEMA and a `run` column, with their judgments.

    `nuggets` has NUGGET_SCHEMA, and `qrels` has topic, document (an item's name) and grade.
    """
    answers = (
        select_sentences(runs)
        .group_by("run", "topic", maintain_order=True)
        .agg(pl.col("answer_key").first(), length=WORD_COUNT.sum())
    )
    grades = qrels.select("topic", "grade", item="document")

    def join_grades(table: pl.DataFrame, item_name: pl.Expr, *columns: str) -> pl.DataFrame:
        items = table.select("run", "topic", *columns, item=item_name)
        return items.join(grades, ["topic", "item"], "left", maintain_order="left").drop("item")

    assignments = answers.join(nuggets, "topic", maintain_order="left_right")
    citations = runs.filter(pl.col("citation_index").fill_null(0) < judged_citations)
    return JudgedAnswers(
        answers.drop("answer_key"),
        join_grades(assignments, ASSIGNMENT_NAME, "text", "importance"),
        join_grades(citations, SUPPORT_NAME, "sentence_index", "text", "document"),
    )
