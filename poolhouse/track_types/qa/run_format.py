"""Validating, storing and writing runs of answers."""

from functools import partial

import polars as pl

from campaign.models import Task
from campaign.storage.files import save_table
from cranfield.qa.answers import DEFAULT_QUESTION_TYPE
from runs.track_types import RunFormat
lazy from cranfield.qa.runs import STORED_ANSWER_SCHEMA, write_answers
lazy from cranfield.qa.validation import check_answers, report_missing_questions
lazy from runs.submissions.storage import PARQUET_OPTIONS


def build_run_format(task: Task) -> RunFormat:
    languages = task.document_languages
    return RunFormat(
        partial(check_answers, language=languages[0] if len(languages) == 1 else None),
        report_missing_questions,
        lambda run: save_table(
            "answers", run.lists.table.select(list(STORED_ANSWER_SCHEMA)), **PARQUET_OPTIONS
        ),
        partial(_write_answers, dict(task.track.topics.values_list("identifier", "question_type"))),
    )


def _write_answers(question_types: dict[str, str], answers: pl.DataFrame, name: str) -> bytes:
    typed_answers = answers.with_columns(
        type=pl.col("topic").replace_strict(question_types, default=DEFAULT_QUESTION_TYPE)
    )
    return write_answers(typed_answers, name)
