"""The DELETE action, which requires the same confirmation as the deletion pages."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.deletion.plans import delete_object
from campaign.models import Campaign


class Confirmation(serializers.Serializer):
    confirm = serializers.IntegerField(
        default=0, help_text="The number of objects to delete, as the 400 response states it."
    )


class ConfirmedDestroyView(BaseAPIView):
    """Adds `destroy` to a viewset."""

    def has_delete_permission(self, instance: Any, campaign: Campaign) -> bool:
        return campaign.is_organized_by(self.user)

    @extend_schema(parameters=[Confirmation], responses={204: None})
    def destroy(self, request: Request, **kwargs: Any) -> Response:
        instance = self.get_object()
        campaign = self.get_url_object_or_404(Campaign.objects.all(), "campaign")
        if not self.has_delete_permission(instance, campaign):
            raise Http404
        serializer = Confirmation(data=request.query_params)
        serializer.is_valid(raise_exception=True)
        delete_object(
            instance, campaign, actor=self.user, confirmed=serializer.validated_data["confirm"]
        )
        return Response(status=status.HTTP_204_NO_CONTENT)
