"""A classification track's items and labels: the overview, the forms and the teams' download."""

from typing import Any

from django import forms
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.models import PoolItem
from assessments.pools.build import build_split_url
from assessments.views.base import get_track_and_split_or_404
from campaign.http.responses import stream_zip
from campaign.models import Job, QrelsVersion, Split, Task, Track
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.fields import LineListField
from campaign.views.forms import build_form, handle_form
from campaign.views.uploads import MultipleFileField, build_encoding_field
from poolhouse.track_types.classification import KIND
from poolhouse.track_types.classification.downloads import ItemDownload
from poolhouse.track_types.classification.item_import import (
    DEFAULT_BATCH_SIZE,
    import_uploaded_items,
)
from poolhouse.track_types.classification.label_codes import LabelCodec
from poolhouse.track_types.classification.label_settings import (
    are_names_in_use,
    rename_label,
    save_labels,
)

LABELS_PER_PAGE = 200


class LabelsForm(forms.Form):
    # Named like the track's field, so that its validation errors appear here.
    grades = LineListField(
        label=_("Labels"),
        required=False,
        help_text=_(
            "One on each line, as runs must write it. The first 22 get a key each. "
            "Once there are gold labels, assignments or runs, labels can only be added."
        ),
    )
    multi_label = forms.BooleanField(
        label=_("Multi-label"), required=False, help_text=_("An item has any number of labels.")
    )


class RenameForm(forms.Form):
    name = forms.ChoiceField(label=_("Label"))
    new_name = forms.CharField(label=_("New name"))

    def __init__(self, names: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["name"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]


class ItemImportForm(forms.Form):
    files = MultipleFileField(  # type: ignore[assignment]
        label=_("Files"),
        help_text=_(
            "A table or JSON Lines, with an id and a text or an image's path for each item. "
            "Add the images, or put everything in one zip archive."
        ),
    )
    split = forms.ChoiceField(label=_("Split"), choices=Split.choices)
    columns = forms.CharField(
        label=_("Columns that teams receive"),
        required=False,
        help_text=_(
            "Separated by commas. Left empty: text, image and audio. "
            "Other columns are not stored, and media files lose their names and metadata."
        ),
    )
    label_column = forms.CharField(
        label=_("Column of gold labels"),
        required=False,
        help_text=_("Left empty, assessors label the items, or you import the labels later."),
    )
    labels_by_model = forms.BooleanField(label=_("A model made these labels"), required=False)
    replace_ids = forms.BooleanField(
        label=_("Replace the ids"),
        required=False,
        help_text=_("Select it if an id hints at its label, by its words or by its order."),
    )
    batch_size = forms.IntegerField(
        label=_("Items per batch"),
        initial=DEFAULT_BATCH_SIZE,
        help_text=_("Items are shuffled into batches. Each is a topic, with its own assessor."),
    )
    collection = forms.SlugField(
        label=_("Collection"),
        max_length=50,
        help_text=_("Its short name. A new one is created if the campaign has none of that name."),
    )
    language = forms.CharField(label=_("Language of a new collection"), initial="en")
    encoding = build_encoding_field()

    def clean_columns(self) -> list[str]:
        return [name for text in self.cleaned_data["columns"].split(",") if (name := text.strip())]


def _get_track_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> Track:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if track.kind != KIND:
        raise Http404
    return track


@require_safe
def show_items(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = _get_track_or_404(request, campaign_slug, track_slug)
    codec, split_rows = LabelCodec.from_track(track), []
    for split in Split:
        batches = track.topics.accepted().filter(split=split)
        counts = PoolItem.objects.filter(topic__in=batches).aggregate(items=Count("*"))
        version = QrelsVersion.objects.get_latest_frozen(track, split)
        split_rows.append(
            {"split": split, "batches": batches.count(), "version": version, **counts}
        )
    return render_page(
        request,
        "track_types/classification/items.html",
        track,
        split_rows=split_rows,
        has_items=any(row["items"] for row in split_rows),
        has_tasks=track.tasks.exists(),
        multi_label=codec.multi_label,
        paged=paginate_rows(request, codec.names, LABELS_PER_PAGE),
        may_rename=codec.names and not are_names_in_use(track),
        may_import=track.campaign.is_organized_by(request.user),
    )


@require_form_methods
def edit_labels(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = _get_track_or_404(request, campaign_slug, track_slug)
    codec = LabelCodec.from_track(track)

    def save(form: LabelsForm) -> str:
        names, multi_label = form.cleaned_data["grades"], form.cleaned_data["multi_label"]
        save_labels(track, names, multi_label=multi_label, actor=request.user)
        return build_split_url("items", track, Split.TEST)

    initial = {"grades": codec.names, "multi_label": codec.multi_label}
    return handle_form(
        request,
        build_form(request, LabelsForm, initial=initial),
        save,
        track,
        title=_("Labels"),
        submit=_("Save"),
        success_message=_("The labels are saved."),
    )


@require_form_methods
def edit_label_name(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = _get_track_or_404(request, campaign_slug, track_slug)

    def save(form: RenameForm) -> str:
        rename_label(track, **form.cleaned_data, actor=request.user)
        return build_split_url("items", track, Split.TEST)

    return handle_form(
        request,
        build_form(request, RenameForm, names=LabelCodec.from_track(track).names),
        save,
        track,
        title=_("Rename a label"),
        intro=_("All judgments and imported labels so far get the new name."),
        submit=_("Rename"),
        success_message=_("The label is renamed."),
    )


@require_form_methods
def upload_items(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = _get_track_or_404(request, campaign_slug, track_slug)
    # Only organizers import documents.
    if not track.campaign.is_organized_by(request.user):
        raise Http404

    def start_import(form: ItemImportForm) -> Job:
        return import_uploaded_items(track, **form.cleaned_data, actor=request.user)

    collection = track.get_collections().first()
    return handle_form(
        request,
        build_form(request, ItemImportForm, initial={"collection": (collection or track).slug}),
        start_import,
        track,
        title=_("Import items"),
        submit=_("Import"),
    )


@require_safe
def download_items(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponseBase:
    tasks = Task.objects.visible_to(request.user).filter_by_slugs(campaign_slug, task_slug)
    task = get_object_or_404(tasks)
    download = ItemDownload.authorize(task, request.GET.get("split", Split.TEST), request.user)
    if must_accept_agreement(request.user, task.campaign):
        return redirect_to_agreement(task.campaign, task.track.get_absolute_url())
    return stream_zip(download.start(actor=request.user), download.file_name)
