"""Labelling a pool with a language model."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.labelling.permissions import get_permissions, set_permissions
from assessments.labelling.reports import load_examples
from assessments.labelling.start import MAX_NAME_CHARACTERS, preview_labelling, start_labelling
from assessments.models import Labelling
from campaign.api.jobs import JobSerializer
from campaign.teams.agreements import require_accepted_agreement
from cranfield.labelling.grades import Outcome
from cranfield.labelling.settings import RESPONSE_FORMATS


class NewLabelling(serializers.Serializer):
    model = serializers.CharField(help_text="The model's name at the site's endpoint.")
    name = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_NAME_CHARACTERS,
        help_text="The source to create, or the model source to replace. Default: the model.",
    )
    trial_size = serializers.IntegerField(
        required=False, allow_null=True, help_text="Label this many items, and create no source."
    )
    prompt = serializers.CharField(required=False)
    max_requests = serializers.IntegerField(required=False, allow_null=True)
    max_tokens = serializers.IntegerField(required=False, allow_null=True)
    concurrency = serializers.IntegerField(required=False)
    temperature = serializers.FloatField(required=False, allow_null=True)
    max_reply_tokens = serializers.IntegerField(required=False)
    max_document_characters = serializers.IntegerField(required=False)
    response_format = serializers.ChoiceField(RESPONSE_FORMATS, required=False)
    timeout_seconds = serializers.FloatField(required=False)


class LabellingEstimate(serializers.Serializer):
    items = serializers.IntegerField()
    cached_items = serializers.IntegerField()
    textless_items = serializers.IntegerField()
    shortened_items = serializers.IntegerField()
    requests = serializers.IntegerField(help_text="Without caps, as are the tokens.")
    prompt_tokens = serializers.IntegerField()
    reply_tokens = serializers.IntegerField()


class LabellingPreviewSerializer(serializers.Serializer):
    estimate = LabellingEstimate(source="labelling.estimate")
    is_sampled = serializers.BooleanField(help_text="The estimate is extrapolated from a sample.")
    instructions = serializers.CharField(source="labelling.instructions")
    replaced_source = serializers.IntegerField(source="replaced_source.pk", allow_null=True)


class LabellingExampleSerializer(serializers.Serializer):
    topic = serializers.CharField()
    document = serializers.CharField()
    outcome = serializers.ChoiceField([outcome.value for outcome in Outcome])
    grade = serializers.IntegerField(allow_null=True, help_text="The model's grade.")
    detail = serializers.CharField(help_text="The start of the reply, or the error.")
    human_grade = serializers.IntegerField(allow_null=True, help_text="Only in a trial.")


class LabellingSerializer(serializers.ModelSerializer):
    job = JobSerializer()
    estimate = LabellingEstimate()

    class Meta:
        model = Labelling
        fields = ["id", "name", "split", "trial_size", "job", "source", "settings", "instructions"]
        fields += ["served_models", "estimate", "requests", "prompt_tokens", "reply_tokens"]
        fields += ["outcomes", "shortened_items", "created_at"]


class LabellingDetailSerializer(LabellingSerializer):
    examples = serializers.SerializerMethodField()

    class Meta(LabellingSerializer.Meta):
        fields = [*LabellingSerializer.Meta.fields, "examples"]

    @extend_schema_field(LabellingExampleSerializer(many=True))
    def get_examples(self, labelling: Labelling) -> Any:
        return LabellingExampleSerializer(load_examples(labelling), many=True).data


class LabellingViewSet(TrackSplitView, viewsets.ReadOnlyModelViewSet):
    """Labellings and trials, newest first. Cancel or retry one through its job."""

    queryset = Labelling.objects.none()
    serializer_class = LabellingSerializer
    filterset_fields = ["split", "name"]

    def get_queryset(self) -> QuerySet[Labelling]:
        return Labelling.objects.filter(track=self.track).select_related("job")

    @extend_schema(responses=LabellingDetailSerializer)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Progress, with a trial's labels, or examples of the items that got no grade."""
        labelling = self.get_object()
        require_accepted_agreement(self.user, self.track.campaign)
        return Response(LabellingDetailSerializer(labelling).data)

    @SPLIT_PARAMETER_SCHEMA
    @extend_schema(request=NewLabelling, responses={202: LabellingSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Start a labelling or a trial."""
        options = self.get_validated_data(NewLabelling)
        require_accepted_agreement(self.user, self.track.campaign)
        labelling = start_labelling(self.track, split=self.split, actor=self.user, **options)
        return Response(LabellingSerializer(labelling).data, status.HTTP_202_ACCEPTED)

    @SPLIT_PARAMETER_SCHEMA
    @extend_schema(request=NewLabelling, responses=LabellingPreviewSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request, **kwargs: Any) -> Response:
        """The expected requests and tokens. Nothing is sent or stored."""
        options = self.get_validated_data(NewLabelling)
        preview = preview_labelling(self.track, split=self.split, **options)
        return Response(LabellingPreviewSerializer(preview).data)


class LabellingPermissions(serializers.Serializer):
    collections = serializers.ListField(
        child=serializers.SlugField(), help_text="The restricted collections that may be sent."
    )
    unreleased_topics = serializers.BooleanField()
    host = serializers.CharField(
        read_only=True, allow_null=True, help_text="Who receives them. Null without an endpoint."
    )


class LabellingPermissionsView(TrackSplitView):
    @extend_schema(responses=LabellingPermissions)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """What may be sent to the model."""
        permissions = get_permissions(self.track)
        body = {
            "collections": [collection.slug for collection in permissions.allowed_collections],
            "unreleased_topics": permissions.unreleased_topics,
            "host": permissions.host,
        }
        return Response(LabellingPermissions(body).data)

    @extend_schema(request=LabellingPermissions, responses=LabellingPermissions)
    def put(self, request: Request, **kwargs: Any) -> Response:
        """Replace the permissions. Only an organizer can."""
        if not self.track.campaign.is_organized_by(self.user):
            raise PermissionDenied
        set_permissions(
            self.track, **self.get_validated_data(LabellingPermissions), actor=self.user
        )
        return self.get(request)
