"""Validating, storing and writing runs of generated answers."""

from functools import partial
from typing import Any

import polars as pl
from django.db.models import F

from campaign.models import Task, TopicText
from campaign.storage.files import save_table
from poolhouse.track_types.rag.task_settings import get_task_settings
from runs.track_types import RunFormat
lazy from cranfield.formats.files import Source
lazy from cranfield.rag.runs import write_generated_answers
lazy from cranfield.rag.topic_limits import parse_topic_limits
lazy from cranfield.rag.validation import check_generated_answers, report_missing_topics
lazy from cranfield.validation import ValidationResult
lazy from runs.submissions.storage import PARQUET_OPTIONS


def _check_run(task: Task, source: Source, **options: Any) -> ValidationResult[Any]:
    task_settings = get_task_settings(task)
    # A translator may be on a team, so only the original text sets a limit.
    texts = TopicText.objects.filter(
        topic__track=task.track, language=F("topic__original_language")
    )
    return check_generated_answers(
        source,
        max_words=task_settings.max_words,
        max_characters=task_settings.max_characters,
        topic_limits=parse_topic_limits(texts.values_list("topic__identifier", "extra")),
        **options,
    )


def build_run_format(task: Task) -> RunFormat:
    return RunFormat(
        partial(_check_run, task),
        report_missing_topics,
        lambda run: save_table("answers", run.lists.table, **PARQUET_OPTIONS),
        write_generated_answers,
        lambda run: run.select(pl.max("rank")).item() or 0,
        # An export must load even if a topic's limit was lowered after a run was accepted.
        exempt_check_options={"topic_limit_severity": "warning"},
    )
