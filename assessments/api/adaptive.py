"""Adaptive judging of a track's pool: its state, its rounds and the organizers' actions."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from assessments.adaptive import plans
from assessments.adaptive.status import compute_completion_cost, get_plan_status
from assessments.api.base import SPLIT_PARAMETER_SCHEMA, TrackSplitView
from assessments.api.pools import PoolQuestion
from assessments.models import AdaptivePlan, AdaptiveRound
from campaign.api.jobs import JobSerializer, build_job_accepted_response


class AdaptiveBudget(serializers.Serializer):
    judgments = serializers.IntegerField(
        required=False, help_text="Over all topics, second opinions included. Or give `hours`."
    )
    hours = serializers.FloatField(required=False, help_text="Follows the measured pace.")


class AdaptiveSettings(serializers.Serializer):
    model_source = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="An imported source of model labels, used as a feature and never as grades.",
    )
    backlog_size = serializers.IntegerField(
        required=False,
        allow_null=True,
        help_text="The unjudged items that each assessor is topped up to. Derived if null.",
    )


class AdaptiveBuild(PoolQuestion, AdaptiveBudget, AdaptiveSettings):
    seconds_each = serializers.FloatField(
        min_value=1, max_value=3600, required=False, help_text="Until a pace is measured."
    )


class AdaptiveStatus(serializers.Serializer):
    split = serializers.CharField(source="plan.split")
    state = serializers.ChoiceField(AdaptivePlan.State.choices, source="plan.state")
    budget = serializers.IntegerField(source="plan.budget", help_text="In judgments.")
    budget_hours = serializers.FloatField(help_text="`budget` at `seconds_each`.")
    seconds_each = serializers.FloatField(source="pace.seconds_each")
    issued = serializers.IntegerField(source="plan.issued_count")
    expected = serializers.IntegerField(
        source="plan.expected_count", help_text="Judgments that later rounds will issue."
    )
    outstanding = serializers.IntegerField(
        source="outstanding_count", help_text="Judgments that are issued and not yet made."
    )
    unassigned = serializers.IntegerField(source="unassigned_count")
    is_finished = serializers.BooleanField()
    rounds = serializers.IntegerField(source="round_count")
    blocked_topics = serializers.ListField(
        child=serializers.CharField(),
        help_text="A model holds them, or they were marked done with a whole batch unjudged.",
    )
    model_source = serializers.CharField(source="plan.model_source")
    is_model_source_missing = serializers.BooleanField()
    backlog_size = serializers.IntegerField(source="plan.backlog_size", allow_null=True)
    failed_job = JobSerializer(allow_null=True, help_text="The last round, if it did not succeed.")


class AdaptiveCompletionCost(serializers.Serializer):
    items = serializers.IntegerField(source="item_count")
    hours = serializers.FloatField()


class AdaptiveRoundSerializer(serializers.ModelSerializer):
    judged = serializers.IntegerField(source="judged_count")
    issued = serializers.IntegerField(source="issued_count")

    class Meta:
        model = AdaptiveRound
        fields = ["number", "judged", "issued", "model_source", "created_at"]


class PlanView(TrackSplitView):
    def build_status_response(self) -> Response:
        status = get_plan_status(plans.get_plan(self.track, self.split))
        return Response(AdaptiveStatus(status, context={"request": self.request}).data)


@SPLIT_PARAMETER_SCHEMA
class AdaptivePlanView(PlanView):
    @extend_schema(responses=AdaptiveStatus)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """The budget and the work that is outstanding. 404 if the pool is not adaptive."""
        return self.build_status_response()

    @extend_schema(request=AdaptiveBuild, responses={202: JobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Start adaptive judging. Once it has started, add candidates, and give no budget."""
        options = self.get_validated_data(AdaptiveBuild)
        return build_job_accepted_response(
            plans.request_adaptive_build(self.track, split=self.split, **options, actor=self.user)
        )

    @extend_schema(request=AdaptiveSettings, responses=AdaptiveStatus)
    def patch(self, request: Request, **kwargs: Any) -> Response:
        """Change the settings, from the next round on."""
        settings = self.get_validated_data(AdaptiveSettings)
        plans.configure_plan(self.track, self.split, **settings, actor=self.user)
        return self.build_status_response()


@SPLIT_PARAMETER_SCHEMA
class AdaptiveBudgetView(PlanView):
    @extend_schema(request=AdaptiveBudget, responses=AdaptiveStatus)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Add judgments or hours to the budget. Stopped judging resumes."""
        amount = self.get_validated_data(AdaptiveBudget)
        plans.add_budget(self.track, self.split, **amount, actor=self.user)
        return self.build_status_response()


@SPLIT_PARAMETER_SCHEMA
class AdaptiveStopView(PlanView):
    @extend_schema(request=None, responses=AdaptiveStatus)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Issue no more work. What is `outstanding` stays with its assessors."""
        plans.stop_plan(self.track, self.split, actor=self.user)
        return self.build_status_response()


@SPLIT_PARAMETER_SCHEMA
class AdaptiveResumeView(PlanView):
    @extend_schema(request=None, responses=AdaptiveStatus)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Issue the rest of the budget after a stop."""
        plans.resume_plan(self.track, self.split, actor=self.user)
        return self.build_status_response()


@SPLIT_PARAMETER_SCHEMA
class AdaptiveCompletionView(TrackSplitView):
    @extend_schema(responses=AdaptiveCompletionCost)
    def get(self, request: Request, **kwargs: Any) -> Response:
        """What completing the pool would hand out. Nothing is changed."""
        cost = compute_completion_cost(plans.get_plan(self.track, self.split))
        return Response(AdaptiveCompletionCost(cost).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Hand out every remaining candidate, whatever the budget. This cannot be undone."""
        job = plans.request_completion(self.track, self.split, actor=self.user)
        return build_job_accepted_response(job)


@SPLIT_PARAMETER_SCHEMA
class AdaptiveRoundListView(TrackSplitView, generics.ListAPIView):
    """The rounds, oldest first. One that issued nothing only updated the estimates."""

    queryset = AdaptiveRound.objects.none()
    serializer_class = AdaptiveRoundSerializer

    def get_queryset(self) -> QuerySet[AdaptiveRound]:
        return AdaptiveRound.objects.filter(plan__track=self.track, plan__split=self.split)
