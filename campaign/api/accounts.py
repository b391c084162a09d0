"""Accounts, passwords and API tokens."""

from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, permissions, serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.accounts.sign_in_links import Purpose, create_reset_link, find_valid_link
from campaign.accounts.users import (
    build_account,
    change_email,
    change_password,
    create_account,
    create_first_administrator,
    issue_token,
    rename_user,
    reset_password,
    revoke_token,
)
from campaign.api.base import BaseAPIView
from campaign.http.authentication import (
    THROTTLED_ERROR_CODE,
    authenticate_or_build_account,
    authenticate_user,
    confirm_password,
    consume_rate_limit,
    send_reset_link,
)
from campaign.http.links import build_display_url
from campaign.models import ApiToken, Campaign, SignInLink, User


def build_password_field(**kwargs: Any) -> serializers.CharField:
    return serializers.CharField(write_only=True, trim_whitespace=False, **kwargs)


class AccountSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "email", "name", "is_admin"]
        read_only_fields = ["email", "is_admin"]


class AddressSerializer(serializers.Serializer):
    email = serializers.EmailField(max_length=254)


class PasswordSerializer(serializers.Serializer):
    password = build_password_field()


class PasswordChangeSerializer(PasswordSerializer):
    old_password = build_password_field(default="", help_text="Required if the account has one.")


class AddressChangeSerializer(AddressSerializer):
    password = build_password_field(default="", help_text="Required if the account has one.")


class SignUpSerializer(AddressSerializer, PasswordSerializer):
    name = serializers.CharField(max_length=200)


class SignInSerializer(AddressSerializer, PasswordSerializer):
    name = serializers.CharField(max_length=100, default="API", help_text="The new token's name.")


class TokenSerializer(serializers.ModelSerializer):
    created_at = serializers.DateTimeField(source="secret.created", read_only=True)

    class Meta:
        model = ApiToken
        fields = ["id", "name", "created_at"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class LinkSerializer(serializers.Serializer):
    link = serializers.URLField(help_text="Shown only this once.")


def create_token_response(user: User, name: str) -> Response:
    token, secret = issue_token(user, name)
    return Response({**TokenSerializer(token).data, "token": secret}, status.HTTP_201_CREATED)


class RateLimitedView(BaseAPIView):
    def handle_exception(self, error: Exception) -> Response:
        if (
            isinstance(error, ValidationError)
            and getattr(error, "code", "") == THROTTLED_ERROR_CODE
        ):
            error = exceptions.Throttled(detail=error.messages[0])
        return super().handle_exception(error)


class UnauthenticatedView(RateLimitedView):
    """An endpoint that ignores credentials, so that a missing or revoked token is no error."""

    authentication_classes = []
    permission_classes = [permissions.AllowAny]

    def get_link_or_404(self, purpose: Purpose) -> SignInLink:
        if link := find_valid_link(purpose, self.kwargs["token"]):
            return link
        raise Http404


class SignUpView(UnauthenticatedView):
    @extend_schema(request=SignUpSerializer, responses={201: AccountSerializer})
    def post(self, request: Request) -> Response:
        """Create an account."""
        data = self.get_validated_data(SignUpSerializer)
        consume_rate_limit(request, "signup")
        user = create_account(build_account(**data))
        return Response(AccountSerializer(user).data, status.HTTP_201_CREATED)


class SignInView(UnauthenticatedView):
    @extend_schema(request=SignInSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        """Get a token with an e-mail address and a password. Too many attempts get 429."""
        data = self.get_validated_data(SignInSerializer)
        user = authenticate_user(request, data["email"], data["password"])
        return create_token_response(user, data["name"])


class FirstOrganizerView(UnauthenticatedView):
    @extend_schema(request=SignUpSerializer, responses={201: AccountSerializer})
    def post(self, request: Request, token: str) -> Response:
        """Create the first site administrator. `token` is from the link that `serve` printed."""
        link = self.get_link_or_404(Purpose.FIRST_ORGANIZER)
        user = authenticate_or_build_account(request, **self.get_validated_data(SignUpSerializer))
        create_first_administrator(link, user)
        return Response(AccountSerializer(user).data, status.HTTP_201_CREATED)


class PasswordResetRequestView(UnauthenticatedView):
    @extend_schema(request=AddressSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Mail a reset link if an account has this `email`. Requires a mail server."""
        send_reset_link(request, self.get_validated_data(AddressSerializer)["email"])
        return Response(status=status.HTTP_204_NO_CONTENT)


class PasswordResetView(UnauthenticatedView):
    @extend_schema(request=PasswordSerializer, responses={204: None})
    def post(self, request: Request, token: str) -> Response:
        """Set a password with the `token` of a reset link, and revoke the account's API tokens."""
        link = self.get_link_or_404(Purpose.RESET_PASSWORD)
        reset_password(link, self.get_validated_data(PasswordSerializer)["password"])
        return Response(status=status.HTTP_204_NO_CONTENT)


class ResetLinkView(BaseAPIView):
    @extend_schema(request=AddressSerializer, responses={201: LinkSerializer})
    def post(self, request: Request) -> Response:
        """Create a reset link for a user whose roles are all in campaigns that you organize."""
        if not (self.user.is_admin or Campaign.objects.organized_by(self.user).exists()):
            raise Http404
        path = create_reset_link(
            self.get_validated_data(AddressSerializer)["email"], actor=self.user
        )
        return Response({"link": build_display_url(path, request)}, status.HTTP_201_CREATED)


class AccountView(BaseAPIView):
    """Your own account."""

    serializer_class = AccountSerializer

    def get(self, request: Request) -> Response:
        return Response(AccountSerializer(self.user).data)

    def patch(self, request: Request) -> Response:
        rename_user(self.user, self.get_validated_data(AccountSerializer)["name"])
        return self.get(request)


class AccountPasswordView(RateLimitedView):
    @extend_schema(request=PasswordChangeSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Change your password, or set the first one."""
        data = self.get_validated_data(PasswordChangeSerializer)
        confirm_password(request, self.user, data["old_password"])
        change_password(self.user, data["password"])
        if request.auth is None:
            update_session_auth_hash(request, self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class AccountEmailView(RateLimitedView):
    @extend_schema(request=AddressChangeSerializer, responses=AccountSerializer)
    def post(self, request: Request) -> Response:
        """Change your e-mail address."""
        data = self.get_validated_data(AddressChangeSerializer)
        confirm_password(request, self.user, data["password"])
        change_email(self.user, data["email"])
        return Response(AccountSerializer(self.user).data)


class TokenViewSet(
    BaseAPIView, mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet
):
    """Your API tokens. Deleting one revokes it."""

    queryset = ApiToken.objects.none()
    serializer_class = TokenSerializer
    filterset_fields = ["name"]

    def get_queryset(self) -> QuerySet[ApiToken]:
        return ApiToken.objects.held_by(self.user)

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        return create_token_response(self.user, self.get_validated_data(TokenSerializer)["name"])

    def perform_destroy(self, token: ApiToken) -> None:
        revoke_token(token, actor=self.user)
