"""The forms that create and change campaigns, tracks and tasks."""

from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from campaign.models import Campaign, Task, Track
from campaign.teams.conflicts_of_interest import (
    NEUTRAL_FIELDS,
    RESTRICTION_REASON,
    is_competing_coordinator,
)
from campaign.tracks.updates import save_campaign, save_task, save_track
from campaign.views.base import (
    AuthenticatedHttpRequest,
    require_form_methods,
)
from campaign.views.fields import (
    GradeScaleField,
    IdListField,
    LineListField,
    StringListField,
    TimeZoneSelect,
    use_zoned_datetime_fields,
)
from campaign.views.forms import build_form, handle_form
from campaign.views.settings_form import SettingsForm


class CampaignForm(SettingsForm):
    authors = LineListField(
        label=_("Authors"), required=False, help_text=Campaign._meta.get_field("authors").help_text
    )

    class Meta:
        model = Campaign
        fields = ["title", "slug", "summary", "guidelines", "time_zone", "registration"]
        fields += ["is_public", "members_may_assess", "authors", "year", "license", "doi"]
        widgets = {"time_zone": TimeZoneSelect}


class TrackForm(SettingsForm):
    grades = GradeScaleField(
        label=_("Grade scale"),
        help_text=_(
            "A grade from 0 to 9 and its label on each line. Assessors press that digit. "
            "Other kinds of track have their own grades or labels, so leave it as it is."
        ),
    )

    class Meta:
        model = Track
        fields = [
            "title",
            "slug",
            "kind",
            "grades",
            "pool_depth",
            "guidelines",
            "topics_release_at",
        ]
        fields += ["training_release_at"]
        widgets = {"guidelines": forms.Textarea({"rows": 5})}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["kind"].required = False
        if self.instance.pk:
            del self.fields["kind"]
        grading = self.instance.type.grading
        if grading.fixed_labels or grading.has_opaque_grades:
            del self.fields["grades"]
        use_zoned_datetime_fields(self, self.instance.campaign.time_zone)


class TaskForm(SettingsForm):
    topic_languages = IdListField(
        label=_("Topic languages"), help_text=_("Codes or names: en de, or English, German.")
    )
    measures = StringListField(
        label=_("Measures"), help_text=_("Separated by blanks. The first orders the leaderboard.")
    )
    only_topics = IdListField(label=_("Only these topics"), required=False)
    questions = LineListField(label=_("Questions about each run"), required=False)
    # Rendered only after a validation error requests this confirmation.
    withhold_results = forms.BooleanField(label=_("Withhold the released results"), required=False)

    class Meta:
        model = Task
        fields = ["title", "slug", "topic_languages", "collections", "only_topics", "depth"]
        fields += ["opens_at", "deadline", "quota", "daily_quota", "stays_open", "questions"]
        fields += ["measures", "relevance_level", "drop_topics_without_relevant"]
        fields += ["live_training_scores"]
        widgets = {"collections": forms.CheckboxSelectMultiple}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        campaign = self.instance.track.campaign
        self.fields["collections"].queryset = campaign.collections.all()  # type: ignore[attr-defined]
        for name in ("only_topics", "questions"):
            self.fields[name].help_text = getattr(Task, name).field.help_text
        for name in self.instance.track.type.unused_task_fields:
            del self.fields[name]
        if depth_help := self.instance.track.type.wording.depth_help:
            self.fields["depth"].help_text = depth_help
        use_zoned_datetime_fields(self, campaign.time_zone)
        self._add_type_fields()

    def _add_type_fields(self) -> None:
        """Add the track type's settings after `depth`."""
        names, type_settings = list(self.fields), self.instance.track.type.task_settings
        for name, setting in type_settings.items():
            self.fields[name] = forms.IntegerField(
                label=setting.label,
                help_text=setting.help_text,
                min_value=1,
                required=setting.default is not None,
            )
        self.initial |= self.instance.get_type_settings()
        self.order_fields([*names[: names.index("opens_at")], *type_settings])

    def clean(self) -> dict[str, Any] | None:
        cleaned_data = super().clean()
        self.instance.type_settings = self.instance.type_settings | {
            name: self.cleaned_data[name]
            for name, value in self.instance.get_type_settings().items()
            if self.cleaned_data.get(name, value) != value
        }
        return cleaned_data


