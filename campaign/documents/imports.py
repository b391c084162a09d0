"""Import of documents from uploads, or from a file or directory on the server."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.documents.batches import (
    build_batch,
    enqueue_document_import,
    is_batch_imported,
    store_batch,
)
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.jobs.handlers import JobHandler
from campaign.models import Collection, DocumentBatch, DocumentUpload, Job, User
from campaign.storage.files import compute_sha256, open_file, save_file
from cranfield.diagnostics import Report
from cranfield.formats.encodings import Decoder
from cranfield.formats.files import Upload, get_source_name, open_source
lazy from campaign.documents.references import MediaResolver
lazy from cranfield.formats.documents import Document, iterate_members, read_documents_or_ids

# The directory name that messages use for an upload of several files.
MULTI_FILE_UPLOAD_NAME = "upload"
PREVIEW_DOCUMENT_COUNT = 5


def import_documents(
    collection: Collection,
    source: Path | File | Sequence[File],
    *,
    encoding: str | None = None,
    replace: bool = False,
    remove_missing: bool = False,
    actor: User | None,
    handler: JobHandler | None = None,
    **handler_arguments: Any,
) -> Job | None:
    """Enqueue the import of `source`, or return None if `collection` already has this content.

    A Path is read without being copied, and may reference media files in its directory.
    `handler` replaces `run_file_import`, and takes its arguments and `handler_arguments`.
    With `replace`, a job whose ids are already stored only compares: see `confirm_replacement`.
    `remove_missing` implies `replace`, and deletes the replaced imports' other documents too.
    """
    handler = handler or run_file_import
    job_options = {"encoding": encoding or None, "actor": actor, **handler_arguments}
    if replace or remove_missing:
        job_options |= {"replace": True, "remove_missing": remove_missing}
    if isinstance(source, Path):
        Decoder(Report(source.name), None, encoding)  # validates `encoding` before enqueueing
        sha256, path = compute_path_sha256(source), source.absolute()
        batch = DocumentBatch(collection=collection, name=path.name, sha256=sha256)
        if is_batch_imported(batch):
            return None
        return enqueue_document_import(handler, batch, path=str(path), **job_options)
    uploads = [source] if isinstance(source, File) else sorted(source, key=_get_upload_name)
    name = ", ".join(map(_get_upload_name, uploads))
    Decoder(Report(name), None, encoding)
    with _bundle_uploads(uploads) as content:
        batch = DocumentBatch(collection=collection, name=name, sha256=compute_sha256(content))
        if is_batch_imported(batch):
            return None
        stored_name = save_file("uploads", content)
    with transaction.atomic():
        upload = collection.uploads.create(file=stored_name)
        display_path = name if len(uploads) == 1 else MULTI_FILE_UPLOAD_NAME
        return enqueue_document_import(
            handler, batch, path=display_path, upload=upload.pk, **job_options
        )


def preview_documents(
    collection: Collection, uploads: Sequence[File], encoding: str | None = None
) -> tuple[list[Document], Report]:
    """Return the first PREVIEW_DOCUMENT_COUNT documents and a report, without storing them."""
    uploads = sorted(uploads, key=_get_upload_name)
    report = Report(_get_upload_name(uploads[0]) if len(uploads) == 1 else MULTI_FILE_UPLOAD_NAME)
    with _bundle_uploads(uploads) as content:
        document_iterator = _read_source_documents(
            collection, Upload(report.file, content), encoding or None, report
        )
        documents = list(islice(document_iterator, PREVIEW_DOCUMENT_COUNT))
    for document in documents:
        document.id = collection.id_prefix + document.id
    return documents, report


def _read_source_documents(
    collection: Collection, source: Path | Upload, encoding: str | None, report: Report
) -> Iterator[Document]:
    return read_documents_or_ids(
        source,
        language=collection.language,
        encoding=encoding,
        limits=settings.LIMITS,
        report=report,
    )


def delete_refused_upload(job: Job) -> None:
    """Delete the upload of a refused `job`. A failed job keeps its upload for a retry."""
    if job.state == Job.State.REFUSED:
        DocumentUpload.objects.filter(pk=job.arguments.get("upload")).delete()


@register_job_handler("import-documents", Queue.BULK, on_failure=delete_refused_upload)
def run_file_import(
    context: JobContext,
    path: str,
    encoding: str | None,
    upload: int | None = None,
    replace: bool = False,
    remove_missing: bool = False,
    confirmed_token: str = "",
    **batch_fields: Any,
) -> CommitCallback:
    batch = build_batch(**batch_fields)
    if confirmed_token and upload is None and compute_path_sha256(Path(path)) != batch.sha256:
        raise ValidationError(_("%s changed after it was compared. Import it again.") % path)
    with open_import_source(path, upload) as source:
        report = Report(get_source_name(source))
        documents = _read_source_documents(batch.collection, source, encoding, report)
        commit_batch = store_batch(
            context,
            batch,
            documents,
            report,
            MediaResolver(source),
            replace=replace,
            remove_missing=remove_missing,
            confirmed_token=confirmed_token,
        )

    def commit() -> dict[str, Any] | None:
        result = commit_batch()
        if upload and not (result or {}).get("is_pending"):
            batch.collection.uploads.filter(pk=upload).delete()
        return result

    return commit


@contextmanager
def open_import_source(path: str, upload: int | None) -> Iterator[Path | Upload]:
    if upload is None:
        yield Path(path)
    else:
        with open_file(DocumentUpload.objects.get(pk=upload).file) as stream:
            yield Upload(path, stream)


def _get_upload_name(upload: File) -> str:
    return Path(upload.name or MULTI_FILE_UPLOAD_NAME).name


@contextmanager
def _bundle_uploads(uploads: list[File]) -> Iterator[IO[bytes] | File]:
    """Yield the only upload, or a zip archive of `uploads` so that media paths resolve in it."""
    if len(uploads) == 1:
        yield uploads[0]
        return
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for upload_number, upload in enumerate(uploads, 1):
                name = _get_upload_name(upload)
                entry = zipfile.ZipInfo(
                    f"{upload_number}/{name}" if name in archive.NameToInfo else name
                )
                upload.seek(0)
                with archive.open(entry, "w", force_zip64=True) as member:
                    shutil.copyfileobj(upload, member)
        yield file


def compute_path_sha256(path: Path) -> str:
    if not path.is_dir():
        with open_source(path) as stream:
            return compute_sha256(stream)
    digest = hashlib.sha256()
    for member, stream in iterate_members(path):
        file_digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
        digest.update(member.encode(errors="replace") + file_digest.digest())
    return digest.hexdigest()
