"""Registration, queueing and execution of background jobs."""

from campaign.jobs.handlers import CommitCallback, JobContext, JobPaused, register_job_handler
from campaign.jobs.queue import enqueue_job
from campaign.jobs.runner import run_pending_jobs
from campaign.models import Job

Queue = Job.Queue

__all__ = [
    "CommitCallback",
    "Queue",
    "JobContext",
    "JobPaused",
    "enqueue_job",
    "register_job_handler",
    "run_pending_jobs",
]
