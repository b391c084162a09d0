"""The page of a re-ranking task's candidate run, and its download."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from campaign.http.responses import build_download_response
from campaign.models import Task
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.confirmation import ConfirmableForm
from campaign.views.forms import build_form, handle_form
from runs.submissions import candidates
from runs.submissions.upload import get_submittable_task


class CandidateRunForm(ConfirmableForm):
    file = forms.FileField(
        label=_("Candidate run"),
        required=False,
        help_text=_("A run in any supported format, for the training and the test topics."),
    )
    remove = forms.BooleanField(label=_("Remove the candidate run"), required=False)

    def __init__(self, task: Task, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not task.candidate_file:
            del self.fields["remove"]


@require_form_methods
def manage_candidates(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_submittable_task(request.user, campaign_slug, task_slug)
    is_overseer = task.track.is_overseen_by(request.user)
    if request.method == "POST" and not is_overseer:
        raise Http404

    def save_candidates(form: CandidateRunForm) -> str:
        file, is_confirmed = form.cleaned_data["file"], form.cleaned_data["confirm"]
        if bool(file) == form.cleaned_data.get("remove", False):
            raise ValidationError({"file": _("Choose either a file or the removal.")})
        if file:
            for warning in candidates.set_candidate_run(
                task, file, is_confirmed=is_confirmed, actor=request.user
            ):
                messages.warning(request, warning)
        else:
            candidates.remove_candidate_run(task, is_confirmed=is_confirmed, actor=request.user)
        return reverse("candidates", args=task.url_args)

    return handle_form(
        request,
        build_form(request, CandidateRunForm, task=task),
        save_candidates,
        task,
        template="runs/submissions/candidates.html",
        success_message=_("The change is saved."),
        is_overseer=is_overseer,
        is_available=bool(candidates.get_candidate_topics(task, request.user)),
    )


@require_safe
def download_candidates(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_submittable_task(request.user, campaign_slug, task_slug)
    if must_accept_agreement(request.user, task.campaign):
        return redirect_to_agreement(task.campaign, reverse("candidates", args=task.url_args))
    return build_download_response(*candidates.build_candidate_download(task, request.user))
