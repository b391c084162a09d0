"""Endpoints that save and list the caller's judgments."""

from typing import Any
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.http import Http404
from django.middleware.csrf import get_token
from django.utils.translation import gettext as _
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import exceptions, mixins, serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.assignments.queries import (
    OWN_JUDGMENT_FIELDS,
    compute_outbox_owner,
    get_own_judgments,
)
from assessments.judgments.save import (
    BatchEntry,
    JudgmentInput,
    SaveResult,
    SaveStatus,
    save_judgment_batch,
)
from assessments.models import Judgment
from campaign.api.base import BaseAPIView
from campaign.api.parsers import DepthLimitedJSONParser
from campaign.common.prepared_queries import prepare_query
from campaign.models import Role
from cranfield.formats.topics.subtopics import MAX_SUBTOPIC_COUNT, SUBTOPIC_NUMBER
from cranfield.qa.answers import build_item_name

MAX_BATCH_SIZE = 200
MAX_ID = 2**63 - 1


def build_subtopics_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.RegexField(rf"^{SUBTOPIC_NUMBER.pattern}$"),
        max_length=MAX_SUBTOPIC_COUNT,
        required=False,
        help_text="The numbers of the topic's subtopics that the document covers.",
    )


class VerdictSerializer(serializers.ModelSerializer):
    subtopics = build_subtopics_field()

    class Meta:
        model = Judgment
        fields = OWN_JUDGMENT_FIELDS


class OwnJudgmentSerializer(VerdictSerializer):
    track = serializers.CharField(source="item.topic.track.slug")
    topic = serializers.CharField(source="item.topic.identifier")
    document = serializers.CharField(source="item.document")
    answer = serializers.CharField(source="item.answer")

    class Meta(VerdictSerializer.Meta):
        fields = ["track", "topic", "document", "answer", *OWN_JUDGMENT_FIELDS, "created_at"]


class SentSerializer(serializers.Serializer):
    assignment = serializers.IntegerField(min_value=1, max_value=MAX_ID)
    document = serializers.CharField(trim_whitespace=False)
    answer = serializers.CharField(
        allow_blank=True, default="", help_text="In question answering, the answer that is judged."
    )
    key = serializers.UUIDField(help_text="A new one for each judgment, the same for each retry.")
    replaces = serializers.UUIDField(
        allow_null=True, default=None, help_text="The key of your judgment of this document so far."
    )
    grade = serializers.IntegerField(allow_null=True, help_text="Null withdraws the grade.")
    labels = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="In classification, the item's labels by name. `grade` is then ignored.",
    )
    subtopics = build_subtopics_field()
    comment = serializers.CharField(allow_blank=True, default="")
    passage = serializers.CharField(allow_blank=True, default="")
    is_flagged = serializers.BooleanField(default=False)
    seconds = serializers.FloatField(min_value=0, default=0)
    topic_revision = serializers.IntegerField(min_value=1, allow_null=True, default=None)
    topic_language = serializers.CharField(
        max_length=20,
        allow_blank=True,
        allow_null=True,
        default=None,
        help_text="Of the topic's text that you judged by. By default, the first of `texts`.",
    )


class BatchSerializer(serializers.Serializer):
    judgments = serializers.ListField(allow_empty=False, max_length=MAX_BATCH_SIZE)
    owner = serializers.CharField(required=False)


class OutcomeSerializer(serializers.Serializer):
    status = serializers.ChoiceField([member.value for member in SaveStatus])
    reason = serializers.CharField()
    current = VerdictSerializer(allow_null=True, help_text="Your judgment of the document now.")
    is_reassigned = serializers.SerializerMethodField()
    topic_revision = serializers.SerializerMethodField()

    def get_is_reassigned(self, outcome: SaveResult) -> bool:
        return bool(outcome.assignment and outcome.assignment.ended_at)

    def get_topic_revision(self, outcome: SaveResult) -> int | None:
        return outcome.assignment.topic.revision if outcome.assignment else None


class OutboxOwnerMismatch(exceptions.APIException):
    status_code = status.HTTP_409_CONFLICT


# Instantiated once, because copying a serializer's fields costs more than validating with them.
INPUT_SERIALIZER, OUTPUT_SERIALIZER = SentSerializer(), OutcomeSerializer()
BATCH_SERIALIZER = BatchSerializer()


