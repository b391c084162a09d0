"""Views of the campaign and site audit logs."""

from typing import Any

from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from campaign.audit.filters import COMMAND_ACTOR, AuditEventFilter
from campaign.audit.formatting import format_event_details, format_event_sentence, get_kind_label
from campaign.audit.topic_diffs import get_text_changes
from campaign.models import AuditEvent, Campaign, Role, User
from campaign.views.base import AuthenticatedHttpRequest, paginate_rows, render_page
from campaign.views.roles import get_organized_campaign_or_404

# The changed fields and list items that the log shows for one event. Its own page has them all.
MAX_INLINE_CHANGES = 5
MAX_INLINE_LIST_LENGTH = 20


def _build_event_row(event: AuditEvent, zone_name: str) -> tuple[Any, ...]:
    changes = get_text_changes(event)
    max_list_length = MAX_INLINE_LIST_LENGTH if event.campaign_id else None
    is_abridged = len(changes) > MAX_INLINE_CHANGES or any(
        isinstance(value, list) and len(value) > MAX_INLINE_LIST_LENGTH
        for value in event.details.values()
    )
    details = format_event_details(event, zone_name, max_list_length)
    return event, format_event_sentence(event), details, changes[:MAX_INLINE_CHANGES], is_abridged


def render_audit_log(request: AuthenticatedHttpRequest, campaign: Campaign | None) -> HttpResponse:
    events = AuditEvent.objects.filter(campaign=campaign)
    filtered_events = AuditEventFilter(request.GET, events).qs.select_related("actor")
    page = paginate_rows(request, filtered_events, 50)
    zone_name = campaign.time_zone if campaign else "UTC"
    # Select assessors by role, because scanning all judgment events would be slow.
    actor_filter = Q(pk__in=events.filter_by_kind(None).values("actor"))
    actor_filter |= Q(pk__in=Role.objects.filter(campaign=campaign, kind="assessor").values("user"))
    return render_page(
        request,
        "campaign/audit/audit_log.html",
        campaign,
        campaign=campaign,
        paged=page,
        rows=[_build_event_row(event, zone_name) for event in page],
        kind_labels={kind: get_kind_label(kind) for kind in events.get_actions_by_kind()},
        actors=User.objects.filter(actor_filter).order_by("name"),
        command_actor=COMMAND_ACTOR,
    )


@require_safe
def show_audit_log(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    return render_audit_log(request, get_organized_campaign_or_404(request, campaign_slug))


@require_safe
def show_audit_event(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    campaign = get_organized_campaign_or_404(request, campaign_slug)
    event = get_object_or_404(campaign.events, pk=pk)
    return render_page(
        request,
        "campaign/audit/event.html",
        campaign,
        event=event,
        sentence=format_event_sentence(event),
        details=format_event_details(event, campaign.time_zone),
        paged=paginate_rows(request, get_text_changes(event)),
    )


@require_safe
def show_site_audit_log(request: AuthenticatedHttpRequest) -> HttpResponse:
    """Show the events without a campaign: accounts, tokens and deleted campaigns."""
    if not request.user.is_admin:
        raise Http404
    return render_audit_log(request, None)
