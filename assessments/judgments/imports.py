"""Import of external judgments as named sources."""

import hashlib
from pathlib import Path

import polars as pl
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from assessments.judgments.imported_grades import sync_imported_grades
from assessments.models import JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.track_types import get_judging_scheme
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.documents.ids import locate_track_items
from campaign.models import Split, Track, User
from campaign.models.source_kinds import DEFAULT_SOURCE_KIND
from campaign.storage.files import delete_file, save_table
from cranfield.diagnostics import Report
from cranfield.formats.files import Upload
from cranfield.formats.qrels_details import write_detailed_qrels
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from cranfield.judgment_details import select_judgment_columns
from cranfield.topic_ids import match_ignoring_leading_zeros

LEADING_ZEROS = DiagnosticTemplate(
    "leading zeros",
    "error",
    "topic {topic} is {track_topic} in the track: the ids differ only in leading zeros",
    "Write the ids as the track does, or import the topics again under the file's ids.",
)
NO_SHARED_TOPIC = DiagnosticTemplate(
    "no shared topic",
    "error",
    "no topic is among the track's {split} topics: "
    "the file has {topic}, and the track {track_topic}",
    "Check that the file is for this track and split.",
)
UNKNOWN_TOPIC = DiagnosticTemplate(
    "unknown topic",
    "warning",
    "topic {topic} is not among the track's {split} topics",
    "Its judgments are left out. If they belong here, add the topic and import the file again.",
)
INVALID_GRADE = DiagnosticTemplate(
    "grade off the scale",
    "error",
    "document {document} has grade {grade}, and the track's grades are {scale}",
    "Correct the grade, or add it to the scale in the track's settings. "
    "A negative grade means pooled but unjudged.",
)
UNKNOWN_DOCUMENT = DiagnosticTemplate(
    "unknown document",
    "warning",
    "document {document} is in none of the track's collections",
    "Its judgments are kept, but count in no task. Import the document, or mark its collection "
    "as partial, and then freeze the qrels.",
)


def import_judgments(
    track: Track,
    source: Path | File,
    *,
    name: str,
    kind: str = DEFAULT_SOURCE_KIND,
    split: str = Split.TEST,
    actor: User | None,
) -> tuple[JudgmentImport, Report, bool]:
    """Store the qrels file `source` under `name`, replacing an earlier import of that name.

    Return (import, report, is_new). `is_new` is False if the current import already has these
    judgments. Raises ValidationError if `name` is reserved or `split` has no topics. Errors in the
    file are raised by `Report.raise_errors`.
    """
    new_import = build_source(track, name=name, kind=kind, split=split, actor=actor)
    file = Upload(source.name or name, source) if isinstance(source, File) else source
    parsed = get_judging_scheme(track).read_judgments(track, file)
    attach_judgments(new_import, parsed.judgments, parsed.report)
    stored_import = replace_source(new_import)
    return stored_import, parsed.report, stored_import is new_import


def build_source(
    track: Track, *, name: str, kind: str, split: str, actor: User | None
) -> JudgmentImport:
    """Return an unsaved source without judgments. Raises ValidationError for an invalid `name`."""
    source = JudgmentImport(
        track=track, split=split, name=name.strip(), kind=kind, created_by=actor
    )
    source.clean_fields(exclude=["file", "sha256", "judgments", "topics", "report", "created_by"])
    if source.name.casefold() == ASSESSORS:
        reason = _("That name stands for the track's own assessors. Choose another.")
        raise ValidationError({"name": reason})
    return source


def attach_judgments(source: JudgmentImport, judgments: pl.DataFrame, report: Report) -> None:
    """Validate `judgments`, write them to a file, and set the fields of the unsaved `source`."""
    judgments = _validate_judgments(source.track, source.split, judgments, report)
    source.sha256 = hash_judgments(judgments)
    source.judgments, source.topics = judgments.height, judgments["topic"].n_unique()
    source.report = report.to_dict() | {"file": Path(report.file).name}
    source.file = save_table("judgments", judgments)


def hash_judgments(judgments: pl.DataFrame) -> str:
    return hashlib.sha256(write_detailed_qrels(judgments.sort("topic", "document"))).hexdigest()


