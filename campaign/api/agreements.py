"""API endpoints for the data-use agreement and its acceptances."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, permissions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.files import FileResponseView
from campaign.api.teams import CampaignScopedView
from campaign.http.responses import build_acceptances_response
from campaign.models import Acceptance, Agreement, Campaign
from campaign.teams import agreements


class StandingSerializer(serializers.Serializer):
    text = serializers.CharField(allow_blank=True, max_length=agreements.MAX_AGREEMENT_LENGTH)
    version = serializers.IntegerField(
        required=False,
        allow_null=True,
        help_text="In a PATCH, the version that you edited. If it is outdated, nothing is saved.",
    )
    accepted_at = serializers.DateTimeField(read_only=True, allow_null=True)
    must_accept = serializers.BooleanField(read_only=True)


class AgreementVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField(help_text="The version that you have read.")


class AgreementWordingSerializer(serializers.ModelSerializer):
    class Meta:
        model = Agreement
        fields = ["version", "text", "created_at"]


class AcceptanceSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="user.name")
    email = serializers.EmailField(source="user.email")
    version = serializers.IntegerField(source="agreement.version")

    class Meta:
        model = Acceptance
        fields = ["user", "name", "email", "version", "at"]


class AgreementStatusView(CampaignScopedView):
    serializer_class = StandingSerializer

    def build_status_response(self, campaign: Campaign) -> Response:
        agreement = agreements.get_current_agreement(campaign)
        acceptance = agreements.get_acceptance(self.user, agreement)
        agreement_status = {
            "text": agreement.text if agreement else "",
            "version": agreement and agreement.version,
            "accepted_at": acceptance and acceptance.at,
            "must_accept": agreements.must_accept_agreement(self.user, campaign),
        }
        return Response(StandingSerializer(agreement_status).data)


class CurrentAgreementView(AgreementStatusView):
    """The current agreement. Organizers create a version by changing `text`, or clear it."""

    permission_classes = [permissions.IsAuthenticatedOrReadOnly]

    def get(self, request: Request, **kwargs: Any) -> Response:
        return self.build_status_response(self.get_visible_campaign())

    def patch(self, request: Request, **kwargs: Any) -> Response:
        campaign = self.get_organized_campaign()
        data = self.get_validated_data(StandingSerializer)
        version = (data["version"] or 0) if "version" in data else None
        agreements.set_agreement(campaign, data["text"], edited_version=version, actor=self.user)
        return self.build_status_response(campaign)


class AcceptAgreementView(AgreementStatusView):
    @extend_schema(request=AgreementVersionSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Accept the agreement, which is required for the campaign's downloads."""
        campaign = self.get_visible_campaign()
        version = self.get_validated_data(AgreementVersionSerializer)["version"]
        agreements.accept_agreement(campaign, version, actor=self.user)
        return self.build_status_response(campaign)


class AgreementVersionListView(CampaignScopedView, generics.ListAPIView):
    """List all versions of the agreement. Organizers only."""

    queryset = Agreement.objects.none()
    serializer_class = AgreementWordingSerializer
    filterset_fields = ["version"]

    def get_queryset(self) -> QuerySet[Agreement]:
        return self.get_organized_campaign().agreements.all()


class AcceptanceFilter(filters.FilterSet):
    version = filters.NumberFilter("agreement__version")
    email = filters.CharFilter("user__email", "iexact")


class AcceptanceListView(CampaignScopedView, generics.ListAPIView):
    """List who accepted which version and when. Organizers only."""

    queryset = Acceptance.objects.none()
    serializer_class = AcceptanceSerializer
    filterset_class = AcceptanceFilter

    def get_queryset(self) -> QuerySet[Acceptance]:
        return agreements.get_acceptances(self.get_organized_campaign())


class AcceptanceExportView(CampaignScopedView, FileResponseView):
    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """Download all acceptances as CSV, each with the accepted text."""
        return build_acceptances_response(self.get_organized_campaign())
