"""The `ir-metadata.yml` of an uploaded zip: filling the run's details from it, and serving it."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.validators import URLValidator

from campaign.storage.files import open_file
from cranfield.diagnostics import InputError, Report
from cranfield.formats.files import Upload, detect_archive_format, peek_head
from runs.models import Run, Submission
lazy from cranfield.formats import ir_metadata

SSH_REPOSITORY_PATTERN = re.compile(r"^git@([^:/]+):")


def _is_zip(upload: Upload) -> bool:
    """Test the signature here, so that other uploads do not import the YAML parser."""
    upload.stream.seek(0)
    return detect_archive_format(peek_head(upload.stream)) == "zip"


def fill_details(submission: Submission, file: File) -> None:
    """Set each detail that is empty, or inherited from a replaced run, from the metadata in `file`.

    A file that cannot be read changes nothing: the validation job reports it.
    """
    upload = Upload(submission.file_name, file)
    try:
        metadata = ir_metadata.read_ir_metadata(upload) if _is_zip(upload) else None
    except InputError:
        return
    if metadata is None:
        return
    max_length = Submission._meta.get_field("description").max_length
    values = {
        "description": metadata.description[:max_length],
        "code_url": _parse_repository_url(metadata.repository),
    }
    inherited_details = submission.replaces.get_details() if submission.replaces else {}
    for name, value in values.items():
        if value and getattr(submission, name) in ("", inherited_details.get(name)):
            setattr(submission, name, value)
    # The form's default is "automatic", so a run is manual if either the form or the file says so.
    if metadata.is_automatic is False:
        submission.construction = Run.Construction.MANUAL


def _parse_repository_url(repository: str) -> str:
    """Return `repository` as a web URL without credentials, or an empty string if it is not one."""
    url = SSH_REPOSITORY_PATTERN.sub(r"https://\1/", repository)
    url = url if "://" in url else f"https://{url}"
    try:
        URLValidator(["http", "https"])(url)
    except ValidationError:
        return ""
    parts = urlsplit(url)
    url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return url if len(url) <= (Submission._meta.get_field("code_url").max_length or 0) else ""


def check_metadata(submission: Submission, report: Report) -> str:
    """Add the problems of the upload's metadata to `report`, and return its tag."""
    with open_file(submission.upload) as stream:
        upload = Upload(submission.file_name, stream)
        try:
            metadata = ir_metadata.read_ir_metadata(upload) if _is_zip(upload) else None
        except InputError as error:
            # A fault of the archive itself is in the run's report already.
            if not report.errors:
                _copy_problems(error.report, report)
            return ""
    if metadata is None:
        return ""
    _copy_problems(metadata.report, report)
    return metadata.tag


def _copy_problems(source: Report, target: Report) -> None:
    """Copy each problem with its file and line in the reason, as `target` is the run's report."""
    path = source.file.removeprefix(f"{target.file}/")
    for problem in source.problems:
        add_problem = target.error if problem.severity == "error" else target.warn
        for example in problem.examples:
            location = f"{path}:{example.line}" if example.line else path
            add_problem(
                f"metadata: {problem.kind}", f"{location}: {example.reason}", problem.remedy
            )


def load_run_metadata(run: Run) -> bytes | None:
    """Return the metadata file as it was uploaded with `run`, or None."""
    if not (run.submission and run.submission.upload):
        return None
    with open_file(run.submission.upload) as stream:
        upload = Upload(run.submission.file_name, stream)
        metadata_file = ir_metadata.read_ir_metadata_content(upload) if _is_zip(upload) else None
    return metadata_file[1] if metadata_file else None
