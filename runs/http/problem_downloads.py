"""The download of all of a submission's errors and warnings."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from campaign.common.file_names import sanitize_file_name
from campaign.models import RequestUser
from runs.models import Submission
from runs.submissions.problem_list import stream_problems_csv


def build_problems_response(submission: Submission, user: RequestUser) -> StreamingHttpResponse:
    file_name = sanitize_file_name(f"{submission.file_name}-problems.csv")
    return StreamingHttpResponse(
        stream_problems_csv(submission, user),
        "text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, file_name)},
    )
