"""Exporting to a directory for the command, and to a stored zip file for pages and the API."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Campaign, Job, User
from campaign.storage.files import save_file
from runs.models import Export, Release
lazy from poolhouse.exports.collection import export_test_collection
lazy from poolhouse.exports.static_site import EXPORTED_AUDIENCES, export_static_pages
lazy from poolhouse.exports.writers import ExportFile, write_directory, write_zip


def _require_exportable_content(campaign: Campaign, kind: str) -> None:
    releases = Release.objects.filter(task__campaign=campaign, audience__in=EXPORTED_AUDIENCES)
    if kind == Export.Kind.PAGES and not releases.exists():
        raise ValidationError(
            _("There are no pages to write. Release results to the participants or the public.")
        )


def _generate_export_files(campaign: Campaign, kind: str, **kwargs: Any) -> Iterator[ExportFile]:
    if kind == Export.Kind.PAGES:
        return export_static_pages(campaign, with_names=kwargs["with_names"])
    return export_test_collection(campaign, **kwargs)


def export_to_directory(
    campaign: Campaign,
    output_directory: Path,
    *,
    kind: str = Export.Kind.COLLECTION,
    with_names: bool = False,
    print_message: Callable[[str], None] = lambda line: None,
) -> int:
    """Write the export to `output_directory`, and return the number of files written."""
    _require_exportable_content(campaign, kind)
    file_count = write_directory(
        _generate_export_files(campaign, kind, with_names=with_names, print_message=print_message),
        output_directory,
    )
    record_event(campaign, None, "campaign.exported", campaign, kind=kind, with_names=with_names)
    return file_count


@transaction.atomic
def request_export(campaign: Campaign, *, kind: str, with_names: bool = False, actor: User) -> Job:
    """Enqueue the job that builds a zip file and replaces the previous export of this `kind`."""
    _require_exportable_content(campaign, kind)
    record_event(campaign, actor, "campaign.exported", campaign, kind=kind, with_names=with_names)
    return enqueue_job(
        build_export_archive,
        {"kind": kind, "with_names": with_names},
        scope=campaign,
        title=_("Export %(campaign)s") % {"campaign": campaign},
        actor=actor,
        link=reverse("exports", args=[campaign.slug]),
    )


@register_job_handler("poolhouse.export", Queue.BULK)
def build_export_archive(context: JobContext, kind: str, with_names: bool) -> CommitCallback:
    campaign = Campaign.objects.get(pk=context.job.campaign_id or 0)
    export = Export(campaign=campaign, kind=kind, with_names=with_names)

    def generate_files_with_progress() -> Iterator[ExportFile]:
        for completed_count, export_file in enumerate(
            _generate_export_files(campaign, kind, with_names=with_names)
        ):
            context.report_progress(completed_count)
            yield export_file

    with tempfile.TemporaryFile() as file:
        file_count = write_zip(generate_files_with_progress(), file, export.stem)
        export.size = file.tell()
        export.file = save_file("exports", file, ".zip")

    def commit() -> dict[str, Any]:
        Export.objects.filter(campaign=campaign, kind=kind).delete()
        export.save()
        template = _("The export is ready to download: %(files)d files, %(size)s.")
        summary = template % {"files": file_count, "size": filesizeformat(export.size)}
        return {"summary": summary, "export": export.pk}

    return commit
