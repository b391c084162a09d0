"""Views that list, show, retry and cancel jobs."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaign.jobs.heartbeats import get_queue_states, has_no_worker
from campaign.jobs.queue import cancel_job, retry_job
from campaign.models import Campaign, Job
from campaign.views.base import AuthenticatedHttpRequest, paginate_rows, render_page
from campaign.views.forms import run_action_and_redirect


def get_job_or_404(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> Job:
    return get_object_or_404(
        Job.objects.visible_to(request.user), campaign__slug=campaign_slug, pk=pk
    )


@require_safe
def list_jobs(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.organized_by(request.user), slug=campaign_slug)
    state = (
        requested_state if (requested_state := request.GET.get("state")) in Job.State.values else ""
    )
    jobs = campaign.jobs.filter(state=state) if state else campaign.jobs.all()
    queues = get_queue_states(campaign.jobs.all())
    return render_page(
        request,
        "campaign/jobs/jobs.html",
        campaign,
        paged=paginate_rows(request, jobs.defer("arguments", "result"), 50),
        state=state,
        states=[("", _("All")), *Job.State.choices],
        queues=queues,
        lacks_worker=not all(queue.workers for queue in queues),
        should_poll=any(queue.waiting or queue.running or not queue.workers for queue in queues),
    )


@require_safe
def show_job(request: AuthenticatedHttpRequest, campaign_slug: str, pk: int) -> HttpResponse:
    """Show a job's progress and result, which may have a `summary` and a file's `report`."""
    job = get_job_or_404(request, campaign_slug, pk)
    is_stalled = not job.is_finished and has_no_worker(job.queue)
    return render_page(
        request, "campaign/jobs/job.html", job.campaign, job=job, is_stalled=is_stalled
    )


@require_POST
def request_job_retry(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    job = get_job_or_404(request, campaign_slug, pk)
    return run_action_and_redirect(
        request, lambda: retry_job(job, actor=request.user), job, _("The job is queued again.")
    )


@require_POST
def request_job_cancellation(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    job = get_job_or_404(request, campaign_slug, pk)
    message = _("The job is cancelled.")
    return run_action_and_redirect(
        request, lambda: cancel_job(job, actor=request.user), job, message
    )