def restrict_fields(form: SettingsForm, request: AuthenticatedHttpRequest, track: Track) -> str:
    """Remove the fields that the user may not change or read. Return the reason, if any."""
    if not is_competing_coordinator(request.user, track):
        return ""
    form.keep_fields(NEUTRAL_FIELDS)
    return str(RESTRICTION_REASON)


@require_form_methods
def create_campaign(request: AuthenticatedHttpRequest) -> HttpResponse:
    if not request.user.is_admin:
        raise Http404

    def save(form: CampaignForm) -> str:
        return reverse("checklist", args=[save_campaign(form.instance, actor=request.user).slug])

    form = build_form(request, CampaignForm)
    return handle_form(
        request, form, save, None, title=_("New campaign"), submit=_("Create campaign")
    )


@require_form_methods
def edit_campaign(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    queryset = Campaign.objects.organized_by(request.user)
    # Settings views load the object twice: an invalid form modifies its instance, and the layout
    # must show the stored values.
    return handle_form(
        request,
        build_form(request, CampaignForm, instance=get_object_or_404(queryset, slug=campaign_slug)),
        lambda form: save_campaign(form.instance, actor=request.user),
        queryset.get(slug=campaign_slug),
        title=_("Settings"),
        submit=_("Save"),
        success_message=_("The settings are saved."),
        delete_url=reverse("campaign-delete", args=[campaign_slug]),
    )


@require_form_methods
def create_track(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.organized_by(request.user), slug=campaign_slug)
    return handle_form(
        request,
        build_form(request, TrackForm, instance=Track(campaign=campaign)),
        lambda form: save_track(form.instance, actor=request.user),
        campaign,
        title=_("New track"),
        intro=_("A track has one set of topics, one grade scale and one pool for all its tasks."),
        submit=_("Create track"),
    )


@require_form_methods
def edit_track(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    queryset = Track.objects.coordinated_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    track = get_object_or_404(queryset)
    may_delete = track.campaign.is_organized_by(request.user)
    form = build_form(request, TrackForm, instance=queryset.get())
    return handle_form(
        request,
        form,
        lambda form: save_track(form.instance, actor=request.user),
        track,
        intro=restrict_fields(form, request, track),
        title=_("Settings"),
        submit=_("Save"),
        success_message=_("The settings are saved."),
        delete_url=may_delete and reverse("track-delete", args=track.url_args),
    )


def handle_task_form(
    request: AuthenticatedHttpRequest, task: Task, scope: Track | Task, **context: Any
) -> HttpResponse:
    def save(form: TaskForm) -> Task:
        collections = form.cleaned_data.get("collections") or task.collections.all()
        is_confirmed = form.cleaned_data.get("withhold_results", False)
        return save_task(
            form.instance, collections, withhold_results=is_confirmed, actor=request.user
        )

    form = build_form(request, TaskForm, instance=task)
    return handle_form(
        request,
        form,
        save,
        scope,
        intro=restrict_fields(form, request, task.track),
        template="campaign/tracks/task_form.html",
        definitions=task.track.type.get_measure_definitions(),
        **context,
    )


@require_form_methods
def create_task(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_object_or_404(
        Track.objects.managed_by(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    return handle_task_form(
        request, track.build_task(), track, title=_("New task"), submit=_("Create task")
    )


@require_form_methods
def edit_task(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    queryset = Task.objects.coordinated_by(request.user).filter_by_slugs(campaign_slug, task_slug)
    task = get_object_or_404(queryset)
    may_delete = task.campaign.is_organized_by(request.user)
    return handle_task_form(
        request,
        queryset.get(),
        task,
        title=_("Settings"),
        submit=_("Save"),
        success_message=_("The settings are saved."),
        delete_url=may_delete and reverse("task-delete", args=task.url_args),
    )
