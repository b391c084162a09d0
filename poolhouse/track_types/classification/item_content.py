"""Reducing imported records to what teams and assessors may see, and detecting label leaks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import polars as pl
from django.conf import settings
from django.utils.crypto import salted_hmac

from campaign.documents.references import MediaResolver
from campaign.models import Track
from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS
from cranfield.classification.records import GOLD_LABEL_NAMES, NEUTRAL_LABEL_NAMES
from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.documents import Document
from cranfield.formats.documents.document import normalize_field_names, pop_text
from cranfield.formats.files import Upload, build_file_size_error
from poolhouse.track_types.classification.media_metadata import remove_metadata

LABEL_COLUMN_NAMES = {*GOLD_LABEL_NAMES, *NEUTRAL_LABEL_NAMES}
# A column leaks if it spells the label of at least this fraction of the labelled items.
LEAK_FRACTION = 0.9
MIN_LEAK_ITEMS = 5
WORD = re.compile(r"[^\W_]+")


def compute_opaque_id(track: Track, name: str) -> str:
    """Return an id from which nobody without the site's secret key can derive `name`."""
    digest = salted_hmac("classification-item", f"{track.pk}:{name}", algorithm="sha256")
    return digest.hexdigest()[:16]


def get_canonical_name(column: str) -> str:
    """Return the name under which a document has `column`, such as text for Caption."""
    return next(iter(normalize_field_names({normalize_column_name(column): None})))


def get_columns(document: Document) -> dict[str, Any]:
    """Return the columns of `document` by canonical name.

    A text that the reader composed of the other columns is omitted, as it may hold the label.
    """
    columns = {normalize_column_name(name): value for name, value in document.fields.items()}
    is_composed = "html" not in columns and pop_text(dict(document.fields)) == document.text
    return columns if is_composed else columns | {"text": document.text}


def select_default_columns(documents: Sequence[Document], label_column: str) -> list[str]:
    """Return the text and the media columns. Raises InputError if the text is ambiguous."""
    names = list(dict.fromkeys(name for document in documents for name in get_columns(document)))
    if content_names := [name for name in names if name in ("text", *ACCEPTED_MEDIA_FORMATS)]:
        return content_names
    other_names = [name for name in names if name not in (label_column, *LABEL_COLUMN_NAMES)]
    if len(other_names) > 1:
        reason = f"has no column text or image, but {', '.join(other_names[:10])}"
        remedy = "Name the columns that teams receive."
        raise build_input_error(documents[0].file, "ambiguous text", reason, remedy)
    return other_names


def keep_columns(document: Document, names: Sequence[str]) -> None:
    """Remove all content of `document` but the columns `names`. A sole textual one is its text."""
    columns = get_columns(document)
    textual_names = [name for name in names if name not in ACCEPTED_MEDIA_FORMATS]
    fields = {name: columns[name] for name in names if name in columns}
    text_name = textual_names[0] if len(textual_names) == 1 else "text"
    is_text = isinstance(fields.get(text_name), str) and text_name != "html"
    document.text = fields.pop(text_name) if is_text else ""
    document.fields = fields


def report_leaks(documents: Sequence[Document], labels: pl.DataFrame, report: Report) -> None:
    """Add an error if the ids, or a short column, spell the labels. `labels` has id and labels."""
    labels_by_id = {
        item_id: names for item_id, names in labels.select("id", "labels").rows() if names
    }
    sample = [document for document in documents[:1_000] if document.id in labels_by_id]
    if len(sample) < MIN_LEAK_ITEMS or len({tuple(labels_by_id[item.id]) for item in sample}) < 2:
        return
    leak_counts: dict[str, int] = {}
    for document in sample:
        label_words = _split_words(" ".join(labels_by_id[document.id]))
        for name, value in {"id": document.id, "text": document.text, **document.fields}.items():
            words = _split_words(str(value))
            # A longer text may name its class, and still be a fair item. Media are renamed.
            is_leak = label_words <= words if name == "id" else label_words == words
            is_leak &= bool(label_words) and name not in ACCEPTED_MEDIA_FORMATS
            leak_counts[name] = leak_counts.get(name, 0) + is_leak
    for name, count in leak_counts.items():
        if count >= LEAK_FRACTION * len(sample):
            _report_leaking_column(name, report)


def report_label_names(documents: Sequence[Document], names: Sequence[str], report: Report) -> None:
    """Add an error if the ids, or a field, spell various `names`. It needs no gold labels."""
    # A number in an id or a field is no evidence of a numeric label.
    labels = {_split_words(name) for name in names if any(map(str.isalpha, name))}
    sample, matches_by_column = documents[:1_000], defaultdict(list)
    for document in sample:
        id_words = _split_words(document.id)
        if id_labels := frozenset(filter(id_words.issuperset, labels)):
            matches_by_column["id"].append(id_labels)
        for name, value in {"text": document.text, **document.fields}.items():
            if name not in ACCEPTED_MEDIA_FORMATS and (words := _split_words(str(value))) in labels:
                matches_by_column[name].append(frozenset([words]))
    min_count = max(LEAK_FRACTION * len(sample), MIN_LEAK_ITEMS)
    for name, matches in matches_by_column.items():
        if len(matches) >= min_count and len(set(matches)) > 1:
            _report_leaking_column(name, report)


def _split_words(text: str) -> frozenset[str]:
    return frozenset(WORD.findall(text.casefold()))


def _report_leaking_column(name: str, report: Report) -> None:
    remedy = "Leave it out of the columns that teams receive."
    if name == "id":
        remedy = "Select “Replace the ids” (replace_ids in the API or a campaign file)."
    report.error(f"leak in {name}", f"the column {name} gives the labels away", remedy)


class AnonymizingMediaResolver(MediaResolver):
    """Stores media under opaque names and without metadata, either of which may hold a label."""

    def __init__(self, source: Path | Upload, track: Track, report: Report) -> None:
        super().__init__(source)
        self.track, self.report, self.source_resolver = track, report, MediaResolver(source)

    def resolve(self, document: Document) -> None:
        self.source_resolver.resolve(document)
        for field in ACCEPTED_MEDIA_FORMATS.keys() & document.fields.keys():
            path = document.fields[field]
            document.fields[field] = new_path = self._get_new_path(path)
            self.references_by_path[new_path] = self.source_resolver.references_by_path[path]

    def iter_media_files(self) -> Iterator[tuple[str, IO[bytes]]]:
        for path, stream in self.source_resolver.iter_media_files():
            reference = self.source_resolver.references_by_path[path]
            content = stream.read(settings.MAX_UPLOAD_BYTES + 1)
            if len(content) > settings.MAX_UPLOAD_BYTES:
                raise build_file_size_error(
                    path, settings.MAX_UPLOAD_BYTES, "POOLHOUSE_MAX_UPLOAD_BYTES"
                )
            if (filtered_content := remove_metadata(content, reference.field)) is None:
                remedy = "Check that its tags name no label, or convert it to PNG, JPEG or WAV."
                reason = f"teams receive {path} with its metadata"
                self.report.warn("media metadata", reason, remedy, reference.line)
            yield self._get_new_path(path), BytesIO(filtered_content or content)

    def _get_new_path(self, path: str) -> str:
        suffix = posixpath.splitext(path)[1].lower()
        is_standard = re.fullmatch(r"\.[a-z0-9]{2,4}", suffix)
        return compute_opaque_id(self.track, f"media {path}") + (suffix if is_standard else "")
