"""Every judgment of a track, with its history, for the track's overseers."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from rest_framework import mixins, serializers, viewsets

from assessments.api.my_judgments import JudgmentFilter, OwnJudgmentSerializer
from assessments.judgments.ids import get_judgment_ids
from assessments.judgments.precedence import Precedence
from assessments.models import Judgment
from campaign.api.base import BaseAPIView
from campaign.models import Track


class PrecedenceSerializer(serializers.Serializer):
    is_model = serializers.BooleanField(help_text="A model judges through the assessor's account.")
    is_superseded = serializers.BooleanField(help_text="Another grade in this seat counts.")
    is_outdated = serializers.BooleanField(help_text="Given for an earlier wording or document.")


PRECEDENCE_FIELDS = list(PrecedenceSerializer().fields)


class TrackJudgmentSerializer(PrecedenceSerializer, OwnJudgmentSerializer):
    assessor = serializers.EmailField(source="assessor.email")
    replaces = serializers.UUIDField(source="replaces.key", allow_null=True)

    class Meta(OwnJudgmentSerializer.Meta):
        fields = [*OwnJudgmentSerializer.Meta.fields, "assessor", "seat", "seconds"]
        fields += ["replaces", "is_current", *PRECEDENCE_FIELDS]


class TrackJudgmentFilter(JudgmentFilter):
    assessor = filters.CharFilter("assessor__email", "iexact")

    class Meta(JudgmentFilter.Meta):
        fields = [*JudgmentFilter.Meta.fields, "seat", "is_current"]


class TrackJudgmentViewSet(BaseAPIView, mixins.ListModelMixin, viewsets.GenericViewSet):
    """Oldest first. Those that were replaced are listed too, unless `is_current` is true."""

    queryset = Judgment.objects.none()
    serializer_class = TrackJudgmentSerializer
    filterset_class = TrackJudgmentFilter

    def get_queryset(self) -> QuerySet[Judgment]:
        self.track = self.get_url_object_or_404(Track.objects.overseen_by(self.user), "track")
        return Judgment.objects.filter(item__topic__track=self.track).order_by("pk")

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        """Compute precedence and load related rows for the judgments of this page only."""
        is_filtered = bool(self.request.query_params.keys() - {"page", "page_size"})
        # The database would sort all of the track's judgments for each page.
        ids: Any = (
            queryset.values_list("pk", flat=True) if is_filtered else get_judgment_ids(self.track)
        )
        page_ids = super().paginate_queryset(ids) or []
        judgments = Judgment.objects.filter(pk__in=page_ids).order_by("pk")
        annotated = Precedence.load(self.track.campaign).annotate(judgments)
        return list(annotated.prefetch_related("item__topic__track", "assessor", "replaces"))
