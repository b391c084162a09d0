"""The job that validates a submission, and either creates its run or frees its quota slot."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.prepared_queries import insert_row, prepare_query
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.models import Job
from campaign.storage.files import delete_file
from cranfield.diagnostics import InputError, Report
from cranfield.formats import runs as run_format
from cranfield.formats.problem_tables import collect_occurrences
from runs.models import Run, Submission
from runs.scores.jobs import rescore_task
from runs.submissions.deadlines import lock_task
from runs.submissions.eligibility import check_eligibility
from runs.submissions.problem_list import store_problem_table
from runs.submissions.receipts import send_receipt
from runs.submissions.run_metadata import check_metadata
from runs.submissions.run_names import build_default_run_name, strip_control_characters
from runs.submissions.storage import get_next_priority, select_team_runs
from runs.submissions.topics import get_upload_topics
from runs.submissions.validation import validate_upload
from runs.track_types import get_run_format

State = Submission.State
MAX_TAG_LENGTH = 500


@prepare_query
def _select_pending_submission(pk: int) -> QuerySet[Submission]:
    uploads = Submission.objects.select_related("task__campaign", "task__track__campaign", "team")
    return uploads.filter(pk=pk, state__in=[State.CHECKING, State.FAILED])


def _get_pending_submission(pk: int) -> Submission | None:
    """Return submission `pk`, or None if it is accepted, rejected or deleted."""
    return next(iter(_select_pending_submission(pk)), None)


def _handle_validation_failure(job: Job) -> None:
    if (
        submission := _get_pending_submission(job.arguments["submission"])
    ) is None or not submission.upload:
        return
    if job.can_retry:
        _finalize_submission(submission, State.FAILED, Report(submission.file_name))
    elif "report" in job.result:
        _finalize_submission(submission, State.REJECTED, Report.from_dict(job.result["report"]))
    else:
        report = Report(submission.file_name)
        report.error("not taken", _("the upload cannot become a run"), job.error)
        _finalize_submission(submission, State.REJECTED, report)


@register_job_handler("runs.check", Queue.CHECKS, on_failure=_handle_validation_failure)
def validate_submission(context: JobContext, submission: int) -> CommitCallback:
    if (pending_submission := _get_pending_submission(submission)) is None:
        return lambda: None
    if not pending_submission.upload:
        raise ValidationError(_("A dry run keeps no file. Upload it again."))
    if pending_submission.state == State.FAILED:
        check_eligibility(pending_submission)
    topics = get_upload_topics(pending_submission)
    with collect_occurrences() as collector:
        result, names_secret_topics = validate_upload(pending_submission, topics)
        metadata_tag = check_metadata(pending_submission, result.report)
    store_problem_table(pending_submission, result.report, collector)
    if names_secret_topics:
        Submission.objects.filter(pk=submission).update(names_secret_topics=True)
    run, report = result.run, result.report
    if run is None or report.errors:
        raise InputError(report)
    ranking_file = (
        "" if pending_submission.is_dry_run else get_run_format(pending_submission.task).store(run)
    )

    def commit() -> dict[str, Any] | None:
        task = lock_task(pending_submission.task)
        if (current_submission := _get_pending_submission(submission)) is None:
            if ranking_file:
                delete_file(ranking_file)
            return None
        current_submission.task = task
        if ranking_file:
            _create_run(
                current_submission,
                run,
                ranking_file,
                report,
                sorted(topics.withdrawn),
                metadata_tag,
            )
        _finalize_submission(current_submission, State.ACCEPTED, report)
        return {"summary": _("The run passed its check."), "report": current_submission.report}

    return commit


def _create_run(
    submission: Submission,
    parsed_run: run_format.Run,
    ranking_file: str,
    report: Report,
    withdrawn_topics: list[str],
    metadata_tag: str,
) -> None:
    # A failed submission released its slot and name, which another may have taken since.
    if submission.state == State.FAILED:
        check_eligibility(submission)
    task, team = submission.task, submission.team
    priority = get_next_priority(task, team)
    if (replaced_run := submission.replaces) and replaced_run.state == Run.State.STANDING:
        priority, replaced_run.state = replaced_run.priority, Run.State.REPLACED
        replaced_run.save(update_fields=["state"])
        record_event(
            task.campaign, submission.submitted_by, "run.replaced", replaced_run, team=team.name
        )
    team_runs = select_team_runs(task.pk, team.pk)
    if duplicate_run := next((run for run in team_runs if run.sha256 == submission.sha256), None):
        reason = _("this is the same file as the run %(name)s") % {"name": duplicate_run.name}
        report.warn("same file twice", reason, _("If that is a mistake, withdraw one of them."))
    submission.name = submission.name or build_default_run_name(
        submission, metadata_tag or parsed_run.tag
    )
    run = Run(
        task=task,
        team=team,
        submission=submission,
        is_late=submission.is_late,
        names_secret_topics=submission.names_secret_topics,
        priority=priority,
        tag=strip_control_characters(parsed_run.tag[:MAX_TAG_LENGTH]),
        ranking=ranking_file,
        lines=len(parsed_run.lists),
        topics=len(parsed_run.lists.topics),
        withdrawn_topics=withdrawn_topics,
        **submission.get_details(),
    )
    insert_row(run)
    rescore_task(task)


def _finalize_submission(submission: Submission, state: State, report: Report) -> None:
    # After an internal error the file is kept, so that an organizer can retry the job.
    if submission.is_dry_run or state == State.REJECTED:
        delete_file(submission.upload)
        submission.upload = ""
    submission.state, submission.report = state, report.to_dict()
    submission.save(update_fields=["name", "is_late", "upload", "state", "report"])
    send_receipt(submission)
