"""Views that import, show, download and withdraw a judgment source."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from assessments.judgments.imports import withdraw_source
from assessments.judgments.judge_columns import import_judgment_file
from assessments.models import JudgmentImport
from assessments.pools.build import build_split_url
from assessments.qrels.exports import export_judgment_source
from assessments.views.base import get_track_and_split_or_404
from campaign.http.responses import build_download_response
from campaign.models import Split
from campaign.models.source_kinds import get_source_kind_choices
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import AuthenticatedHttpRequest, render_page, require_form_methods
from campaign.views.forms import build_form, handle_form, run_action_and_redirect


class JudgmentImportForm(forms.Form):
    file = forms.FileField(
        label=_("Qrels file"),
        help_text=_("Lines of topic, 0, document and grade, or a table with those columns."),
    )
    name = forms.CharField(
        label=_("Name of the source"),
        max_length=100,
        help_text=_("A name that is in use replaces that source. Frozen versions do not change."),
    )
    # No default, so that an overlooked field cannot record model labels as human judgments.
    kind = forms.ChoiceField(
        label=_("Judged by"),
        choices=get_source_kind_choices,
        widget=forms.RadioSelect,
        help_text=_("A model's labels stay out of qrels unless you choose them when you freeze."),
    )
    model_judges = forms.CharField(
        label=_("Columns that a model filled"),
        required=False,
        widget=forms.Textarea(attrs={"rows": 2}),
        help_text=_(
            "A file with a column for each judge becomes a source for each, named “source: judge”. "
            "List the judges that are models, one on each line."
        ),
    )

    def clean_model_judges(self) -> list[str]:
        lines = self.cleaned_data["model_judges"].splitlines()
        return [" ".join(line.split()) for line in lines if line.strip()]


def get_source_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> JudgmentImport:
    track, _split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    return get_object_or_404(JudgmentImport, track=track, pk=pk)


@require_form_methods
def import_source(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)

    def save_import(form: JudgmentImportForm) -> str:
        sources, is_new = import_judgment_file(
            track, **form.cleaned_data, split=split, actor=request.user
        )
        if is_new:
            messages.success(
                request, _("The judgments are imported. Freeze a version to use them.")
            )
        else:
            message = _("The source already has these judgments. None is marked for review now.")
            messages.info(request, message)
        if len(sources) > 1:
            return build_split_url("qrels", track, split)
        return reverse("judgment-source", args=[*track.url_args, sources[0].pk])

    return handle_form(
        request,
        build_form(request, JudgmentImportForm),
        save_import,
        track,
        title=_("Import judgments of %s topics") % Split(split).label.lower(),
        intro=track.type.wording.judgment_import_help
        % {"grades": ", ".join(f"{grade} ({label})" for grade, label in track.grade_scale)},
        submit=_("Import"),
    )


@require_safe
def show_source(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    source = get_source_or_404(request, campaign_slug, track_slug, pk)
    context = {"source": source, "labelling": source.labellings.first()}
    return render_page(request, "assessments/qrels/source.html", source.track, **context)


@require_safe
def download_source(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    source = get_source_or_404(request, campaign_slug, track_slug, pk)
    if must_accept_agreement(request.user, source.track.campaign):
        return redirect_to_agreement(
            source.track.campaign, reverse("judgment-source", args=[campaign_slug, track_slug, pk])
        )
    return build_download_response(*export_judgment_source(source))


@require_POST
def withdraw_judgment_source(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    source = get_source_or_404(request, campaign_slug, track_slug, pk)
    redirect_url = build_split_url("qrels", source.track, source.split)
    success_message = _("“%s” is withdrawn.") % source
    return run_action_and_redirect(
        request, lambda: withdraw_source(source, actor=request.user), redirect_url, success_message
    )
