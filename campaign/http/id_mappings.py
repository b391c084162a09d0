"""The download of an id mapping's table."""

import re

from django.http import Http404, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from campaign.documents.id_mappings import iter_id_table_lines
from campaign.models import Track


def stream_id_table(track: Track, version_number: str) -> StreamingHttpResponse:
    """Return the table of `track`, or of its qrels version with a non-empty `version_number`."""
    file_name, stem = str(track.id_mapping_file), f"{track.slug}-classes"
    if version_number:
        if not re.fullmatch("[0-9]{1,9}", version_number):
            raise Http404
        version = get_object_or_404(track.qrels_versions, number=version_number)
        file_name, stem = str(version.id_mapping_file), f"{stem}-v{version.number}"
    if not file_name:
        raise Http404
    return StreamingHttpResponse(
        iter_id_table_lines(file_name),
        "text/tab-separated-values; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{stem}.tsv")},
    )