@transaction.atomic
def withdraw_source(source: JudgmentImport, *, actor: User | None) -> None:
    """Exclude `source` from comparisons and later versions. Frozen versions keep its judgments."""
    lock_row(source.track)
    if JudgmentImport.objects.filter(pk=source.pk, is_current=True).update(is_current=False):
        if not source.is_model:
            sync_imported_grades(source.track, source.split)
        record_event(
            source.track.campaign, actor, "judgments.withdrawn", source, split=source.split
        )


@transaction.atomic
def replace_source(new_import: JudgmentImport) -> JudgmentImport:
    """Make `new_import` the current source of its name, or return an identical current one.

    Either way, no grade of the source is due for review afterwards.
    """
    # Serializes concurrent imports with the same name.
    lock_row(new_import.track)
    current_imports = JudgmentImport.objects.current(new_import.track, new_import.split).filter(
        name=new_import.name
    )
    if identical_import := current_imports.filter(
        sha256=new_import.sha256, kind=new_import.kind
    ).first():
        delete_file(new_import.file)
        if identical_import.changed_documents:
            identical_import.changed_documents = ""
            identical_import.save(update_fields=["changed_documents"])
            _record_import(identical_import, new_import.created_by)
        return identical_import
    changes_human_grades = any(not source.is_model for source in [new_import, *current_imports])
    current_imports.update(is_current=False)
    new_import.save()
    if changes_human_grades:
        sync_imported_grades(new_import.track, new_import.split)
    _record_import(new_import, new_import.created_by)
    return new_import


def _record_import(source: JudgmentImport, actor: User | None) -> None:
    details = {"kind": source.kind, "split": source.split, "judgments": source.judgments}
    record_event(source.track.campaign, actor, "judgments.imported", source, **details)


def _validate_judgments(
    track: Track, split: str, judgments: pl.DataFrame, report: Report
) -> pl.DataFrame:
    """Validate `judgments` and return those of the split's topics, with their details."""
    topics = list(track.topics.accepted().filter(split=split).values_list("identifier", flat=True))
    if not topics:
        raise ValidationError(
            _("The track has no %(split)s topics yet. Import them before their judgments.")
            % {"split": Split(split).label.lower()}
        )
    _check_topics(judgments, topics, split, report)
    report.raise_errors()
    split_judgments = judgments.filter(pl.col("topic").is_in(topics))
    scale = list(track.type.get_grade_labels(track, split_judgments["grade"].unique()))
    off_scale_rows = split_judgments.filter(pl.col("grade") >= 0, ~pl.col("grade").is_in(scale))
    INVALID_GRADE.report(
        report, off_scale_rows.with_columns(scale=pl.lit(", ".join(map(str, scale))))
    )
    report.raise_errors()
    # An empty or partial collection matches every document id.
    if not track.get_collections().filter(Q(size=0) | Q(is_partial=True)).exists():
        located_rows = split_judgments.filter(get_judging_scheme(track).is_collection_item)
        unknown_documents = locate_track_items(track, located_rows["document"]).filter(
            pl.col("collection").is_null()
        )
        unknown_rows = split_judgments.join(
            unknown_documents, on="document", how="semi", maintain_order="left"
        )
        UNKNOWN_DOCUMENT.report(report, unknown_rows.unique("document", keep="first"))
    return select_judgment_columns(split_judgments)


def _check_topics(judgments: pl.DataFrame, topics: list[str], split: str, report: Report) -> None:
    file_topics = judgments.unique("topic", keep="first", maintain_order=True)
    unknown_topics = file_topics.filter(~pl.col("topic").is_in(topics)).with_columns(
        split=pl.lit(str(split))
    )
    if matches := match_ignoring_leading_zeros(unknown_topics["topic"], topics):
        matched = unknown_topics.filter(pl.col("topic").is_in(list(matches)))
        LEADING_ZEROS.report(
            report, matched.with_columns(track_topic=pl.col("topic").replace_strict(matches))
        )
    elif unknown_topics.height == file_topics.height:
        NO_SHARED_TOPIC.report(
            report, unknown_topics.head(1).with_columns(track_topic=pl.lit(topics[0]))
        )
    else:
        UNKNOWN_TOPIC.report(report, unknown_topics)
