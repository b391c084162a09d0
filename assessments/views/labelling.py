"""Views that list, configure, start and show labellings by a language model."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from assessments.labelling.permissions import (
    get_permissions,
    list_missing_permissions,
    set_permissions,
)
from assessments.labelling.reports import list_outcome_counts, load_examples
from assessments.labelling.start import get_default_prompt, preview_labelling, start_labelling
from assessments.models import Labelling
from assessments.pools.build import build_split_url
from assessments.track_types import allows_model_labels
from assessments.views.base import build_split_context, get_track_and_split_or_404
from assessments.views.labelling_forms import LabellingForm, PermissionsForm
from campaign.jobs.heartbeats import has_no_worker
from campaign.models import Track
from campaign.teams.agreements import must_accept_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form

FORM_TEMPLATE = "assessments/labelling/form.html"


def get_labellable_track_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> tuple[Track, str]:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if not allows_model_labels(track):
        raise Http404
    return track, split


@require_safe
def list_labellings(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_labellable_track_or_404(request, campaign_slug, track_slug)
    labellings = Labelling.objects.filter(track=track, split=split).select_related("job")
    return render_page(
        request,
        "assessments/labelling/list.html",
        track,
        paged=paginate_rows(request, labellings.defer("examples", "instructions", "guidelines")),
        permissions=get_permissions(track),
        missing_permissions=list_missing_permissions(track, split),
        is_organizer=track.campaign.is_organized_by(request.user),
        **build_split_context(track, split),
    )


@require_form_methods
def edit_permissions(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_labellable_track_or_404(request, campaign_slug, track_slug)
    if not track.campaign.is_organized_by(request.user):
        raise Http404
    permissions = get_permissions(track)

    def save_permissions(form: PermissionsForm) -> str:
        set_permissions(track, **form.cleaned_data, actor=request.user)
        return build_split_url("labellings", track, split)

    return handle_form(
        request,
        build_form(request, PermissionsForm, permissions=permissions),
        save_permissions,
        track,
        title=_("What may be sent to the model"),
        intro=permissions.host
        and _(
            "Labelling sends this track's pooled documents, topics and guidelines to %s. Check "
            "that the collections' licences allow that. Withdrawing a permission stops a running "
            "labelling."
        )
        % permissions.host,
        submit=_("Save"),
        success_message=_("The permissions are saved."),
    )


@require_form_methods
def create_labelling(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    """Show the form. The whole pool is labelled only after an estimate for the same options."""
    track, split = get_labellable_track_or_404(request, campaign_slug, track_slug)
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    context = build_split_context(track, split)

    def submit_form(form: LabellingForm) -> HttpResponse | Labelling:
        options = form.get_options()
        options["split"] = split
        if "trial" in request.POST:
            trial_size = form.cleaned_data["trial_size"]
            return start_labelling(track, trial_size=trial_size, actor=request.user, **options)
        if request.POST.get("start") == form.compute_digest():
            return start_labelling(track, actor=request.user, **options)
        preview = preview_labelling(track, **options)
        return render_page(request, FORM_TEMPLATE, track, form=form, preview=preview, **context)

    form = build_form(request, LabellingForm, initial=get_initial_options(request, track))
    return handle_form(request, form, submit_form, track, template=FORM_TEMPLATE, **context)


def get_initial_options(request: AuthenticatedHttpRequest, track: Track) -> dict:
    """Return the options of the labelling that the query's `from` names, or the defaults."""
    pk = request.GET.get("from", "")
    if not (pk.isdecimal() and len(pk) < 19):
        return {"prompt": get_default_prompt(track)}
    labelling = get_object_or_404(Labelling, track=track, pk=pk)
    options = dict(labelling.settings)
    if labelling.name != options["model"]:
        options["name"] = labelling.name
    if labelling.trial_size:
        options["trial_size"] = labelling.trial_size
    return options


@require_safe
def show_labelling(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    track, _split = get_labellable_track_or_404(request, campaign_slug, track_slug)
    labelling = get_object_or_404(
        Labelling.objects.select_related("job", "source"), track=track, pk=pk
    )
    if must_accept_agreement(request.user, track.campaign):
        return redirect_to_agreement(track.campaign, request.get_full_path())
    job = labelling.job
    return render_page(
        request,
        "assessments/labelling/detail.html",
        track,
        labelling=labelling,
        job=job,
        is_stalled=not job.is_finished and has_no_worker(job.queue),
        outcome_counts=list_outcome_counts(labelling),
        examples=load_examples(labelling),
    )
