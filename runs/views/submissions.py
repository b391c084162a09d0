"""Views that upload a run and show its receipt."""

import re
from functools import partial
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from campaign.models import Job, Task, Team
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form
from cranfield import languages
from runs.http.arrival_time import get_arrival_time
from runs.http.problem_downloads import build_problems_response
from runs.models import Run, Submission
from runs.models.submissions import RUN_DETAIL_FIELDS
from runs.submissions.receipts import get_delay_message, get_verdict_message, reveals_hidden_topics
from runs.submissions.team_status import get_team_task_statuses
from runs.submissions.upload import (
    MAX_FORM_ANSWER_LENGTH,
    get_submittable_task,
    get_submitting_teams,
    submit_run,
)


class UploadForm(forms.ModelForm):
    file = forms.FileField(
        label=gettext_lazy("Run file"),
        help_text=gettext_lazy(
            "Choose it, or drop it here. Each line is “topic Q0 document rank score tag”. "
            "The file may be compressed."
        ),
    )
    is_baseline = forms.BooleanField(
        label=gettext_lazy("This is a baseline"),
        required=False,
        help_text=gettext_lazy(
            "It is marked as one, needs no team, uses no slot and is taken at any time."
        ),
    )

    class Meta:
        model = Submission
        fields = [name for name in RUN_DETAIL_FIELDS if name not in ("answers", "origin")]
        field_classes = {"code_url": partial(forms.URLField, assume_scheme="https")}
        widgets = {"description": forms.Textarea({"rows": 3, "dir": "auto"})}
        help_texts = {
            "name": gettext_lazy("Left empty, it is the run's tag or the file's name."),
            "construction": gettext_lazy("Manual if a person shaped any query or result."),
        }

    def __init__(self, task: Task, teams: QuerySet[Team], baseline: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.questions = {
            f"answer_{number}": text for number, text in enumerate(task.questions, start=1)
        }
        for name, question in self.questions.items():
            self.fields[name] = forms.CharField(
                label=question,
                max_length=MAX_FORM_ANSWER_LENGTH,
                initial=self.initial.get("answers", {}).get(question),
                required=not baseline and "dry_run" not in self.data,
            )
        language_choices = [
            (code, languages.get_language_name(code)) for code in task.topic_languages
        ]
        self.fields["topic_language"] = forms.ChoiceField(
            label=_("Topic language"),
            choices=language_choices
            if len(language_choices) == 1
            else [("", "—"), *language_choices],
        )
        self.fields["topic_fields"].widget.choices = [("", "—"), *Run.Fields.choices]
        self.fields["team"] = forms.ModelChoiceField(teams, label=_("Team"), empty_label="—")
        if baseline:
            self.fields["team"].required = False
            self.fields["team"].help_text = _("Leave it empty for a baseline of the organizers.")
        elif len(teams) == 1:
            self.fields["team"].widget = forms.HiddenInput()
            self.fields["team"].initial = teams[0].pk
        if not baseline:
            del self.fields["is_baseline"]
        if file_help := task.track.type.wording.run_file_help:
            self.fields["file"].help_text = file_help
        self.order_fields(["file", "is_baseline", "team"])

    def get_details(self) -> dict[str, Any]:
        data = self.cleaned_data
        details = {name: data[name] for name in self.Meta.fields}
        details["answers"] = {text: data[name] for name, text in self.questions.items()}
        return details | ({"origin": Run.Origin.BASELINE} if data.get("is_baseline") else {})


def get_initial_details(
    request: AuthenticatedHttpRequest, task: Task, replaces: Run | None
) -> dict[str, Any]:
    """Return the form's initial values, from the submission `?after=` or from `replaces`."""
    source: Run | Submission | None = replaces
    if re.fullmatch(r"[0-9]{1,18}", submission_id := request.GET.get("after", "")):
        uploads = Submission.objects.visible_to(request.user).filter(task=task)
        source = uploads.filter(pk=submission_id).first() or replaces
    if source is None:
        return {}
    is_baseline = source.origin == Run.Origin.BASELINE
    return source.get_details() | {"team": source.team_id, "is_baseline": is_baseline}


def handle_upload_form(
    request: AuthenticatedHttpRequest, task: Task, replaces: Run | None = None
) -> HttpResponse:
    arrived_at = get_arrival_time(request)
    teams, is_overseer = (
        get_submitting_teams(request.user, task),
        task.track.is_overseen_by(request.user),
    )
    teams = teams.filter(pk=replaces.team_id) if replaces else teams.filter(is_organizers=False)

    initial = get_initial_details(request, task, replaces)
    offers_baseline = is_overseer and replaces is None
    form = build_form(
        request, UploadForm, task=task, teams=teams, baseline=offers_baseline, initial=initial
    )

    def save_form(form: UploadForm) -> Submission:
        return submit_run(
            task=task,
            team=form.cleaned_data["team"],
            upload=form.cleaned_data["file"],
            details=form.get_details(),
            actor=request.user,
            arrived=arrived_at,
            dry_run="dry_run" in request.POST,
            replaces=replaces,
        )

    return handle_form(
        request,
        form,
        save_form,
        task,
        template="runs/submissions/upload.html",
        replaces=replaces,
        entries=[] if is_overseer else get_team_task_statuses([task], list(teams)),
    )


@require_form_methods
def upload_run(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    return handle_upload_form(request, get_submittable_task(request.user, campaign_slug, task_slug))


@require_form_methods
def replace_run(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    task = get_submittable_task(request.user, campaign_slug, task_slug)
    run = get_object_or_404(Run.objects.visible_to(request.user), task=task, pk=pk)
    return handle_upload_form(request, task, run)


def get_submission_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> Submission:
    task = get_submittable_task(request.user, campaign_slug, task_slug)
    submission = get_object_or_404(Submission.objects.visible_to(request.user), task=task, pk=pk)
    submission.task = task
    return submission


@require_safe
def download_problems(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> StreamingHttpResponse:
    submission = get_submission_or_404(request, campaign_slug, task_slug, pk)
    return build_problems_response(submission, request.user)


@require_safe
def show_receipt(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    submission = get_submission_or_404(request, campaign_slug, task_slug, pk)
    retryable_jobs = Job.objects.visible_to(request.user).retryable()
    return render_page(
        request,
        "runs/submissions/submission.html",
        submission.task,
        submission=submission,
        verdict=get_verdict_message(submission),
        delay=get_delay_message(submission),
        is_withheld=reveals_hidden_topics(submission, request.user),
        run=Run.objects.filter(submission=submission).first(),
        failed_job=retryable_jobs.filter(key=submission.job_key).first(),
    )
