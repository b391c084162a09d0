"""Responses that serve the images and audio of documents and topics."""

import re

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from campaign.documents.media import MEDIA_BLOCK_BYTES, MediaFile, read_media_bytes
from campaign.documents.reader import find_documents, get_track_batches
from campaign.documents.row_groups import (
    RowGroupReader,
    read_index_rows,
)
from campaign.models import DocumentBatch, DocumentFile, TopicImage, Track
from campaign.storage.files import open_file
from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS


def set_private_cache_control(response: HttpResponseBase) -> None:
    """Allow the browser to cache `response` for ten minutes, and forbid shared caches."""
    response["Cache-Control"] = "private, max-age=600"


RANGE_HEADER_PATTERN = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))")


def serve_media(request: HttpRequest, batch: DocumentBatch, path: str) -> HttpResponseBase:
    """Serve the media file `path` of `batch`, or the single byte range in the Range header."""
    if not batch.media_index or not (
        rows := read_index_rows(batch.media_index, "path", [path]).rows()
    ):
        raise Http404
    file = MediaFile(*rows[0])
    headers = {"Accept-Ranges": "bytes"}
    requested_range = _parse_range_header(request, file.length)
    if requested_range is not None and not requested_range:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{file.length}"})
    if requested_range:
        headers["Content-Range"] = f"bytes {requested_range[0]}-{requested_range[-1]}/{file.length}"
    byte_range = requested_range or range(file.length)
    headers["Content-Length"] = str(len(byte_range))
    reader = RowGroupReader(batch, DocumentFile.Kind.MEDIA)
    content = read_media_bytes(reader, file.start + byte_range.start, len(byte_range))
    response_class = StreamingHttpResponse if len(byte_range) > MEDIA_BLOCK_BYTES else HttpResponse
    response = response_class(
        content, file.content_type, 206 if requested_range else 200, headers=headers
    )
    set_private_cache_control(response)
    return response


def _parse_range_header(request: HttpRequest, length: int) -> range | None:
    """Return the requested byte range, which is empty if it is unsatisfiable.

    Return None to serve the entire file, which RFC 9110 allows for any unsupported Range header.
    """
    match = RANGE_HEADER_PATTERN.fullmatch(request.headers.get("Range", ""))
    if match is None or "If-Range" in request.headers:
        return None
    first_byte, last_byte, suffix_length = match.groups()
    if suffix_length:
        return range(max(length - int(suffix_length), 0), length)
    return range(int(first_byte), min(int(last_byte) + 1, length) if last_byte else length)


def serve_track_media(
    request: HttpRequest, track: Track, document_id: str, field: str
) -> HttpResponseBase:
    """Serve a document's `field` ("image" or "audio"). The caller must check permissions."""
    return serve_document_media(request, get_track_batches(track), document_id, field)


def serve_document_media(
    request: HttpRequest, batches: QuerySet[DocumentBatch], document_id: str, field: str
) -> HttpResponseBase:
    for batch, document in find_documents(batches, [document_id]):
        if field in ACCEPTED_MEDIA_FORMATS and field in document.fields:
            return serve_media(request, batch, document.fields[field])
    raise Http404


def serve_topic_image(image: TopicImage) -> HttpResponse:
    """Serve `image`. The caller must check that the user may read its topic."""
    with open_file(image.file) as file:
        response = HttpResponse(file.read(), image.content_type)
    set_private_cache_control(response)
    return response
