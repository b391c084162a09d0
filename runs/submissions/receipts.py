"""Status messages and receipt emails for submissions, and checks for unreleased topics."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.common.time_zones import get_time_zone
from campaign.common.zoned_times import get_zone_name
from campaign.jobs.heartbeats import has_no_worker
from campaign.mail.outbox import build_absolute_url, enqueue_mail
from campaign.models import Job, RequestUser, Task, User
from campaign.storage.files import load_table
from cranfield.diagnostics import Report
from runs.models import Run, Submission
from runs.models.submissions import RunDetails

EXPECTED_VALIDATION_TIME = timedelta(seconds=5)


def get_hidden_topic_ids(user: RequestUser, task: Task) -> list[str]:
    hidden_topics = task.get_topics().exclude(pk__in=task.get_topics().released())
    identifiers = list(hidden_topics.values_list("identifier", flat=True))
    return identifiers if identifiers and not task.track.is_overseen_by(user) else []


def reveals_hidden_topics(run_or_submission: RunDetails, user: RequestUser) -> bool:
    """Return whether a run's files or a submission's report show `user` an unreleased topic."""
    hidden_topics = (
        get_hidden_topic_ids(user, run_or_submission.task)
        if run_or_submission.names_secret_topics
        else []
    )
    if hidden_topics and isinstance(run_or_submission, Run):
        return (
            load_table(run_or_submission.ranking, ["topic"])["topic"]
            .cast(str)
            .is_in(hidden_topics)
            .any()
        )
    # A report also names topics that the file lacks.
    return bool(hidden_topics)


def get_delay_message(submission: Submission) -> str:
    """Return why validation exceeds EXPECTED_VALIDATION_TIME, or "" if no delay is known."""
    is_checking = submission.state == Submission.State.CHECKING
    if not is_checking or timezone.now() - submission.arrived_at < EXPECTED_VALIDATION_TIME:
        return ""
    job = Job.objects.unfinished().filter(key=submission.job_key).first()
    if job is None:
        return ""
    if has_no_worker(job.queue):
        reason = _("The site's checks are paused, and go on by themselves.")
    elif job.error or job.attempts > 1:
        reason = _("A fault of ours interrupted the check, which is tried again.")
    elif (
        earlier_job_count := Job.objects.unfinished().filter(queue=job.queue, pk__lt=job.pk).count()
    ):
        reason = _("Uploads ahead of it: %d.") % earlier_job_count
    else:
        return ""
    return f"{reason} {_('The file is safely stored: there is no need to send it again.')}"


def get_verdict_message(submission: Submission) -> str:
    if submission.state == Submission.State.CHECKING:
        return _("The file has arrived and is being checked. Its time of arrival is what counts.")
    if submission.state == Submission.State.FAILED:
        return _(
            "The file could not be checked, through a fault of ours or because an organizer "
            "cancelled the check. It used no slot. Upload it again, or tell the organizers."
        )
    if submission.state == Submission.State.REJECTED:
        return _("The run is rejected. Nothing was stored, and it used no slot.")
    if submission.is_dry_run:
        return _("The file passes. This was a dry run: nothing is submitted, and it used no slot.")
    if submission.is_late:
        return _("The run is accepted, and marked as late.")
    return _("The run is accepted.")


def send_receipt(submission: Submission) -> None:
    if submission.is_dry_run or submission.is_exempt or not settings.SENDS_MAIL:
        return
    recipients = [submission.submitted_by] if submission.submitted_by else []
    if submission.is_under_team_rules:
        recipients += User.objects.filter(roles__team=submission.team, is_active=True)
    task = submission.task
    zone_name = get_zone_name(task, "deadline")
    arrived_at = submission.arrived_at.astimezone(get_time_zone(zone_name))
    fields = [
        (_("Task"), f"{task.campaign} / {task}"),
        (_("Team"), submission.team),
        (_("File"), submission.file_name),
        (_("Arrived"), f"{arrived_at.isoformat(' ', 'seconds')} ({zone_name})"),
        ("SHA-256", submission.sha256),
    ]
    if settings.PUBLIC_URL:
        fields.append((_("Receipt"), build_absolute_url(submission.get_absolute_url())))
    paragraphs = [
        get_verdict_message(submission),
        "\n".join(f"{label}: {value}" for label, value in fields),
        "\n".join(Report.from_dict(submission.report).lines()),
    ]
    subject = f"{submission.get_state_display()}: {submission} ({task})"
    enqueue_mail(task.campaign, recipients, subject, "\n\n".join(filter(None, paragraphs)))
