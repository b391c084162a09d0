"""Job execution, shared by `serve`, Celery workers and commands."""

import json
import logging
import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import Error, connection, transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import prepare_query
from campaign.common.transient_errors import is_transient_error
from campaign.jobs.handlers import JOB_HANDLERS, JobContext, JobPaused
from campaign.jobs.leases import LEASE_DURATION, claim_job, filter_leased_job, keep_lease_alive
from campaign.models import Job
from cranfield.diagnostics import InputError

RETRY_DELAY = timedelta(seconds=2)
MAX_RETRY_DELAY = timedelta(minutes=1)
# Up to this attempt number (about a day), transient errors do not count against `attempts_allowed`.
MAX_TRANSIENT_ERROR_ATTEMPTS = 1500

# Sent with `attempt` and `is_running`, for the watchdog of the process that runs the job.
attempt_changed = Signal()

logger = logging.getLogger(__name__)


class JobAttempt(NamedTuple):
    job_id: int
    number: int
    queue: str


def run_job(pk: int) -> bool:
    """Run job `pk` if it is due, and return whether it ran. Concurrent calls commit only once."""
    if (job := claim_job(pk)) is None:
        return False
    attempt, started_at = JobAttempt(pk, job.attempts, job.queue), time.perf_counter()
    attempt_changed.send(Job, attempt=attempt, is_running=True)
    # KeyboardInterrupt and SystemExit leave the attempt open, for `settle_attempts`.
    try:
        outcome = _run_attempt(job)
    except Exception:
        attempt_changed.send(Job, attempt=attempt, is_running=False)
        raise
    attempt_changed.send(Job, attempt=attempt, is_running=False)
    log_fields = {"job": pk, "handler": job.handler, "attempt": attempt.number, "outcome": outcome}
    log_fields["ms"] = round(1000 * (time.perf_counter() - started_at))
    logger.info(
        "Job %(job)d (%(handler)s): %(outcome)s", log_fields, extra={"log_fields": log_fields}
    )
    return True


def get_due_jobs(queue: str) -> QuerySet[Job]:
    return _filter_due_jobs(queue, timezone.now(), queue == Job.Queue.LABELLING)


def _filter_due_jobs(queue: str, now: datetime, is_labelling: bool) -> QuerySet[Job]:
    # A paused labelling job must follow the jobs that it paused for.
    ordering = ["available_at", "pk"] if is_labelling else ["pk"]
    return Job.objects.due(now).filter(queue=queue).order_by(*ordering)


@prepare_query
def _select_next_job_id(queue: str, now: datetime, is_labelling: bool) -> QuerySet[Any, int]:
    return _filter_due_jobs(queue, now, is_labelling).values_list("pk", flat=True)[:1]


def find_next_job_id(queue: str) -> int | None:
    """Return the id of the first due job in `queue`, or None. It is cheap enough for polling."""
    job_ids = _select_next_job_id(str(queue), timezone.now(), queue == Job.Queue.LABELLING)
    return job_ids[0] if job_ids else None


def run_next_job(queue: str) -> bool:
    """Run the oldest due job in `queue` that can be claimed. Return False if there is none."""
    while pk := find_next_job_id(queue):
        if run_job(pk):
            return True
    return False


def _run_attempt(job: Job) -> str:
    if job.attempts > job.attempts_allowed:
        reason = _("Its worker stopped each time, perhaps out of memory.")
        return _end_leased_job(job, Job.State.FAILED, reason)
    context = JobContext(job)
    try:
        with keep_lease_alive(context):
            commit = JOB_HANDLERS[job.handler].compute(context, **job.arguments)
            with transaction.atomic():
                if not filter_leased_job(job).update(
                    state=Job.State.DONE,
                    finished_at=timezone.now(),
                    done=context.done,
                    total=context.total,
                    error="",
                ):
                    return "overtaken"
                Job.objects.filter(pk=job.pk).update(
                    result=_replace_null_characters(commit() or {})
                )
    except JobPaused as pause:
        _requeue_job(job, "", is_free_retry=True, delay=timedelta(seconds=pause.delay_seconds))
        return "paused"
    except InputError as error:
        return _end_leased_job(job, Job.State.REFUSED, str(error), report=error.report.to_dict())
    except ValidationError as error:
        return _end_leased_job(job, Job.State.REFUSED, "\n".join(error.messages))
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in Polars is not an Exception.
        logger.exception("Job %d (%s) failed on attempt %d", job.pk, job.handler, job.attempts)
        reason = f"{type(error).__name__}: {error}"
        is_free_retry = is_transient_error(error) and job.attempts < MAX_TRANSIENT_ERROR_ATTEMPTS
        if job.attempts >= job.attempts_allowed and not is_free_retry:
            return _end_leased_job(job, Job.State.FAILED, reason)
        _requeue_job(job, reason, is_free_retry, min(RETRY_DELAY * job.attempts, MAX_RETRY_DELAY))
        return Job.State.QUEUED
    return Job.State.DONE


def _requeue_job(job: Job, reason: str, is_free_retry: bool, delay: timedelta) -> None:
    """Requeue `job` with error `reason`. If `is_free_retry`, increment `attempts_allowed`.

    The database may be unreachable, so transient errors are retried for up to LEASE_DURATION.
    """
    deadline = timezone.now() + LEASE_DURATION
    while True:
        try:
            filter_leased_job(job).update(
                state=Job.State.QUEUED,
                available_at=timezone.now() + delay,
                attempts_allowed=F("attempts_allowed") + int(is_free_retry),
                error=_replace_null_characters(reason),
            )
            return
        except Error as error:
            if not is_transient_error(error) or timezone.now() > deadline:
                raise
            connection.close()
            time.sleep(1)


def _replace_null_characters(value: Any) -> Any:
    """Replace U+0000, which PostgreSQL rejects and a report may quote, with U+FFFD in `value`."""
    return json.loads(json.dumps(value).replace(r"\u0000", r"\ufffd"))


def _end_leased_job(job: Job, state: Job.State, error: str, **result: object) -> str:
    end_job(job, filter_leased_job(job), state, error, **result)
    return state


@transaction.atomic
def end_job(
    job: Job, queryset: QuerySet[Job], state: Job.State, error: str, **result: object
) -> bool:
    """Give `job` an unsuccessful final `state`, and call its handler's `on_failure`.

    Returns False, and changes nothing, if `queryset` no longer matches the job.
    """
    fields = {"result": _replace_null_characters(result)} if result else {}
    if not queryset.update(
        state=state, error=_replace_null_characters(error), finished_at=timezone.now(), **fields
    ):
        return False
    job.refresh_from_db()
    if (handler := JOB_HANDLERS.get(job.handler)) and handler.on_failure:
        try:
            with transaction.atomic():
                handler.on_failure(job)
        except Exception as callback_error:
            if is_transient_error(callback_error):
                raise
            # A bug in the callback must not keep the job in its queue for ever.
            logger.exception("on_failure of job %d (%s) raised", job.pk, job.handler)
    return True


def run_pending_jobs(jobs: QuerySet[Job] | None = None) -> None:
    """Run `jobs` (default: all) in the calling thread, oldest first, until none is due."""
    selected_jobs = Job.objects.filter(pk__in=jobs) if jobs is not None else Job.objects.all()
    while due_ids := list(
        selected_jobs.due(timezone.now()).order_by("pk").values_list("pk", flat=True)
    ):
        for pk in due_ids:
            run_job(pk)
