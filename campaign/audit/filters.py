"""The audit log's filter set, shared by its page and the API."""

from django.db.models import QuerySet
from django_filters import rest_framework as filters

from campaign.models.audit import AuditEventQuerySet

COMMAND_ACTOR = "command"


class AuditEventFilter(filters.FilterSet):
    kind = filters.CharFilter(
        method="defer_filter", help_text="An action's first word: role, task."
    )
    action = filters.CharFilter(help_text="A whole action: task.changed.")
    actor = filters.CharFilter(
        method="filter_actor",
        help_text=f"An e-mail address, or {COMMAND_ACTOR} for the server's commands.",
    )
    judgments = filters.BooleanFilter(
        method="defer_filter", help_text="Include assessors' judgments."
    )
    since = filters.IsoDateTimeFilter("at", "gte")

    def defer_filter(self, events: QuerySet, name: str, value: object) -> QuerySet:
        """Return `events` unchanged.

        `filter_queryset` applies `kind` and `judgments`, because omitting them also filters.
        """
        return events

    def filter_actor(self, events: QuerySet, name: str, value: str) -> QuerySet:
        if value == COMMAND_ACTOR:
            return events.filter(actor=None)
        return events.filter(actor__email=value.lower())

    def filter_queryset(self, events: AuditEventQuerySet) -> QuerySet:
        params = self.form.cleaned_data
        with_judgments = bool(params.get("judgments") or params.get("action"))
        return super().filter_queryset(events.filter_by_kind(params.get("kind"), with_judgments))
