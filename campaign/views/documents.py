"""Views that import and browse a collection's documents. Organizers only."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from campaign.documents.imports import preview_documents
from campaign.documents.pending_replacements import (
    confirm_replacement,
    discard_replacement,
    get_pending_replacement,
)
from campaign.documents.reader import DocumentSequence, find_documents, read_first_documents
from campaign.documents.sources import import_files_or_dataset
from campaign.http.media import serve_document_media
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.collections import get_organized_collection_or_404
from campaign.views.deletion import handle_deletion
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.uploads import MultipleFileField, build_encoding_field
from cranfield.diagnostics import InputError

PAGE_SIZE = 20
CHANGE_LABELS = {
    "added": _("Added"),
    "changed": _("Changed"),
    "changed_and_judged": _("Changed, and judged"),
    "removed": _("Removed"),
    "removed_and_judged": _("Removed, and judged"),
}


class DocumentImportForm(forms.Form):
    files = MultipleFileField(  # type: ignore[assignment]
        label=_("Files"),
        required=False,
        help_text=_(
            "TREC SGML, JSON Lines, TSV or CSV, or a plain list of ids; compressed or in "
            "archives too."
        ),
    )
    encoding = build_encoding_field()
    dataset = forms.CharField(
        label=_("Or a data set of ir_datasets"),
        required=False,
        max_length=255,
        help_text=_("Its id, such as beir/scifact. The server downloads it."),
    )
    replace = forms.BooleanField(
        label=_("Replace stored documents that have the same ids"),
        required=False,
        help_text=_("For a corrected or grown collection. You confirm the changes first."),
    )
    remove_missing = forms.BooleanField(
        label=_("Replace them, and remove the documents that these files lack"),
        required=False,
        help_text=_("From each earlier import that shares an id with the files."),
    )


@require_form_methods
def create_document_import(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> HttpResponse:
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)

    def save(form: DocumentImportForm) -> Any:
        if job := import_files_or_dataset(collection, **form.cleaned_data, actor=request.user):
            return job
        messages.info(request, _("The collection already has these documents."))
        return collection

    return handle_form(
        request,
        build_form(request, DocumentImportForm),
        save,
        collection.campaign,
        template="campaign/documents/import_documents.html",
        collection=collection,
        title=_("Import documents into “%s”") % collection,
        submit=_("Import"),
    )


@require_form_methods
def review_replacement(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str, pk: int
) -> HttpResponse:
    """Show what the files of the comparison job `pk` would change, and confirm or discard them."""
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    job, collection_url = get_pending_replacement(collection, pk), collection.get_absolute_url()
    if request.POST.get("action") == "confirm":
        return run_action_and_redirect(
            request,
            lambda: confirm_replacement(collection, pk, actor=request.user),
            collection_url,
            gettext("The documents are being replaced."),
        )
    if request.POST.get("action") == "discard":
        return run_action_and_redirect(
            request,
            lambda: discard_replacement(collection, pk),
            collection_url,
            gettext("The file is discarded. Nothing changed."),
        )
    replacement = job.result["replacement"]
    rows = [(label, replacement[name]) for name, label in CHANGE_LABELS.items()]
    rows.append((_("Unchanged"), {"count": replacement["unchanged_count"], "examples": []}))
    context = {"collection": collection, "job": job, "replacement": replacement, "rows": rows}
    return render_page(
        request, "campaign/documents/replacement.html", collection.campaign, **context
    )


@require_POST
def preview_document_import(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> HttpResponse:
    """Render the import page's fragment that shows how the uploaded files would be parsed."""
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    form = build_form(request, DocumentImportForm)
    form.fields["files"].required = True
    form.fields["files"].error_messages["required"] = _("Choose the files first.")
    context: dict[str, Any] = {"collection": collection, "form": form, "is_preview": True}
    if form.is_valid():
        try:
            context["documents"], context["report"] = preview_documents(
                collection, form.cleaned_data["files"], form.cleaned_data["encoding"]
            )
        except InputError as error:
            context["report"] = error.report
    return render_page(
        request, "campaign/documents/import_preview.html", collection.campaign, **context
    )


@require_safe
def show_document_import(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str, pk: int
) -> HttpResponse:
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    batch = get_object_or_404(collection.batches, pk=pk)
    context = {"collection": collection, "batch": batch, "documents": read_first_documents(batch)}
    return render_page(request, "campaign/documents/import.html", collection.campaign, **context)


@require_form_methods
def delete_document_import(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str, pk: int
) -> HttpResponse:
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    return handle_deletion(
        request, get_object_or_404(collection.batches, pk=pk), collection.campaign, collection
    )


@require_safe
def list_documents(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str
) -> HttpResponse:
    """Show a page of documents, or those that match the `id` query parameter."""
    collection = get_organized_collection_or_404(request, campaign_slug, collection_slug)
    context: dict[str, Any] = {"collection": collection}
    if document_id := request.GET.get("id", "").strip():
        matches = find_documents(
            collection.batches.all(), [document_id, collection.id_prefix + document_id]
        )
        context |= {
            "requested_id": document_id,
            "documents": [document for _batch, document in matches],
        }
    else:
        page = paginate_rows(request, DocumentSequence(collection), PAGE_SIZE)
        context |= {"paged": page, "documents": page.object_list}
    return render_page(request, "campaign/documents/documents.html", collection.campaign, **context)


@require_safe
def show_collection_media(
    request: AuthenticatedHttpRequest, campaign_slug: str, collection_slug: str, field: str
) -> HttpResponseBase:
    batches = get_organized_collection_or_404(request, campaign_slug, collection_slug).batches.all()
    return serve_document_media(request, batches, request.GET.get("id", ""), field)
