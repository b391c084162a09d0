"""The Nuggets tab of a track, and its forms: imports, writers, documents and a model's drafts."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.pools.build import build_split_url
from assessments.views.base import build_split_context, get_track_and_split_or_404
from assessments.views.labelling_forms import SETTING_NAMES, LabellingForm
from campaign.http.responses import build_download_response
from campaign.models import Track, User
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form
from cranfield.formats.files import Upload
from cranfield.labelling.settings import MAX_MODEL_CHARACTERS
from cranfield.rag.drafting import DRAFTING_PROMPT
from poolhouse.track_types.rag import KIND, drafting, nugget_briefs
from poolhouse.track_types.rag.nugget_overview import (
    annotate_nugget_counts,
    attach_briefs,
    count_nuggets,
)
from poolhouse.track_types.rag.nugget_store import (
    NuggetChangeSet,
    UnconfirmedChangesError,
    export_nuggets,
    import_nuggets,
)
from poolhouse.track_types.rag.views.nugget_editor import get_track_topics_or_404


class NuggetImportForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "JSON Lines with a qid and its nuggets, each with a text and an importance, or an "
            "ARGUE nugget bank. It replaces the nuggets of the topics that it lists."
        ),
    )
    drafted_by = forms.CharField(
        label=_("Written by the model"),
        required=False,
        max_length=MAX_MODEL_CHARACTERS,
        help_text=_("If a model wrote them, name it. They are then only added, as drafts."),
    )

    change_set: NuggetChangeSet | None = None


class WriterForm(forms.Form):
    topics = forms.CharField(
        label=_("Topics"),
        required=False,
        help_text=_(
            "Ids, separated by spaces. These topics lose their present writers. Left empty, all "
            "topics that have no writer."
        ),
    )

    def __init__(self, track: Track, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["writers"] = forms.ModelMultipleChoiceField(
            nugget_briefs.get_eligible_writers(track.campaign),
            label=_("Assessors"),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text=_("Models and team members cannot write nuggets."),
        )
        self.order_fields(["writers"])


class RelevantDocumentsForm(forms.Form):
    file = forms.FileField(label=_("Qrels file"), required=False)

    def __init__(self, track: Track, user: User, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        field: Any = forms.ModelChoiceField(
            nugget_briefs.get_relevance_versions(user, track),
            label=_("Or a qrels version of another track"),
            required=False,
        )
        field.label_from_instance = lambda version: f"{version.track}: {version}"
        self.fields["version"] = field


class DraftingForm(LabellingForm):
    name = trial_size = None  # type: ignore[assignment]
    max_nuggets = forms.IntegerField(
        label=_("Nuggets per topic, at most"),
        min_value=1,
        max_value=drafting.MAX_NUGGETS_LIMIT,
        initial=drafting.DEFAULT_MAX_NUGGETS,
    )

    BASIC_FIELDS = ("model", "prompt", "max_nuggets", "max_requests", "max_tokens")  # type: ignore[assignment]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(initial=drafting.DEFAULT_SETTINGS | {"prompt": DRAFTING_PROMPT}, **kwargs)
        self.fields["prompt"].help_text = _("The limit and the reply format are added below it.")
        self.fields["max_requests"].help_text = _("One request drafts one topic.")
        self.fields["max_tokens"].help_text = _("Drafting stops at either cap, and keeps its work.")
        self.fields["max_document_characters"].label = _("Characters of all of a topic's documents")


def get_overseen_track_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> tuple[Track, str]:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if track.kind != KIND:
        raise Http404
    return track, split


@require_safe
def list_topic_nuggets(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_overseen_track_or_404(request, campaign_slug, track_slug)
    topics = track.topics.accepted().filter(split=split)
    page = paginate_rows(request, annotate_nugget_counts(topics).prefetch_related("texts"), 50)
    return render_page(
        request,
        "track_types/rag/nuggets.html",
        track,
        **build_split_context(track, split),
        paged=page,
        rows=attach_briefs(list(page)),
        counts=count_nuggets(topics),
        has_model_endpoint=settings.MODEL_ENDPOINT is not None,
    )


@require_form_methods
def upload_nuggets(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, topics = get_track_topics_or_404(request, campaign_slug, track_slug)
    is_overseer = track.is_overseen_by(request.user)

    def import_file(form: NuggetImportForm) -> str:
        file = form.cleaned_data["file"]
        try:
            change_set, report = import_nuggets(
                track,
                Upload(file.name, file),
                topics=topics,
                drafted_by=form.cleaned_data["drafted_by"],
                confirm=request.POST.get("confirm", ""),
                actor=request.user,
            )
        except UnconfirmedChangesError as error:
            form.change_set = error.change_set
            raise
        counts = {"added": change_set.added_count, "changed": len(change_set.changes)}
        message = _("Nuggets added: %(added)d. Changed or deleted: %(changed)d.")
        messages.success(request, message % counts)
        for line in report.lines():
            messages.warning(request, line)
        return reverse("nuggets" if is_overseer else "my-nuggets", args=track.url_args)

    return handle_form(
        request,
        build_form(request, NuggetImportForm),
        import_file,
        track if is_overseer else track.campaign,
        template="track_types/rag/nugget_import.html",
        title=_("Import nuggets"),
    )


@require_safe
def download_nuggets(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, _split = get_overseen_track_or_404(request, campaign_slug, track_slug)
    return build_download_response(*export_nuggets(track))


@require_form_methods
def assign_writers(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_overseen_track_or_404(request, campaign_slug, track_slug)

    def save_writers(form: WriterForm) -> str:
        writers, topics = list(form.cleaned_data["writers"]), form.cleaned_data["topics"].split()
        count = nugget_briefs.assign_writers(track, split, writers, topics, actor=request.user)
        messages.success(request, _("Topics whose writer was set: %d.") % count)
        return build_split_url("nuggets", track, split)

    return handle_form(
        request,
        build_form(request, WriterForm, track=track),
        save_writers,
        track,
        title=_("Assign nugget writers"),
        intro=_("Topics are spread evenly. A topic's primary assessors can edit its nuggets too."),
        submit=_("Assign"),
    )


@require_form_methods
def set_relevant_documents(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_overseen_track_or_404(request, campaign_slug, track_slug)

    def save_documents(form: RelevantDocumentsForm) -> str:
        file, version = form.cleaned_data["file"], form.cleaned_data["version"]
        count = nugget_briefs.set_relevant_documents(
            track, file=file and Upload(file.name, file), version=version, actor=request.user
        )
        messages.success(request, _("Topics whose relevant documents were set: %d.") % count)
        return build_split_url("nuggets", track, split)

    return handle_form(
        request,
        build_form(request, RelevantDocumentsForm, track=track, user=request.user),
        save_documents,
        track,
        title=_("Relevant documents"),
        intro=_(
            "Nuggets are written beside the documents with a grade above 0. This replaces the "
            "lists of the topics that the qrels cover, matched by id. It changes no score."
        ),
        submit=_("Save"),
    )


@require_form_methods
def request_drafts(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_overseen_track_or_404(request, campaign_slug, track_slug)

    def start_job(form: DraftingForm) -> Any:
        options = {name: form.cleaned_data[name] for name in [*SETTING_NAMES, "max_nuggets"]}
        return drafting.request_drafts(track, split=split, actor=request.user, **options)

    return handle_form(
        request,
        build_form(request, DraftingForm),
        start_job,
        track,
        template="track_types/rag/nugget_drafting.html",
        topic_count=drafting.get_topics_without_nuggets(track, split).count(),
        **build_split_context(track, split),
    )
