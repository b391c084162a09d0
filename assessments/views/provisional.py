"""The view that shows a task's provisional scores to its track's overseers."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from assessments.qrels.provisional_scores import get_stability_history, request_provisional_scores
from assessments.qrels.versions import build_qrels_version
from assessments.views.base import build_split_context
from campaign.models import Split, Task
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from runs.leaderboards.filters import build_filter_menus
from runs.leaderboards.rows import LeaderboardOptions
from runs.leaderboards.statistics import LeaderboardStatistics


@require_form_methods
def show_provisional_scores(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_object_or_404(
        Task.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, task_slug)
    )
    split = Split.TRAINING if request.GET.get("split") == Split.TRAINING else Split.TEST
    if request.method == "POST":
        finished_only = "finished_only" in request.POST
        try:
            request_provisional_scores(
                task.track, split, finished_only=finished_only, actor=request.user
            )
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        return redirect(request.get_full_path())
    # Query the job before the versions, or a freeze that finishes between the queries is missed.
    freeze_job = task.track.jobs.filter(handler=build_qrels_version.name).first()
    is_freezing = freeze_job is not None and not freeze_job.is_finished
    steps = get_stability_history(task, split, LeaderboardOptions.from_query(request.GET))
    leaderboard = steps[0].leaderboard if steps else None
    return render_page(
        request,
        "assessments/qrels/provisional.html",
        task,
        **build_split_context(task.track, split),
        steps=steps,
        leaderboard=leaderboard,
        results=leaderboard and LeaderboardStatistics(leaderboard),
        choices=leaderboard and build_filter_menus(leaderboard),
        failed=freeze_job if freeze_job and freeze_job.is_finished and freeze_job.error else None,
        is_busy=is_freezing or any(step.leaderboard.is_being_scored for step in steps),
    )