def parse_batch(body: Any) -> dict[str, Any]:
    try:
        return BATCH_SERIALIZER.run_validation(body)
    except serializers.ValidationError:
        # `is_valid` reports a null body in the same form as the other endpoints do.
        BatchSerializer(data=body).is_valid(raise_exception=True)
        raise


def parse_batch_entry(raw_entry: Any) -> BatchEntry:
    """Validate one judgment. An invalid one keeps its key, which later entries may replace."""
    try:
        values = INPUT_SERIALIZER.run_validation(raw_entry)
        name = build_item_name(values.pop("document"), values.pop("answer"))
        return BatchEntry(values.pop("assignment"), name, JudgmentInput(**values))
    except serializers.ValidationError as error:
        detail = error.detail
        errors: dict[Any, Any] = detail if isinstance(detail, dict) else {"judgment": detail}

    def get_valid_field(name: str, default: Any) -> Any:
        is_valid = isinstance(raw_entry, dict) and name in raw_entry and name not in errors
        return (
            INPUT_SERIALIZER.fields[name].run_validation(raw_entry[name]) if is_valid else default
        )

    key: UUID = get_valid_field("key", uuid4())
    judgment_input = JudgmentInput(key, None, get_valid_field("replaces", None))
    error_message = " ".join(f"{name}: {reasons[0]}" for name, reasons in errors.items())
    name = build_item_name(get_valid_field("document", ""), get_valid_field("answer", ""))
    return BatchEntry(get_valid_field("assignment", 0), name, judgment_input, error_message)


class JudgmentFilter(filters.FilterSet):
    topic = filters.CharFilter("item__topic__identifier")
    document = filters.CharFilter("item__document")

    class Meta:
        model = Judgment
        fields = ["grade", "is_flagged"]


class OwnJudgmentFilter(JudgmentFilter):
    track = filters.CharFilter("item__topic__track__slug")


@prepare_query
def _select_assessor_roles(user_id: int, campaign_slug: str) -> QuerySet[Role]:
    roles = Role.objects.filter(kind=Role.Kind.ASSESSOR, user=user_id, campaign__slug=campaign_slug)
    return roles.select_related("campaign").only("languages", "campaign__slug").order_by()


class MyJudgmentViewSet(BaseAPIView, mixins.ListModelMixin, viewsets.GenericViewSet):
    """The caller's current judgments, newest first."""

    queryset = Judgment.objects.none()
    serializer_class = OwnJudgmentSerializer
    filterset_class = OwnJudgmentFilter
    # JSONParser would refuse a whole batch for one character, but each judgment has its own result.
    parser_classes = [DepthLimitedJSONParser]

    def get_role(self) -> Role:
        if roles := _select_assessor_roles(self.user.pk, self.kwargs["campaign"]):
            return roles[0]
        raise Http404("No Role matches the given query.")

    def get_queryset(self) -> QuerySet[Judgment]:
        own_judgments = get_own_judgments(self.user).filter(
            item__topic__track__campaign=self.get_role().campaign
        )
        return own_judgments.select_related("item__topic__track").order_by("-pk")

    @extend_schema(
        request=inline_serializer(
            "JudgmentBatch",
            {
                "judgments": SentSerializer(many=True),
                "owner": serializers.CharField(
                    required=False, help_text="From /judging-session/. Another's gets a 409."
                ),
            },
        ),
        responses=inline_serializer("JudgmentOutcomes", {"results": OutcomeSerializer(many=True)}),
    )
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Save up to 200 judgments in order. The response has one result for each."""
        role = self.get_role()
        batch = parse_batch(request.data)
        if batch.get("owner") not in (None, compute_outbox_owner(self.user)):
            raise OutboxOwnerMismatch(
                _("These judgments are another person's, who must sign in first.")
            )
        entries = [parse_batch_entry(raw_entry) for raw_entry in batch["judgments"]]
        outcomes = save_judgment_batch(
            role.campaign, entries, assessor_languages=role.languages, actor=self.user
        )
        return Response(
            {"results": [OUTPUT_SERIALIZER.to_representation(outcome) for outcome in outcomes]}
        )


class SessionSerializer(serializers.Serializer):
    owner = serializers.CharField()
    csrf_token = serializers.CharField()


class JudgingSessionView(BaseAPIView):
    """The signed-in user's outbox id, and the CSRF token, which changes with each sign-in."""

    serializer_class = SessionSerializer

    def get(self, request: Request) -> Response:
        session = {
            "owner": compute_outbox_owner(self.user),
            "csrf_token": get_token(request._request),
        }
        return Response(session, headers={"Cache-Control": "no-store"})
