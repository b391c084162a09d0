"""API endpoints for the campaign and site audit logs."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import generics, serializers

from campaign.api.base import BaseAPIView
from campaign.audit.filters import AuditEventFilter
from campaign.audit.formatting import format_event_details, format_event_sentence
from campaign.models import AuditEvent, Campaign


class EventValueSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    old = serializers.CharField(allow_null=True)
    new = serializers.CharField()


class EventSerializer(serializers.ModelSerializer):
    actor = serializers.EmailField(source="actor.email", allow_null=True)
    sentence = serializers.SerializerMethodField()
    values = serializers.SerializerMethodField(help_text="The details as the page shows them.")

    class Meta:
        model = AuditEvent
        fields = ["id", "at", "actor", "action", "subject", "details", "sentence", "values"]

    def get_sentence(self, event: AuditEvent) -> str:
        return format_event_sentence(event)

    @extend_schema_field(EventValueSerializer(many=True))
    def get_values(self, event: AuditEvent) -> list[dict[str, Any]]:
        return [
            asdict(detail) for detail in format_event_details(event, self.context["view"].zone_name)
        ]


class AuditEventListView(BaseAPIView, generics.ListAPIView):
    """List audit events, newest first. Organizers only. Judgments are excluded by default."""

    queryset = AuditEvent.objects.none()
    serializer_class = EventSerializer
    filterset_class = AuditEventFilter
    zone_name = "UTC"

    def get_queryset(self) -> QuerySet[AuditEvent]:
        campaign = self.get_url_object_or_404(Campaign.objects.organized_by(self.user), "campaign")
        self.zone_name = campaign.time_zone
        return campaign.events.select_related("actor")


@extend_schema_view(get=extend_schema(operation_id="site_audit_log_list"))
class SiteAuditEventListView(AuditEventListView):
    """List the events of accounts, tokens and deleted campaigns. Site administrators only."""

    def get_queryset(self) -> QuerySet[AuditEvent]:
        if not self.user.is_admin:
            raise Http404
        return AuditEvent.objects.filter(campaign=None).select_related("actor")
