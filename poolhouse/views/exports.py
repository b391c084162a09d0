"""Exporting a campaign, and downloading the export."""

from django import forms
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form
from campaign.views.roles import get_organized_campaign_or_404
from poolhouse.exports.jobs import request_export
from poolhouse.http.downloads import download_export
from runs.models import Export


class ExportForm(forms.ModelForm):
    class Meta:
        model = Export
        fields = ["kind", "with_names"]
        widgets = {"kind": forms.RadioSelect}
        labels = {"kind": _("What to export")}


@require_form_methods
def manage_exports(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    return handle_form(
        request,
        build_form(request, ExportForm),
        lambda form: request_export(campaign, **form.cleaned_data, actor=request.user),
        campaign,
        template="poolhouse/exports.html",
        title=_("Export"),
        intro=_(
            "The test collection has the topics in every language, each task's qrels, runs and "
            "scores, released or not, and a campaign file that loads them again. Restricted "
            "documents are left out. The static pages work from a directory, with no server."
        ),
        submit=_("Export"),
        exports=Export.objects.filter(campaign=campaign),
    )


@require_safe
def download_export_file(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> FileResponse:
    visible_exports = Export.objects.visible_to(request.user)
    return download_export(get_object_or_404(visible_exports, campaign__slug=campaign_slug, pk=pk))
