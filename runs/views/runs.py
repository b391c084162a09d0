"""Views that list, show, download, withdraw and prioritize runs."""

from django import forms
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from campaign.views.base import AuthenticatedHttpRequest, paginate_rows, render_page
from campaign.views.forms import run_action_and_redirect
from runs.http import downloads
from runs.leaderboards.mapped_runs import get_releases_with_other_mapping
from runs.models import Run, Submission
from runs.submissions.deadlines import SubmissionPhase
from runs.submissions.receipts import reveals_hidden_topics
from runs.submissions.run_metadata import load_run_metadata
from runs.submissions.team_status import get_team_task_statuses
from runs.submissions.updates import get_update_error, set_run_priority, withdraw_run
from runs.submissions.upload import get_submittable_task, get_submitting_teams

UPLOADS_PER_PAGE = 20


def get_run_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> Run:
    task = get_submittable_task(request.user, campaign_slug, task_slug)
    runs = Run.objects.visible_to(request.user).select_related("team", "submission")
    run = get_object_or_404(runs, task=task, pk=pk)
    run.task = task
    return run


@require_safe
def list_runs(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_submittable_task(request.user, campaign_slug, task_slug)
    is_overseer = task.track.is_overseen_by(request.user)
    statuses = (
        []
        if is_overseer
        else get_team_task_statuses([task], list(get_submitting_teams(request.user, task)))
    )
    runs = Run.objects.visible_to(request.user).filter(task=task).active()
    runs = runs.select_related("team", "submission").defer("submission__report")
    runs = runs.order_by("team__name", "priority", "pk")
    uploads = Submission.objects.visible_to(request.user).filter(task=task)
    uploads = uploads.select_related("team", "run").defer("report")
    return render_page(
        request,
        "runs/submissions/runs.html",
        task,
        oversees=is_overseer,
        entries=statuses,
        can_upload=is_overseer or any(status.can_upload for status in statuses),
        updatable_team_ids={
            status.team.pk
            for status in statuses
            if status.phase in (SubmissionPhase.WAITING, SubmissionPhase.OPEN)
        },
        paged=paginate_rows(request, runs),
        uploads=paginate_rows(request, uploads, UPLOADS_PER_PAGE, "uploads"),
        is_checking=uploads.filter(state=Submission.State.CHECKING).exists(),
    )


@require_safe
def show_run(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    run = get_run_or_404(request, campaign_slug, task_slug, pk)
    return render_page(
        request,
        "runs/submissions/run.html",
        run.task,
        run=run,
        can_update=not get_update_error(run, request.user),
        is_withheld=reveals_hidden_topics(run, request.user),
        has_metadata=load_run_metadata(run) is not None,
        remapped_releases=get_releases_with_other_mapping(run, request.user),
        successor=Run.objects.filter(submission__replaces=run).first(),
    )


@require_safe
def download_original_run(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> FileResponse:
    return downloads.build_original_file_response(
        get_run_or_404(request, campaign_slug, task_slug, pk), request.user
    )


@require_safe
def download_trec_run(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    return downloads.build_trec_file_response(
        get_run_or_404(request, campaign_slug, task_slug, pk),
        request.user,
        request.GET.get("release", ""),
    )


@require_safe
def download_run_metadata(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    return downloads.build_metadata_response(
        get_run_or_404(request, campaign_slug, task_slug, pk), request.user
    )


@require_POST
def handle_run_withdrawal(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    run = get_run_or_404(request, campaign_slug, task_slug, pk)
    return run_action_and_redirect(
        request,
        lambda: withdraw_run(run, actor=request.user),
        reverse("runs", args=[campaign_slug, task_slug]),
        _("“%s” is withdrawn.") % run,
    )


@require_POST
def update_run_priority(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    run = get_run_or_404(request, campaign_slug, task_slug, pk)

    def save_priority() -> None:
        priority = forms.IntegerField().clean(request.POST.get("priority"))
        set_run_priority(run, priority, actor=request.user)

    return run_action_and_redirect(
        request,
        save_priority,
        reverse("runs", args=[campaign_slug, task_slug]),
        _("The order is saved."),
    )
