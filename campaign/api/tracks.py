"""Campaigns, tracks and tasks."""

from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _
from django_filters import rest_framework as filters
from rest_framework import mixins, permissions, serializers, viewsets
from rest_framework.request import Request

from campaign.api.base import AwareDateTimeField, set_attributes
from campaign.api.deletion import ConfirmedDestroyView
from campaign.models import Campaign, Collection, Task, Track
from campaign.tracks.updates import save_campaign, save_task, save_track
from cranfield.limits import MAX_STORED_ID_BYTES


class Structure(serializers.ModelSerializer):
    serializer_field_mapping = serializers.ModelSerializer.serializer_field_mapping | {
        models.DateTimeField: AwareDateTimeField
    }


class CampaignSerializer(Structure):
    authors = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Each as “Peters, Carol”. A name without a comma, or in {braces}, is kept whole.",
    )

    class Meta:
        model = Campaign
        fields = ["slug", "title", "summary", "guidelines", "is_public", "registration"]
        fields += ["time_zone", "members_may_assess", "authors", "year", "license", "doi"]


class TrackSerializer(Structure):
    grades = serializers.DictField(child=serializers.CharField(max_length=100), required=False)
    # Guidelines may mention unreleased topics, so only the track's managers can read them.
    guidelines = serializers.CharField(required=False, allow_blank=True)

    class Meta:
        model = Track
        fields = ["slug", "title", "kind", "grades", "pool_depth", "guidelines"]
        fields += ["topics_release_at", "training_release_at"]
        fields += ["topics_release_at_zone", "training_release_at_zone"]

    def to_representation(self, track: Track) -> dict[str, Any]:
        data = super().to_representation(track)
        if track.pk not in self.context["view"].managed_track_ids:
            del data["guidelines"]
        return data


class ManagedTrackField(serializers.SlugRelatedField):
    def get_queryset(self) -> QuerySet[Track]:
        view = self.context["view"]
        return Track.objects.coordinated_by(view.user).filter(
            campaign__slug=view.kwargs["campaign"]
        )


class CampaignCollectionField(serializers.SlugRelatedField):
    def get_queryset(self) -> QuerySet[Collection]:
        return Collection.objects.filter(campaign__slug=self.context["view"].kwargs["campaign"])


def build_string_list_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=MAX_STORED_ID_BYTES), required=False
    )


class TaskSerializer(Structure):
    track = ManagedTrackField(slug_field="slug", queryset=Track.objects.none())
    collections = CampaignCollectionField(
        slug_field="slug", many=True, queryset=Collection.objects.none()
    )
    topic_languages = serializers.ListField(child=serializers.CharField(), allow_empty=False)
    only_topics = build_string_list_field()
    measures = build_string_list_field()
    questions = build_string_list_field()
    type_settings = serializers.DictField(
        child=serializers.IntegerField(allow_null=True),
        required=False,
        help_text="The settings of the track's kind, such as max_words. Omitted ones are kept.",
    )
    language_setting = serializers.CharField(read_only=True)
    withhold_results = serializers.BooleanField(
        write_only=True,
        required=False,
        help_text="Confirms a change that puts other tasks' released results under embargo.",
    )

    class Meta:
        model = Task
        exclude = ["id", "campaign"]

    def validate_track(self, track: Track) -> Track:
        if self.instance and self.instance.track != track:
            raise serializers.ValidationError(_("A task cannot move to another track."))
        return track

    def to_representation(self, task: Task) -> dict[str, Any]:
        data = super().to_representation(task) | {"type_settings": task.get_type_settings()}
        if task.track_id not in self.context["view"].managed_track_ids:
            del data["only_topics"]
        return data


class SlugModelViewSet(
    ConfirmedDestroyView,
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    viewsets.GenericViewSet,
):
    permission_classes = [permissions.IsAuthenticatedOrReadOnly]
    http_method_names = ["get", "head", "post", "patch", "delete"]
    lookup_field = "slug"
    lookup_value_converter = "slug"

    @cached_property
    def managed_track_ids(self) -> set[int]:
        return set(Track.objects.managed_by(self.user).values_list("pk", flat=True))

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        self.perform_create(serializer)


class CampaignViewSet(SlugModelViewSet):
    """Anyone reads public campaigns. A site administrator creates one, and organizers change it."""

    queryset = Campaign.objects.none()
    serializer_class = CampaignSerializer
    lookup_url_kwarg = "campaign"
    filterset_fields = ["is_public", "registration"]

    def get_queryset(self) -> QuerySet[Campaign]:
        campaigns = Campaign.objects
        return (
            campaigns.visible_to(self.user)
            if self.is_safe_method
            else campaigns.organized_by(self.user)
        )

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        if not self.user.is_admin:
            self.permission_denied(request, _("Only a site administrator creates campaigns."))
        return super().create(request)

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        campaign = set_attributes(serializer.instance or Campaign(), serializer.validated_data)
        serializer.instance = save_campaign(campaign, actor=self.user)


class TrackViewSet(SlugModelViewSet):
    """Organizers create and delete tracks. A track's coordinators may change it too.

    A coordinator who is on a team changes only its title.
    """

    queryset = Track.objects.none()
    serializer_class = TrackSerializer
    lookup_url_kwarg = "track"
    filterset_fields = ["kind"]

    def get_queryset(self) -> QuerySet[Track]:
        tracks = self.get_url_object_or_404(
            Campaign.objects.visible_to(self.user), "campaign"
        ).tracks
        return tracks.all() if self.is_safe_method else tracks.coordinated_by(self.user)

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        self.campaign = self.get_url_object_or_404(
            Campaign.objects.organized_by(self.user), "campaign"
        )
        return super().create(request)

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        track = serializer.instance or Track(campaign=self.campaign)
        serializer.instance = save_track(
            set_attributes(track, serializer.validated_data), actor=self.user
        )


class TaskFilter(filters.FilterSet):
    track = filters.CharFilter("track__slug")
    collection = filters.CharFilter("collections__slug")


class TaskViewSet(SlugModelViewSet):
    """Organizers and a track's coordinators create and change its tasks.

    A coordinator who is on a team changes only their titles.
    """

    queryset = Task.objects.none()
    serializer_class = TaskSerializer
    lookup_url_kwarg = "task"
    filterset_class = TaskFilter

    def get_queryset(self) -> QuerySet[Task]:
        tasks = self.get_url_object_or_404(Campaign.objects.visible_to(self.user), "campaign").tasks
        queryset = tasks.all() if self.is_safe_method else tasks.coordinated_by(self.user)
        return queryset.select_related("track").prefetch_related("collections")

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        if not Track.objects.managed_by(self.user).filter(campaign__slug=kwargs["campaign"]):
            raise Http404
        return super().create(request)

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        values = dict(serializer.validated_data)
        task = serializer.instance or values["track"].build_task()
        collections = (
            values.pop("collections") if "collections" in values else task.collections.all()
        )
        values["type_settings"] = task.type_settings | values.get("type_settings", {})
        is_confirmed = values.pop("withhold_results", False)
        serializer.instance = save_task(
            set_attributes(task, values),
            collections,
            withhold_results=is_confirmed,
            actor=self.user,
        )
