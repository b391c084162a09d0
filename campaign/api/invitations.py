"""Invitations and rosters."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, permissions, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.accounts.users import issue_token
from campaign.api.accounts import RateLimitedView, build_password_field
from campaign.api.base import set_attributes
from campaign.api.files import FileResponseView
from campaign.api.parsers import MultiPartParser
from campaign.api.teams import (
    CampaignScopedView,
    PositionSerializer,
    RoleFieldsFilter,
    RoleSerializer,
)
from campaign.http.authentication import authenticate_or_build_account
from campaign.http.links import build_display_url
from campaign.http.responses import build_download_response
from campaign.models import Campaign, Invitation, MailDelivery, Team
from campaign.teams import invitations
from campaign.teams.membership import Kind
from campaign.teams.roster_import import import_roster


class MailDeliverySerializer(serializers.ModelSerializer):
    next_attempt_at = serializers.DateTimeField(read_only=True, allow_null=True)
    error = serializers.SerializerMethodField(help_text="The last failure. Organizers only.")

    class Meta:
        model = MailDelivery
        fields = ["state", "attempts", "next_attempt_at", "error"]

    def get_error(self, delivery: MailDelivery) -> str | None:
        if not (delivery.error and delivery.campaign):
            return None
        is_organizer = delivery.campaign.is_organized_by(self.context["request"].user)
        return delivery.error if is_organizer else None


class InvitationSerializer(PositionSerializer):
    delivery = MailDeliverySerializer(
        read_only=True, allow_null=True, help_text="Of the current link. Null if it was not mailed."
    )

    class Meta:
        model = Invitation
        fields = ["id", "email", "name", "kind", "team", "track", "languages", "expires_at"]
        fields += ["delivery"]
        read_only_fields = ["expires_at"]


class NewInvitationSerializer(InvitationSerializer):
    link = serializers.URLField(read_only=True, help_text="Shown only this once.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "link"]


class InvitationFilter(RoleFieldsFilter):
    email = filters.CharFilter("email", "iexact")
    undelivered = filters.BooleanFilter(
        method="filter_undelivered", help_text="Whether the last attempt to mail it failed."
    )

    def filter_undelivered(self, queryset: Any, name: str, value: bool) -> QuerySet[Invitation]:
        undelivered = queryset.filter_undelivered()
        return undelivered if value else queryset.exclude(pk__in=undelivered)


class InvitationViewSet(
    CampaignScopedView, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet
):
    """Pending invitations. Organizers invite to any role, and members to their own team."""

    queryset = Invitation.objects.none()
    serializer_class = InvitationSerializer
    filterset_class = InvitationFilter

    def get_inviting_campaign(self) -> Campaign:
        campaign = self.get_visible_campaign()
        is_member = Team.objects.joined_by(self.user).filter(campaign=campaign).exists()
        return campaign if is_member else self.get_organized_campaign()

    def get_queryset(self) -> QuerySet[Invitation]:
        pending_invitations = self.get_inviting_campaign().invitations.pending()
        return pending_invitations.managed_by(self.user).select_related(
            "track", "delivery__campaign"
        )

    def serialize_with_link(self, invitation: Invitation, path: str) -> dict[str, Any]:
        return {
            **self.get_serializer(invitation).data,
            "link": build_display_url(path, self.request),
        }

    @extend_schema(responses={201: NewInvitationSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        campaign = self.get_inviting_campaign()
        invitation = set_attributes(
            Invitation(campaign=campaign), self.get_validated_data(InvitationSerializer)
        )
        if invitation.kind != Kind.MEMBER and not campaign.is_organized_by(self.user):
            self.permission_denied(request, _("Only an organizer invites to that role."))
        path = invitations.create_invitation(invitation, actor=self.user)
        return Response(self.serialize_with_link(invitation, path), status.HTTP_201_CREATED)

    @extend_schema(request=None, responses=NewInvitationSerializer)
    @action(["post"], detail=True)
    def renew(self, request: Request, **kwargs: Any) -> Response:
        """Create and mail a new link, which invalidates the previous one."""
        invitation = self.get_object()
        return Response(
            self.serialize_with_link(
                invitation, invitations.renew_invitation(invitation, actor=self.user)
            )
        )

    def perform_destroy(self, invitation: Invitation) -> None:
        invitations.revoke_invitation(invitation, actor=self.user)


class RosterSerializer(serializers.Serializer):
    file = serializers.FileField(help_text="CSV or xlsx.")
    encoding = serializers.CharField(default=None, max_length=40)
    renew = serializers.BooleanField(default=False, help_text="New links for those invited before.")


class RosterImportView(CampaignScopedView, FileResponseView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=RosterSerializer, responses={(200, "text/csv"): str})
    def post(self, request: Request, **kwargs: Any) -> HttpResponse:
        """Create teams and invitations atomically. The CSV response has each person's link."""
        campaign = self.get_organized_campaign()
        data = self.get_validated_data(RosterSerializer)
        result = import_roster(campaign, data.pop("file"), **data, actor=self.user)
        file_name = f"{campaign.slug}-invitations.csv"
        content = result.format_csv(lambda path: build_display_url(path, request))
        return build_download_response(content, file_name, "text/csv; charset=utf-8")


class OfferSerializer(serializers.ModelSerializer):
    campaign = serializers.CharField(source="campaign.slug")
    team = serializers.CharField(source="team.name", allow_null=True)
    track = serializers.CharField(source="track.slug", allow_null=True)

    class Meta:
        model = Invitation
        fields = ["campaign", "email", "name", "kind", "team", "track", "expires_at"]


class AcceptingSerializer(serializers.Serializer):
    email = serializers.EmailField(
        required=False, max_length=254, help_text="Default: the invitee's."
    )
    name = serializers.CharField(required=False, max_length=200, help_text="For a new account.")
    password = build_password_field()


class AcceptedSerializer(serializers.Serializer):
    role = RoleSerializer()
    token = serializers.CharField(allow_null=True, help_text="A new API token, if not signed in.")


class InvitationLinkView(RateLimitedView):
    """An invitation, for any holder of its link. `token` is the link's last path segment."""

    permission_classes = [permissions.AllowAny]
    serializer_class = OfferSerializer

    def get_object(self) -> Invitation:
        if invitation := invitations.find_valid_invitation(self.kwargs["token"]):
            return invitation
        raise Http404

    def get(self, request: Request, token: str) -> Response:
        return Response(OfferSerializer(self.get_object()).data)

    @extend_schema(request=AcceptingSerializer, responses={201: AcceptedSerializer})
    def post(self, request: Request, token: str) -> Response:
        """Accept the invitation. Unless signed in, send an existing or new account's password."""
        invitation, secret = self.get_object(), None
        if request.user.is_authenticated:
            role = invitations.accept_invitation(invitation, self.user)
        else:
            data = {"email": invitation.email, "name": invitation.name}
            data |= self.get_validated_data(AcceptingSerializer)
            role = invitations.accept_invitation(
                invitation, authenticate_or_build_account(request, **data)
            )
            _token, secret = issue_token(role.user, "API")
        serializer = AcceptedSerializer({"role": role, "token": secret})
        return Response(serializer.data, status.HTTP_201_CREATED)
