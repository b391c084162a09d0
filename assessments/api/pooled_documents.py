"""The documents of a pool, for its overseers and for the assessors who have them to judge."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.judgments.item_access import ItemAccess
from assessments.models import PoolItem
from assessments.rendering.documents import (
    MAX_CUSTOM_TERMS_LENGTH,
    build_displays,
    fetch_item_documents,
    render_displays,
)
from campaign.api.base import BaseAPIView
from campaign.common.prepared_queries import prepare_query
from campaign.models import Topic, Track
from campaign.teams.agreements import require_accepted_agreement
from cranfield.qa.answers import split_item_name

MAX_DOCUMENTS = 50


class WantedSerializer(serializers.Serializer):
    topic = serializers.CharField(trim_whitespace=False, help_text="The topic's id.")
    document = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        min_length=1,
        max_length=MAX_DOCUMENTS,
        help_text="Repeat it for each document. Ids that you may not read are left out. "
        "An id, a blank and a pooled answer gives the document with that answer marked.",
    )


class DisplayWantedSerializer(WantedSerializer):
    terms = serializers.CharField(
        allow_blank=True,
        default="",
        max_length=MAX_CUSTOM_TERMS_LENGTH,
        help_text="Words to highlight besides the topic's.",
    )
    start = serializers.IntegerField(
        min_value=0, max_value=2**31, default=0, help_text="The offset in a long text."
    )


class PooledDocumentSerializer(serializers.Serializer):
    id = serializers.CharField()
    language = serializers.CharField()
    text = serializers.CharField()
    fields = serializers.DictField()  # type: ignore[assignment]
    statement = serializers.CharField(
        required=False, help_text="What the text must support, if the item asks that."
    )


class DisplaySerializer(serializers.Serializer):
    id = serializers.CharField()
    html = serializers.CharField()


def _copy_without_answer(item: PoolItem) -> PoolItem:
    return PoolItem(topic_id=item.topic_id, document=item.document, language=item.language)


@prepare_query
def _select_tracks(campaign_slug: str, track_slug: str) -> QuerySet[Track]:
    return Track.objects.filter_by_slugs(campaign_slug, track_slug)


@prepare_query
def _select_topics(track_id: int, identifier: str) -> QuerySet[Topic]:
    return Topic.objects.filter(track=track_id, identifier=identifier)


@prepare_query
def _select_items(topic_id: int, documents: set[str]) -> QuerySet[PoolItem]:
    return PoolItem.objects.filter(topic=topic_id, document__in=documents)


class PooledItemsBaseView(BaseAPIView):
    queryset = PoolItem.objects.none()
    pagination_class = None

    def get_track_access(self) -> tuple[Track, ItemAccess]:
        """Return the URL's track if the caller oversees it or holds an assignment in it."""
        for track in _select_tracks(self.kwargs["campaign"], self.kwargs["track"]):
            if (access := ItemAccess(self.user, track)).can_read_any():
                return track, access
        raise Http404("No Track matches the given query.")

    def get_requested_items(
        self, serializer_class: type[WantedSerializer]
    ) -> tuple[Topic, list[PoolItem], dict[str, Any]]:
        """Return the topic, the requested items that the caller may read, and the parameters."""
        track, access = self.get_track_access()
        require_accepted_agreement(self.user, track.campaign)
        serializer = serializer_class(data=self.request.query_params)
        serializer.is_valid(raise_exception=True)
        params = serializer.validated_data
        if not (topics := _select_topics(track.pk, params["topic"])):
            raise Http404
        [topic] = topics
        topic.track = track
        documents = {split_item_name(name)[0] for name in params["document"]}
        pooled_items = list(filter(access.can_read, _select_items(topic.pk, documents)))
        # A document's id alone gives the document, with no answer marked in it.
        items_by_document = {item.document: _copy_without_answer(item) for item in pooled_items}
        items_by_document |= {item.name: item for item in pooled_items}
        items = [
            items_by_document[document_id]
            for document_id in dict.fromkeys(params["document"])
            if document_id in items_by_document
        ]
        if not items:
            raise Http404
        return topic, items, params


class PooledDocumentsView(PooledItemsBaseView):
    @extend_schema(parameters=[WantedSerializer], responses=PooledDocumentSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Documents as they were imported. Those of which only the id is known are left out."""
        topic, items, _params = self.get_requested_items(WantedSerializer)
        documents, contents = fetch_item_documents(topic, items)
        rows = []
        for item in items:
            if item.document in documents:
                rows.append(row := PooledDocumentSerializer(documents[item.document]).data)
                if content := contents.get(item.name):
                    row["statement"] = content.statement
        return Response(rows)


class PooledDisplaysView(PooledItemsBaseView):
    @extend_schema(parameters=[DisplayWantedSerializer], responses=DisplaySerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Documents as the judging screen shows them: safe HTML with the terms marked."""
        topic, items, params = self.get_requested_items(DisplayWantedSerializer)
        displays = build_displays(topic, items, custom_terms=params["terms"], start=params["start"])
        return Response(render_displays(displays), headers={"Cache-Control": "no-store"})
