"""The candidate run of a re-ranking task."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from campaign.api.confirmation import ConfirmationSerializer
from campaign.api.files import FileResponseView
from campaign.http.responses import build_download_response
from campaign.models import Task
from campaign.teams.agreements import require_accepted_agreement
from runs.submissions import candidates
from runs.submissions.upload import get_submittable_task


class NewCandidateRun(ConfirmationSerializer):
    file = serializers.FileField(help_text="A run, plain or compressed.")


class CandidateRunSerializer(serializers.Serializer):
    file_name = serializers.CharField()
    sha256 = serializers.CharField()
    line_count = serializers.IntegerField()
    topic_count = serializers.IntegerField()
    warnings = serializers.ListField(child=serializers.CharField())


class CandidateRunView(FileResponseView):
    serializer_class = CandidateRunSerializer

    def get_overseen_task(self) -> Task:
        return self.get_url_object_or_404(Task.objects.overseen_by(self.user), "task")

    @extend_schema(responses={(200, "text/plain"): str})
    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The candidates of the topics that you may download, in TREC's six columns."""
        task = get_submittable_task(self.user, kwargs["campaign"], kwargs["task"])
        require_accepted_agreement(self.user, task.campaign)
        return build_download_response(*candidates.build_candidate_download(task, self.user))

    @extend_schema(request={"multipart/form-data": NewCandidateRun})
    def put(self, request: Request, **kwargs: Any) -> Response:
        """Set the candidate run. Later uploads may list only its documents."""
        task, data = self.get_overseen_task(), self.get_validated_data(NewCandidateRun)
        warnings = candidates.set_candidate_run(
            task, data["file"], is_confirmed=data["confirm"], actor=self.user
        )
        return Response(
            CandidateRunSerializer(task.candidate_details | {"warnings": warnings}).data
        )

    @extend_schema(parameters=[ConfirmationSerializer])
    def delete(self, request: Request, **kwargs: Any) -> Response:
        task, query = self.get_overseen_task(), ConfirmationSerializer(data=request.GET.dict())
        query.is_valid(raise_exception=True)
        is_confirmed = query.validated_data["confirm"]
        candidates.remove_candidate_run(task, is_confirmed=is_confirmed, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
