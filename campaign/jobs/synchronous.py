"""Synchronous job execution for commands, with or without a running server or worker."""

import time
from collections.abc import Iterable

from django.core.exceptions import ValidationError

from campaign.jobs.runner import run_pending_jobs
from campaign.models import Job
from cranfield.diagnostics import InputError, Report

POLL_SECONDS = 0.1


def run_jobs_to_completion(jobs: Iterable[Job]) -> list[Job]:
    """Run `jobs`, or wait for the processes that claimed them, and return the reloaded jobs.

    Raises InputError or ValidationError for the first job that did not succeed.
    """
    selected_jobs = Job.objects.filter(pk__in=[job.pk for job in jobs]).order_by("pk")
    run_pending_jobs(selected_jobs)
    while selected_jobs.unfinished().exists():
        time.sleep(POLL_SECONDS)
        run_pending_jobs(selected_jobs)
    if failed_job := selected_jobs.exclude(state=Job.State.DONE).first():
        if "report" in failed_job.result:
            raise InputError(Report.from_dict(failed_job.result["report"]))
        raise ValidationError(f"{failed_job.title}: {failed_job.error}")
    return list(selected_jobs)
