"""An account's connections to OpenID Connect providers. Only a browser can add one."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.accounts.identities import disconnect_identity, list_connections
from campaign.api.base import BaseAPIView


class ConnectionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    provider_name = serializers.CharField()
    issuer = serializers.CharField()
    subject = serializers.CharField(help_text="The provider's id of the person.")
    email = serializers.CharField(help_text="Empty if the provider gave none.")
    is_enabled = serializers.BooleanField(help_text="Whether the site's settings have the issuer.")
    connected_at = serializers.DateTimeField()


class ConnectionListView(BaseAPIView):
    pagination_class = None
    filter_backends = []

    @extend_schema(responses=ConnectionSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the identities that can sign in to your account."""
        return Response(ConnectionSerializer(list_connections(self.user), many=True).data)


class ConnectionView(BaseAPIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Disconnect an identity, unless it is your only way to sign in."""
        disconnect_identity(self.user, pk)
        return Response(status=status.HTTP_204_NO_CONTENT)
