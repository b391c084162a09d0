"""API endpoints that create a campaign's next edition, and take over from the previous one."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.api.tracks import CampaignSerializer
from campaign.http.links import build_display_url
from campaign.models import Campaign, Role
lazy from poolhouse.editions.next_edition import (
    CarryOverOptions,
    CarryOverResult,
    carry_over,
    create_next_edition,
)


class CarryOverSerializer(serializers.Serializer):
    with_training_data = serializers.BooleanField(
        default=False, help_text="Copy the accepted topics and newest qrels as the training split."
    )
    confirm_unreleased = serializers.BooleanField(
        default=False, help_text="Confirms the unreleased topics and qrels that a 400 lists."
    )
    invite = serializers.ListField(
        child=serializers.ChoiceField(Role.Kind.choices),
        default=list,
        help_text="The roles whose holders are invited again.",
    )


class NextEditionSerializer(CarryOverSerializer):
    slug = serializers.SlugField(max_length=50)
    title = serializers.CharField(max_length=200)


class EditionInvitationSerializer(serializers.Serializer):
    email = serializers.EmailField(source="entry.email")
    kind = serializers.CharField(source="entry.kind")
    status = serializers.CharField()
    link = serializers.SerializerMethodField(help_text="Shown only this once.")

    def get_link(self, outcome: Any) -> str | None:
        return build_display_url(outcome.path, self.context["request"]) if outcome.path else None


class EditionSerializer(CampaignSerializer):
    notes = serializers.ListField(child=serializers.CharField(), read_only=True)
    new_invitations = EditionInvitationSerializer(many=True, read_only=True)

    class Meta(CampaignSerializer.Meta):
        fields = [*CampaignSerializer.Meta.fields, "notes", "new_invitations"]


class EditionView(BaseAPIView):
    def get_organized_campaign(self) -> Campaign:
        return self.get_url_object_or_404(Campaign.objects.organized_by(self.user), "campaign")

    def serialize_result(self, result: CarryOverResult) -> dict[str, Any]:
        outcomes = result.roster.outcomes if result.roster else []
        context = self.get_serializer_context()
        return CampaignSerializer(result.campaign, context=context).data | {
            "notes": result.notes,
            "new_invitations": EditionInvitationSerializer(
                outcomes, many=True, context=context
            ).data,
        }


class NextEditionView(EditionView):
    @extend_schema(request=NextEditionSerializer, responses={201: EditionSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Copy the campaign as a private one, without its topics, runs, judgments or dates."""
        source = self.get_organized_campaign()
        data = self.get_validated_data(NextEditionSerializer)
        names = {"slug": data.pop("slug"), "title": data.pop("title")}
        result = create_next_edition(
            source, **names, options=CarryOverOptions(**data), actor=self.user
        )
        return Response(self.serialize_result(result), status.HTTP_201_CREATED)


class PreviousEditionView(EditionView):
    @extend_schema(request=CarryOverSerializer, responses=EditionSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Take training data or people from the campaign that this one was copied from.

        You must organize both.
        """
        campaign = self.get_organized_campaign()
        options = CarryOverOptions(**self.get_validated_data(CarryOverSerializer))
        return Response(
            self.serialize_result(carry_over(campaign, options=options, actor=self.user))
        )
