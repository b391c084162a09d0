"""Loading of the items to label from files of topics, documents and pooled items."""

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from cranfield.diagnostics import Report
from cranfield.formats.argument_conversion import SOURCE_TYPES, coerce_pool
from cranfield.formats.documents import Document, read_documents
from cranfield.formats.files import Source, get_source_name
from cranfield.formats.row_diagnostics import DiagnosticTemplate, format_excerpt
from cranfield.formats.topics import read_topics
from cranfield.labelling.prompts import LabellingItem

UNKNOWN_TOPIC = DiagnosticTemplate(
    "unknown topic",
    "error",
    "topic {topic} is not in the topic file, whose first id is {first_topic}",
    "Write the ids in the same way in both files, or remove the topic from the pool.",
)
UNKNOWN_DOCUMENT = DiagnosticTemplate(
    "unknown document",
    "warning",
    "document {document} is not among the documents",
    "It gets no grade.",
)


def load_items(
    documents: Source | Iterable[Source],
    topics: Source,
    pool: Any,
    *,
    language: str | None = None,
    encoding: str | None = None,
    on_report: Callable[[Report], None],
) -> list[LabellingItem]:
    """Return the items of `pool`, in its order. Pass each file's warnings to `on_report`.

    Only the pooled documents are kept in memory. Raises InputError.
    """
    parsed_topics = read_topics(topics, language=language, encoding=encoding)
    on_report(parsed_topics.report)
    topics_by_id = {topic.id: topic for topic in parsed_topics.topics}
    parsed_pool = coerce_pool(pool, encoding)
    rows, report = parsed_pool.items, parsed_pool.report
    unknown_topics = rows.filter(~pl.col("topic").is_in(list(topics_by_id)))
    UNKNOWN_TOPIC.report(
        report,
        unknown_topics.unique("topic", keep="first").with_columns(
            first_topic=pl.lit(parsed_topics.topics[0].id)
        ),
    )
    report.raise_errors()
    sources = [documents] if isinstance(documents, SOURCE_TYPES) else documents
    documents_by_id = _read_pooled_documents(sources, set(rows["document"]), encoding, on_report)
    if not documents_by_id:
        reason = f"no pooled document, such as {rows['document'][0]}, is among the documents"
        report.error("no shared document", reason, "Check that the pool is for this collection.")
        report.raise_errors()
    unknown_documents = rows.filter(~pl.col("document").is_in(list(documents_by_id)))
    UNKNOWN_DOCUMENT.report(report, unknown_documents.unique("document", keep="first"))
    on_report(report)
    return [
        LabellingItem(topics_by_id[topic_id], document_id, documents_by_id.get(document_id))
        for topic_id, document_id in rows.select("topic", "document").iter_rows()
    ]


def _read_pooled_documents(
    sources: Iterable[Source],
    pooled_ids: set[str],
    encoding: str | None,
    on_report: Callable[[Report], None],
) -> dict[str, Document]:
    documents_by_id: dict[str, Document] = {}
    for source in sources:
        report = Report(get_source_name(source))
        for document in read_documents(source, encoding=encoding, report=report):
            if document.id not in pooled_ids:
                continue
            if documents_by_id.setdefault(document.id, document).text != document.text:
                reason = f"document {format_excerpt(document.id)} occurs again with another text"
                report.error(
                    "duplicate id", reason, "Give each document its own id.", document.line
                )
        report.raise_errors()
        on_report(report)
    return documents_by_id
