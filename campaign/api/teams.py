"""Teams and roles."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView, set_attributes
from campaign.api.deletion import ConfirmedDestroyView
from campaign.models import Campaign, Role, Team, Track
from campaign.teams.membership import Kind, change_role, end_role, register_team, save_team


class CampaignScopedView(BaseAPIView):
    http_method_names = ["get", "head", "post", "patch", "delete"]

    def get_visible_campaign(self) -> Campaign:
        return self.get_url_object_or_404(Campaign.objects.visible_to(self.user), "campaign")

    def get_organized_campaign(self) -> Campaign:
        return self.get_url_object_or_404(Campaign.objects.organized_by(self.user), "campaign")

    def is_overseer(self, campaign: Campaign) -> bool:
        return Track.objects.overseen_by(self.user).filter(campaign=campaign).exists()


class RegistrationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Team
        fields = ["id", "name", "affiliation"]


class TeamSerializer(RegistrationSerializer):
    class Meta(RegistrationSerializer.Meta):
        fields = [*RegistrationSerializer.Meta.fields, "state"]


class TeamViewSet(ConfirmedDestroyView, CampaignScopedView, viewsets.ModelViewSet):
    """Organizers create, approve and delete teams. A member reads their own, an overseer all."""

    queryset = Team.objects.none()
    serializer_class = TeamSerializer
    filterset_fields = ["state", "name"]

    def get_queryset(self) -> QuerySet[Team]:
        if not self.is_safe_method:
            return self.get_organized_campaign().teams.all()
        campaign = self.get_visible_campaign()
        teams = campaign.teams.all()
        return teams if self.is_overseer(campaign) else teams.managed_by(self.user)

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        team = Team(campaign=self.get_organized_campaign())
        save_team(set_attributes(team, self.get_validated_data(TeamSerializer)), actor=self.user)
        return Response(TeamSerializer(team).data, status.HTTP_201_CREATED)

    def perform_update(self, serializer: Any) -> None:
        save_team(set_attributes(serializer.instance, serializer.validated_data), actor=self.user)

    @extend_schema(request=RegistrationSerializer, responses={201: TeamSerializer})
    @action(["post"], detail=False)
    def register(self, request: Request, **kwargs: Any) -> Response:
        """Register a team with yourself as its first member, where the campaign allows that."""
        team = Team(campaign=self.get_visible_campaign())
        register_team(
            set_attributes(team, self.get_validated_data(RegistrationSerializer)), actor=self.user
        )
        return Response(TeamSerializer(team).data, status.HTTP_201_CREATED)


class ManagedTeamField(serializers.PrimaryKeyRelatedField):
    def get_queryset(self) -> QuerySet[Team]:
        view = self.context["view"]
        return Team.objects.managed_by(view.user).filter(campaign__slug=view.kwargs["campaign"])


class CampaignTrackField(serializers.SlugRelatedField):
    def get_queryset(self) -> QuerySet[Track]:
        return Track.objects.filter(campaign__slug=self.context["view"].kwargs["campaign"])


class PositionSerializer(serializers.ModelSerializer):
    """The fields that roles and invitations share."""

    team = ManagedTeamField(queryset=Team.objects.none(), required=False, allow_null=True)
    track = CampaignTrackField(
        slug_field="slug", queryset=Track.objects.none(), required=False, allow_null=True
    )
    languages = serializers.ListField(
        child=serializers.CharField(max_length=60), required=False, max_length=100
    )


class RoleSerializer(PositionSerializer):
    name = serializers.CharField(source="user.name", read_only=True)
    email = serializers.EmailField(source="user.email", read_only=True)

    class Meta:
        model = Role
        fields = ["id", "user", "name", "email", "kind", "team", "track", "languages", "is_model"]
        read_only_fields = ["user", "kind"]
        validators: list[Any] = []


class RoleFieldsFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(choices=Kind.choices)
    team = filters.NumberFilter("team__pk")
    track = filters.CharFilter("track__slug")


class RoleFilter(RoleFieldsFilter):
    email = filters.CharFilter("user__email", "iexact")


class RoleViewSet(CampaignScopedView, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet):
    """Roles. Accepting an invitation creates one, and organizers change and delete them.

    Members see and remove their team mates, and those who oversee a track see the assessors.
    """

    queryset = Role.objects.none()
    serializer_class = RoleSerializer
    filterset_class = RoleFilter

    def get_queryset(self) -> QuerySet[Role]:
        if self.request.method == "PATCH":
            return self.get_organized_campaign().roles.all()
        campaign = self.get_visible_campaign()
        if not self.is_safe_method:
            return campaign.roles.managed_by(self.user)
        roles = campaign.roles.visible_to(self.user)
        if self.is_overseer(campaign):
            roles |= campaign.roles.filter(kind=Kind.ASSESSOR)
        return roles.select_related("user", "track")

    def perform_update(self, serializer: Any) -> None:
        change_role(set_attributes(serializer.instance, serializer.validated_data), actor=self.user)

    def destroy(self, request: Request, **kwargs: Any) -> Response:
        end_role(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
