"""Validation of an uploaded file against its task's topics, depth and collections."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from django.conf import settings
from django.utils.translation import gettext as _

from campaign.documents.id_mappings import get_id_mapping
from campaign.documents.ids import get_current_catalog
from campaign.models import Task
from campaign.storage.files import open_file
from cranfield.diagnostics import Report
from cranfield.formats.files import Upload
from cranfield.validation import MISSING_TOPIC, UNKNOWN_DOCUMENT, ValidationResult
from runs.models import Submission
from runs.submissions.candidates import report_non_candidates
from runs.submissions.document_ids import open_document_ids
from runs.submissions.topics import UploadTopics
from runs.track_types import get_run_format


def validate_upload(submission: Submission, topics: UploadTopics) -> tuple[ValidationResult, bool]:
    """Return the validation result, and whether it or the file may name unreleased topics."""
    task, splits = submission.task, topics.splits

    def check_file(**kwargs: Any) -> ValidationResult:
        run_format = get_run_format(task)
        if not submission.is_under_team_rules:
            kwargs |= run_format.exempt_check_options
        with open_file(submission.upload) as stream:
            return run_format.check(
                Upload(submission.file_name, stream),
                topics=list(splits),
                depth=task.depth,
                limits=settings.LIMITS,
                **kwargs,
            )

    result = _validate_with_document_ids(check_file, task)
    if submission.allow_unknown_documents and result.run is None:
        result = _downgrade_unknown_documents(result, check_file)
    if result.run and task.candidate_file:
        report_non_candidates(
            task, result.run, set(topics.withdrawn), is_error=not submission.allow_unknown_documents
        )
        result = ValidationResult(None if result.report.errors else result.run, result.report)
    answered = set(result.run.lists.topics) if result.run else set(splits)
    if len(set(splits.values())) > 1 or topics.withdrawn:
        _restrict_missing_topic_warnings(task, result, topics)
    if result.run:
        _warn_about_withdrawn_topics(result.report, topics, answered)
    return result, not answered <= topics.released


def _downgrade_unknown_documents(
    strict_result: ValidationResult, check_file: Callable[..., ValidationResult]
) -> ValidationResult:
    """Check again without document ids, and keep the unknown ones as warnings."""
    result = check_file()
    for problem in strict_result.report.problems:
        if problem.kind == UNKNOWN_DOCUMENT.kind:
            # Changed in place, because an OccurrenceCollector identifies a problem by its object.
            problem.severity, problem.remedy = "warning", "The run is accepted with that id."
            result.report.problems.append(problem)
    return result


def _warn_about_withdrawn_topics(report: Report, topics: UploadTopics, answered: set[str]) -> None:
    scored = set().union(*topics.scored.values())
    for topic in sorted(answered & topics.withdrawn.keys()):
        if topic in scored:
            remedy = _("Its lines count wherever a qrels version still has that topic.")
        else:
            remedy = _("Its lines are stored, but not scored.")
        report.warn("withdrawn topic", _("topic %s has been withdrawn") % topic, remedy)
    for topic in topics.reused:
        report.warn(
            "reused topic id",
            _("the id %s now belongs to another topic than the one that was judged") % topic,
            _("On qrels that have the earlier topic, this run scores 0 for it and is marked."),
        )


def _validate_with_document_ids(
    check_file: Callable[..., ValidationResult], task: Task
) -> ValidationResult:
    collection_ids = [collection.pk for collection in task.collections.all()]
    catalog = get_current_catalog(task.track)
    if mapping := get_id_mapping(task.track):
        if (result := check_file()).run is None:
            return result
        documents = mapping.map_retrieved_ids(result.run.lists.documents)
        located = catalog.locate_documents(documents)
        task_document_ids = located.filter(pl.col("collection").is_in(collection_ids))["document"]
        unknown_indexes = np.flatnonzero(~documents.is_in(task_document_ids.implode()))
        rows = result.run.get_rows(unknown_indexes)
        UNKNOWN_DOCUMENT.report(
            result.report, rows.with_columns(document=documents.gather(unknown_indexes))
        )
        return ValidationResult(None, result.report) if rows.height else result
    if not (default := catalog.default_collection) or default.id not in collection_ids:
        with open_document_ids(catalog, collection_ids) as ids:
            return check_file(documents=ids)
    # The task owns every id but those of the track's other collections.
    result = check_file()
    if result.run is None or len(catalog.collections) == len(collection_ids):
        return result
    located = catalog.locate_documents(result.run.lists.documents)
    task_documents = located.filter(pl.col("collection").is_in(collection_ids))
    if task_documents.height == located.height:
        return result
    return check_file(documents=task_documents.select(id="document").lazy())


def _restrict_missing_topic_warnings(
    task: Task, result: ValidationResult, topics: UploadTopics
) -> None:
    problems = result.report.problems
    problems[:] = [problem for problem in problems if problem.kind != MISSING_TOPIC.kind]
    if result.run:
        expected = topics.get_expected_ids(set(result.run.lists.topics))
        get_run_format(task).report_missing_topics(result.run, sorted(expected))
