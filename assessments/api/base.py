"""The base view of endpoints that take an overseen track and a `split` query parameter."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.models import Split, Track


class PoolSplit(serializers.Serializer):
    split = serializers.ChoiceField(Split.choices, default=Split.TEST)


SPLIT_PARAMETER_SCHEMA = extend_schema(parameters=[PoolSplit])


class TrackSplitView(BaseAPIView):
    track: Track
    split: str

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.track = self.get_url_object_or_404(Track.objects.overseen_by(self.user), "track")
        self.split = self.get_query_params(PoolSplit)["split"]

    def get_query_params(self, serializer_class: type[serializers.Serializer]) -> dict[str, Any]:
        query = serializer_class(data=self.request.query_params.dict())
        query.is_valid(raise_exception=True)
        return query.validated_data

    def get_validated_data(
        self, serializer_class: type[serializers.Serializer], **context: Any
    ) -> dict[str, Any]:
        """Also reject unknown keys: a misspelt `depth` would silently get the default."""
        validated_data = super().get_validated_data(serializer_class, track=self.track, **context)
        if (
            unknown_keys := set(self.request.data)
            - set(serializer_class().fields)
            - {"csrfmiddlewaretoken"}
        ):
            remedies = {"split": "Give it in the query string, as ?split=training."}
            raise serializers.ValidationError(
                {
                    key: [remedies.get(key, "There is no such field.")]
                    for key in sorted(unknown_keys)
                }
            )
        return validated_data

    def build_page_response(self, rows: Any) -> Response:
        """Return the requested page of `rows`, a sequence that need not be a queryset."""
        serializer = self.get_serializer(self.paginate_queryset(rows), many=True)
        return self.get_paginated_response(serializer.data)
