"""Views that assign and reassign a pool's topics to assessors, automatically or manually."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from assessments.assignments.allocation import Allocation, assign_automatically
from assessments.assignments.manual import (
    create_assignment,
    end_assignment,
    get_assessors,
    get_assignment_warnings,
)
from assessments.models import Pool
from assessments.pools.build import build_split_url
from assessments.pools.items import set_twice_percent
from assessments.progress.assignment_slots import (
    AssignmentSlot,
    compute_workloads,
    filter_assignment_slots,
    get_assignees,
    get_assignment_slots,
)
from assessments.views.base import build_split_context, get_track_and_split_or_404
from assessments.views.pool_forms import build_twice_percent_field
from campaign.models import Track, User
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form, run_action_and_redirect

MAX_TOPICS_IN_MESSAGE = 10


class AssessorsForm(forms.Form):
    among = forms.ModelMultipleChoiceField(
        User.objects.none(),
        label=_("Share the work among"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one assessor.")},
    )

    def __init__(self, assessors: Any, **kwargs: Any) -> None:
        super().__init__(initial={"among": assessors}, **kwargs)
        self.fields["among"].queryset = assessors  # type: ignore[attr-defined]


class SlotFilterForm(forms.Form):
    language = forms.CharField(required=False)
    assessor = forms.IntegerField(required=False)
    needy = forms.BooleanField(required=False)


@require_form_methods
def manage_assignments(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    slots = get_assignment_slots(track, split)
    if request.method == "POST":
        try:
            _update_selected_slots(request, track, slots)
        except ValidationError as error:
            messages.error(request, " ".join([*error.messages, str(_("Nothing was changed."))]))
        return redirect(request.get_full_path())
    filter_form = SlotFilterForm(request.GET)
    filter_form.full_clean()
    return render_page(
        request,
        "assessments/assignments/assignments.html",
        track,
        has_pool=bool(slots),
        needy=len(filter_assignment_slots(slots, needy=True)),
        workloads=compute_workloads(track, slots),
        languages=sorted({slot.language for slot in slots}),
        filters=filter_form.cleaned_data,
        paged=paginate_rows(request, filter_assignment_slots(slots, **filter_form.cleaned_data)),
        twice_percent=Pool.objects.get_twice_percent(track, split),
        organizes=track.campaign.is_organized_by(request.user),
        **build_split_context(track, split),
    )


def _update_selected_slots(
    request: AuthenticatedHttpRequest, track: Track, slots: list[AssignmentSlot]
) -> None:
    slot_names = set(request.POST.getlist("posts"))
    if not (selected_slots := [slot for slot in slots if slot.name in slot_names]):
        raise ValidationError(_("Tick at least one row."))
    if "unassign" in request.POST:
        with transaction.atomic():
            for assignment in (slot.assignment for slot in selected_slots if slot.assignment):
                end_assignment(assignment, actor=request.user)
        messages.success(request, _("The rows have no assessor now. Their judgments are kept."))
        return
    assessor_field = forms.ModelChoiceField(
        get_assessors(track.campaign), error_messages={"required": _("Choose an assessor.")}
    )
    assessor: Any = assessor_field.clean(request.POST.get("assessor"))
    with transaction.atomic():
        assignments = [
            create_assignment(
                slot.topic, slot.language, assessor, seat=slot.seat, actor=request.user
            )
            for slot in selected_slots
        ]
    _add_allocation_messages(
        request, Allocation(assignments, [], get_assignment_warnings(track.campaign, assignments))
    )


def _add_allocation_messages(request: AuthenticatedHttpRequest, allocation: Allocation) -> None:
    if assigned_count := len(allocation.assigned):
        success_message = ngettext("%d assignment made.", "%d assignments made.", assigned_count)
        messages.success(request, success_message % assigned_count)
    elif not allocation.unassigned:
        messages.info(request, _("There was nothing to assign."))
    topics_by_reason = defaultdict(list)
    for slot, reason in allocation.unassigned:
        topics_by_reason[reason].append(str(slot.topic))
    lines = []
    for reason, names in topics_by_reason.items():
        topic_list = ", ".join(names[:MAX_TOPICS_IN_MESSAGE]) + (
            ", …" if len(names) > MAX_TOPICS_IN_MESSAGE else ""
        )
        message_template = ngettext(
            "Topic %s still needs an assessor.", "Topics %s still need an assessor.", len(names)
        )
        lines.append(f"{message_template % topic_list} {reason}")
    if lines:
        hint = _("Invite more assessors, add to their languages, or assign the rest by hand.")
        messages.warning(request, "\n".join([*lines, str(hint)]))
    for warning in allocation.warnings:
        messages.warning(request, warning)


@require_form_methods
def allocate_assignments(
    request: AuthenticatedHttpRequest,
    campaign_slug: str,
    track_slug: str,
    assessor: int | None = None,
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    previous_assessor = None
    title = str(_("Assign automatically"))
    intro = _(
        "Each topic and language that needs an assessor goes to whoever reads the language and "
        "has the least left to judge. Existing assignments stay as they are."
    )
    if assessor is not None:
        previous_assessor = get_object_or_404(get_assignees(track), pk=assessor)
        title = _("Reassign the unfinished work of %(assessor)s") % {"assessor": previous_assessor}
        intro = _("Their judgments are kept, and whoever takes over sees only what is left.")

    def run_allocation(form: AssessorsForm) -> str:
        options = {"split": split, "taking_from": previous_assessor, **form.cleaned_data}
        _add_allocation_messages(
            request, assign_automatically(track, **options, actor=request.user)
        )
        return build_split_url("assignments", track, split)

    form = build_form(
        request, AssessorsForm, assessors=get_assessors(track.campaign).exclude(pk=assessor or 0)
    )
    return handle_form(
        request, form, run_allocation, track, title=title, intro=intro, submit=_("Assign")
    )


@require_POST
def update_twice_percent(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)

    def save_percent() -> None:
        percent = build_twice_percent_field().clean(request.POST.get("twice_percent"))
        set_twice_percent(track, percent or 0, split=split, actor=request.user)

    redirect_url = build_split_url("assignments", track, split)
    return run_action_and_redirect(
        request, save_percent, redirect_url, str(_("The share that is judged twice is saved."))
    )
