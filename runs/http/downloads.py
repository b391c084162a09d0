"""Download responses for a run: the original upload, and the ranking as plain text."""

from django.http import FileResponse, Http404, HttpResponse

from campaign.common.file_names import sanitize_file_name
from campaign.http.responses import build_download_response
from campaign.models import RequestUser
from campaign.storage.files import open_file
from runs.leaderboards.mapped_runs import load_mapped_ranking
from runs.models import Run
from runs.submissions.receipts import reveals_hidden_topics
from runs.submissions.run_metadata import load_run_metadata
from runs.track_types import get_run_format


def build_original_file_response(run: Run, user: RequestUser) -> FileResponse:
    if run.submission is None or reveals_hidden_topics(run, user):
        raise Http404
    return FileResponse(
        open_file(run.submission.upload),
        as_attachment=True,
        filename=sanitize_file_name(run.submission.file_name),
        content_type="application/octet-stream",
    )


def build_trec_file_response(run: Run, user: RequestUser, release: str = "") -> HttpResponse:
    """Return the ranking as it is scored, by default now, or else in the numbered `release`."""
    if reveals_hidden_topics(run, user):
        raise Http404
    return build_download_response(
        get_run_format(run.task).write(load_mapped_ranking(run, user, release), run.name),
        f"{run.name}.{run.task.track.type.file_suffix}",
    )


def build_metadata_response(run: Run, user: RequestUser) -> HttpResponse:
    if reveals_hidden_topics(run, user) or (content := load_run_metadata(run)) is None:
        raise Http404
    return build_download_response(content, f"{run.name}.ir-metadata.yml")
