"""The download response for an export."""

from django.http import FileResponse

from campaign.storage.files import open_file
from runs.models import Export


def download_export(export: Export) -> FileResponse:
    return FileResponse(open_file(export.file), as_attachment=True, filename=f"{export.stem}.zip")
