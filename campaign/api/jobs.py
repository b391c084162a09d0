"""API endpoints that list, cancel and retry jobs, and report queue states."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.base import BaseAPIView
from campaign.jobs.heartbeats import get_queue_states
from campaign.jobs.queue import cancel_job, retry_job
from campaign.models import Campaign, Job


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["id", "title", "handler", "state", "done", "total", "result", "error"]
        fields += ["queue", "attempts", "created_at", "finished_at"]


def build_job_accepted_response(job: Job) -> Response:
    """Return the 202 response for a request that enqueued `job`."""
    return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)


class JobViewSet(BaseAPIView, viewsets.ReadOnlyModelViewSet):
    """Poll a job until its state is done, refused, failed or cancelled."""

    queryset = Job.objects.none()
    serializer_class = JobSerializer
    filterset_fields = ["state", "handler", "queue"]

    def get_queryset(self) -> QuerySet[Job]:
        campaign = self.get_url_object_or_404(Campaign.objects.joined_by(self.user), "campaign")
        return Job.objects.visible_to(self.user).filter(campaign=campaign)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(["post"], detail=True)
    def retry(self, request: Request, **kwargs: Any) -> Response:
        job = self.get_object()
        retry_job(job, actor=self.user)
        return build_job_accepted_response(job)

    @extend_schema(request=None, responses=JobSerializer)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Cancel a queued or running job. It stores no results, and can be retried."""
        job = self.get_object()
        cancel_job(job, actor=self.user)
        return Response(JobSerializer(job).data)


class QueueSerializer(serializers.Serializer):
    name = serializers.CharField()
    workers = serializers.IntegerField(help_text="If 0, the queue's jobs are not run.")
    running = serializers.IntegerField()
    waiting = serializers.IntegerField()
    failed = serializers.IntegerField()
    waiting_since = serializers.DateTimeField(allow_null=True)


class QueueListView(BaseAPIView):
    """List the queues, with their worker counts and the campaign's job counts."""

    pagination_class = None
    filter_backends = []

    @extend_schema(responses=QueueSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        campaign = self.get_url_object_or_404(Campaign.objects.organized_by(self.user), "campaign")
        return Response(QueueSerializer(get_queue_states(campaign.jobs.all()), many=True).data)
