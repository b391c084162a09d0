"""The base class of API views, and shared routing and serializer helpers."""

from datetime import UTC, datetime
from typing import Any, cast

from django.db.models import Model
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import permissions, routers, serializers
from rest_framework.generics import GenericAPIView
from rest_framework.viewsets import ViewSetMixin

from campaign.common.concurrent_edits import begin_edit
from campaign.common.time_zones import validate_year_range
from campaign.common.zoned_times import set_entered_time
from campaign.models import User


def build_viewset_urls(prefix: str, viewset: type[ViewSetMixin], name: str) -> list[Any]:
    """Return URL patterns named `api:NAME-list`, `api:NAME-detail` and `api:NAME-ACTION`."""
    router = routers.SimpleRouter(use_regex_path=False)
    router.register(prefix, viewset, name)
    return router.urls


class BaseAPIView(GenericAPIView):
    """A view whose `get_queryset` starts from a queryset filtered by the user's permissions."""

    lookup_value_converter = "int"

    @property
    def user(self) -> User:
        """The request's user. It is an AnonymousUser only in views that allow anonymous access."""
        return cast(User, self.request.user)

    @property
    def is_safe_method(self) -> bool:
        return self.request.method in permissions.SAFE_METHODS

    def get_url_object_or_404(self, queryset: Any, url_kwarg: str) -> Any:
        """Return the object in `queryset` whose slug is the URL's `url_kwarg`, or raise Http404.

        `url_kwarg` is "campaign", "track", "task" or "collection".
        """
        campaign_slug = self.kwargs["campaign"]
        if url_kwarg == "campaign":
            return get_object_or_404(queryset, slug=campaign_slug)
        return get_object_or_404(queryset.filter_by_slugs(campaign_slug, self.kwargs[url_kwarg]))

    def get_validated_data(
        self, serializer_class: type[serializers.Serializer], **context: Any
    ) -> dict[str, Any]:
        serializer = serializer_class(
            data=self.request.data, context={**self.get_serializer_context(), **context}
        )
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data


def set_attributes(instance: Model, values: dict[str, Any]) -> Any:
    """Call `begin_edit`, set `values` on `instance`, and return it unvalidated and unsaved."""
    begin_edit(instance)
    for name, value in values.items():
        setattr(instance, name, value)
    for name, value in values.items():
        if isinstance(value, datetime):
            set_entered_time(instance, name, values)
    return instance


class AwareDateTimeField(serializers.DateTimeField):
    """An ISO 8601 datetime that requires a UTC offset. A default zone could shift a deadline."""

    def enforce_timezone(self, value: datetime) -> datetime:
        if timezone.is_naive(value):
            raise serializers.ValidationError(_("Add the offset from UTC, such as Z or -12:00."))
        validate_year_range(value)
        # The offset is kept, because it tells the zone that the time was entered in.
        return value

    def to_representation(self, value: Any) -> Any:
        return super().to_representation(value and value.astimezone(UTC))
