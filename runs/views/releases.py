"""Releasing a track's results, and retracting a release."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.models import QrelsVersion, Split, Task, Track
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form
from runs.leaderboards.embargo import find_embargo, get_embargoed_tasks
from runs.models import Release
from runs.releases.plans import (
    Visibility,
    compute_digest,
    get_last_visibility,
    get_outdated_releases,
    group_warnings,
    plan_releases,
    request_release_scores,
)
from runs.releases.publish import describe_retraction, release_results, retract_release


def get_initial_values(track: Track, *, for_training_qrels: bool = False) -> dict[str, Any]:
    """Start from the tasks' last releases: the narrowest audience, and anonymous if any is."""
    tasks = list(track.tasks.all())
    frozen_splits = [
        split for split in Split if QrelsVersion.objects.get_latest_frozen(track, split)
    ]
    is_training = for_training_qrels or frozen_splits == [Split.TRAINING]
    split = Split.TRAINING if is_training else Split.TEST
    visibilities = [get_last_visibility(task, split) for task in tasks]
    released_visibilities = [visibility for visibility in visibilities if visibility.audience]
    audiences = [str(visibility.audience) for visibility in released_visibilities] or [
        Release.Audience.PARTICIPANTS
    ]
    had_qrels = bool(released_visibilities) and all(
        visibility.with_qrels for visibility in released_visibilities
    )
    return {
        "tasks": tasks,
        "split": split,
        "audience": min(audiences, key=Release.Audience.values.index),
        "is_anonymous": any(visibility.is_anonymous for visibility in visibilities),
        "with_qrels": for_training_qrels or had_qrels,
        "with_estimates": all(visibility.with_estimates for visibility in visibilities),
    }


class ReleaseForm(forms.Form):
    tasks = forms.ModelMultipleChoiceField(
        Task.objects.none(), label=_("Tasks"), widget=forms.CheckboxSelectMultiple
    )
    split = forms.ChoiceField(label=_("Topics"), choices=Split.choices)
    audience = forms.ChoiceField(
        label=_("Who sees the results"),
        choices=Release.Audience.choices,
        widget=forms.RadioSelect,
    )
    is_anonymous = forms.BooleanField(
        label=_("Anonymous"),
        required=False,
        help_text=_(
            "Teams and runs get random names, and descriptions and links are dropped. A team still "
            "recognizes its own. Whoever sees these runs named in another release can match them."
        ),
    )
    with_qrels = forms.BooleanField(label=_("Release the qrels too"), required=False)
    with_estimates = forms.BooleanField(
        label=_("Show the estimates too"),
        required=False,
        help_text=_("Estimated full-pool scores from adaptive judging, beside the plain scores."),
    )
    note = forms.CharField(label=_("Note"), max_length=300, required=False)

    def __init__(self, track: Track, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["tasks"].queryset = track.tasks.all()  # type: ignore[attr-defined]
        versions = (QrelsVersion.objects.get_latest_frozen(track, split) for split in Split)
        if not any(version and version.is_adaptive for version in versions):
            del self.fields["with_estimates"]
        if track.tasks.count() > 1:
            self.fields["tasks"].help_text = _(
                "Tasks that share topics and collections have their first release together."
            )
        if not track.topics.filter(split=Split.TRAINING).exists():
            self.fields["split"].widget = forms.HiddenInput()
        if not track.campaign.is_public:
            self.fields["audience"].help_text = _(
                "The campaign is private, so the public sees nothing until you open it in Settings."
            )


class RetractionForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=300,
        required=False,
        help_text=_("Shown at the release's URL, and mailed to the teams."),
    )


def _render_review(
    request: AuthenticatedHttpRequest, track: Track, form: ReleaseForm
) -> HttpResponse:
    values = form.cleaned_data
    tasks = list(values["tasks"])
    version = request_release_scores(track, tasks, values["split"])
    visibility = Visibility(
        values["audience"],
        values["is_anonymous"],
        values["with_qrels"],
        values.get("with_estimates"),
    )
    plans = plan_releases(version, tasks, visibility)
    return render_page(
        request,
        "runs/releases/release_review.html",
        track,
        form=form,
        version=version,
        plans=plans,
        warnings=group_warnings(plans),
        digest=compute_digest(plans),
        outdated_releases=get_outdated_releases(version, tasks),
    )


def _describe_releases(releases: list[Release]) -> str:
    """Return the success message for `releases`, which are all on one split."""
    if not any(release.split == Split.TRAINING for release in releases):
        return str(_("The results are released."))
    if all(release.with_qrels for release in releases):
        return str(_("The training qrels and scores are released. This releases no test results."))
    return str(_("The training scores are released. This releases no test results."))


@require_form_methods
def manage_releases(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_object_or_404(
        Track.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    )

    def save_form(form: ReleaseForm) -> HttpResponse | str:
        if "edit" in request.POST:
            return render_page(request, "runs/releases/releases.html", track, form=form, **context)
        if not (digest := request.POST.get("digest")):
            return _render_review(request, track, form)
        new_releases = release_results(
            track, **form.cleaned_data, expected_digest=digest, actor=request.user
        )
        messages.success(request, _describe_releases(new_releases))
        return request.path

    initial = get_initial_values(track, for_training_qrels="training_qrels" in request.GET)
    releases = Release.objects.filter(task__track=track)
    embargoed_tasks = get_embargoed_tasks(track)
    rows = [
        (release, None if release.retracted_at else find_embargo(release.scoring, embargoed_tasks))
        for release in releases.select_related("task__campaign", "scoring__version")
    ]
    context: dict[str, Any] = {
        "title": _("Release results"),
        "intro": _(
            "A release pins the newest qrels version, the runs and the settings, and never "
            "changes. A release on the test topics closes a task that has no deadline."
        ),
        "submit": _("Review"),
        "rows": rows,
        "embargoes": {embargo.reason: embargo for _release, embargo in rows if embargo}.values(),
        "has_hidden_public_release": not track.campaign.is_public
        and releases.active().filter(audience=Release.Audience.PUBLIC).exists(),
        "is_organizer": track.campaign.is_organized_by(request.user),
    }
    form = build_form(request, ReleaseForm, track=track, initial=initial)
    return handle_form(
        request, form, save_form, track, template="runs/releases/releases.html", **context
    )


@require_form_methods
def confirm_retraction(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, number: int
) -> HttpResponse:
    task = get_object_or_404(
        Task.objects.overseen_by(request.user).filter_by_slugs(campaign_slug, task_slug)
    )
    release = get_object_or_404(Release, task=task, number=number)
    if release.retracted_at:
        return redirect(release)

    def save_form(form: RetractionForm) -> str:
        retract_release(release, **form.cleaned_data, actor=request.user)
        return reverse("releases", args=task.track.url_args)

    return handle_form(
        request,
        build_form(request, RetractionForm),
        save_form,
        task,
        template="runs/releases/release_retraction.html",
        title=_("Retract release %d") % number,
        intro=_(
            "Its URL will say that it is retracted, and only overseers will see its scores and "
            "qrels. This cannot be undone, and does not recall files that were downloaded."
        ),
        submit=_("Retract"),
        danger=True,
        success_message=_("The release is retracted."),
        consequences=describe_retraction(release),
    )
