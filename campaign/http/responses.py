"""File download responses."""

from collections.abc import Iterable

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from campaign.audit.log import record_event
from campaign.common.file_names import sanitize_file_name
from campaign.documents.downloads import iter_collection_files, iter_zip_chunks
from campaign.models import Campaign, Collection, User
from campaign.teams import agreements


def build_download_response(
    content: bytes | str, file_name: str, content_type: str = "text/plain; charset=utf-8"
) -> HttpResponse:
    disposition = content_disposition_header(
        as_attachment=True, filename=sanitize_file_name(file_name)
    )
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})


def build_acceptances_response(campaign: Campaign) -> HttpResponse:
    content = agreements.format_acceptances_csv(campaign)
    return build_download_response(
        content, f"{campaign.slug}-acceptances.csv", "text/csv; charset=utf-8"
    )


def stream_collection_zip(collection: Collection, *, actor: User) -> StreamingHttpResponse:
    record_event(collection.campaign, actor, "collection.downloaded", collection)
    batches = list(collection.batches.prefetch_related("files"))
    return stream_zip(iter_collection_files(batches), f"{collection.slug}.zip")


def stream_zip(
    entries: Iterable[tuple[str, Iterable[bytes]]], file_name: str
) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, file_name)}
    return StreamingHttpResponse(iter_zip_chunks(entries), "application/zip", headers=headers)
