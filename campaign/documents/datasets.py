"""Import of documents from an ir_datasets data set."""

import hashlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.documents.batches import (
    build_batch,
    enqueue_document_import,
    is_batch_imported,
    store_batch,
)
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.models import Collection, DocumentBatch, Job, User
from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.ids import validate_id
from cranfield.formats.streams import check_record_size
lazy from cranfield.formats.documents import Document
lazy from cranfield.formats.documents.document import normalize_field_names, pop_language, pop_text
lazy from cranfield.formats.documents.named_tuples import convert_named_tuple


def import_dataset(collection: Collection, name: str, *, actor: User | None) -> Job | None:
    """Enqueue the import of data set `name`, or return None if `collection` already has it.

    Raises ValidationError if ir_datasets is missing, or `name` is unknown or has no documents.
    """
    _load_dataset(name)
    sha256 = hashlib.sha256(f"ir_datasets:{name}".encode()).hexdigest()
    batch = DocumentBatch(collection=collection, name=name, sha256=sha256)
    return (
        None
        if is_batch_imported(batch)
        else enqueue_document_import(run_dataset_import, batch, actor=actor)
    )


@register_job_handler("import-dataset", Queue.BULK)
def run_dataset_import(context: JobContext, **batch_fields: Any) -> CommitCallback:
    batch = build_batch(**batch_fields)
    dataset, report = _load_dataset(batch.name), Report(batch.name)
    context.report_progress(0, dataset.docs_count())
    language = (
        languages.parse_language_label(dataset.docs_lang() or "") or batch.collection.language
    )
    return store_batch(context, batch, _read_dataset_documents(dataset, language, report), report)


def _load_dataset(name: str) -> Any:
    try:
        dataset = import_module("ir_datasets").load(name)
    except ImportError as error:
        message = _(
            "This needs ir_datasets. Install it on the server with "
            "pip install 'poolhouse[datasets]', and start Poolhouse again."
        )
        raise ValidationError({"dataset": message}) from error
    except KeyError as error:
        message = _("ir_datasets has no data set %(name)s. Its catalog is at ir-datasets.com.")
        raise ValidationError({"dataset": message % {"name": name}}) from error
    if not dataset.has_docs():
        message = _("%(name)s has no documents. Name one of its subsets that has.")
        raise ValidationError({"dataset": message % {"name": name}})
    return dataset


def _read_dataset_documents(dataset: Any, language: str, report: Report) -> Iterator[Document]:
    """Yield the documents of `dataset`, with the 1-based record number as the line number."""
    limits = settings.LIMITS
    for record_number, record in enumerate(dataset.docs_iter(), 1):
        document_id = validate_id(record.doc_id, "document", record_number, report, limits)
        report.raise_errors()
        fields = normalize_field_names({"id": document_id, **convert_named_tuple(record)})
        del fields["id"]
        # A data set includes no media files, so these fields contain URLs.
        for name in fields.keys() & {"image", "audio"}:
            fields[f"{name}_address"] = fields.pop(name)
        document_language, text = pop_language(fields), pop_text(fields)
        check_record_size(text, report, limits.document_bytes, record_number)
        yield Document(
            str(document_id),
            text,
            document_language or language,
            fields,
            record_number,
            report.file,
        )
