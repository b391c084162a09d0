"""Setting and removing a track's id mapping."""

import hashlib
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import Any

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.judgments.imported_grades import sync_imported_grades
from assessments.models import AdaptivePlan, JudgmentImport, PoolItem
from campaign.audit.log import record_event
from campaign.common.confirmation import require_confirmation
from campaign.common.locks import lock_row
from campaign.documents.catalogs import Catalog
from campaign.documents.id_mappings import BATCH_ROWS, describe_id_mapping, get_id_mapping
from campaign.documents.ids import get_current_catalog
from campaign.models import Split, Track, User
from campaign.storage.files import (
    FORMAT_METADATA,
    compute_sha256,
    discard_file,
    load_table,
    save_file,
)
from cranfield.formats.files import Upload
from cranfield.id_mapping import build_passage_pattern, validate_separator
from runs.models import Run
from runs.submissions.run_names import strip_control_characters
lazy from cranfield.formats.id_tables import open_id_table


def compute_table_digest(sha256: str, prefix: str, member_first: bool) -> str:
    return hashlib.sha256(repr((sha256, prefix, member_first)).encode()).hexdigest()


def set_id_mapping(
    track: Track,
    *,
    file: File | None = None,
    passage_separator: str = "",
    prefix: str = "",
    member_first: bool = False,
    keep_file: bool = False,
    is_confirmed: bool = False,
    actor: User | None,
) -> None:
    """Replace the mapping of `track`. With neither `file` nor `passage_separator`, remove it.

    `keep_file` keeps the current table if `file` is None. Raises InputError for an invalid file,
    and ConfirmationRequired if existing data is affected, unless `is_confirmed`.
    """
    if not track.type.has_ranked_runs:
        raise ValidationError(_("Only a track of ranked runs can map ids."))
    _validate_separator(track, passage_separator)
    proposed = Track()
    if file is not None:
        name = strip_control_characters(PurePath(file.name or "").name)[-255:] or "mapping"
        digest = compute_table_digest(compute_sha256(file), prefix, member_first)
        keep_file = digest == track.id_mapping_details.get("digest")
    if keep_file:
        proposed = Track(**track.get_id_mapping_fields())
    elif file is not None:
        file_name, id_count = _store_table(track, Upload(name, file), prefix, member_first)
        proposed.id_mapping_file = file_name
        proposed.id_mapping_details = {"file_name": name, "id_count": id_count, "digest": digest}
    details = proposed.id_mapping_details | {"passage_separator": passage_separator}
    proposed.id_mapping_details = {key: value for key, value in details.items() if value}
    try:
        if proposed.id_mapping_key != track.id_mapping_key:
            _require_no_open_plan(track)
            if not is_confirmed:
                require_confirmation(_describe_changes(track, proposed))
            _save_mapping(track, proposed.get_id_mapping_fields(), actor)
    except ValidationError:
        if proposed.id_mapping_file and not keep_file:
            discard_file(proposed.id_mapping_file)
        raise


def _validate_separator(track: Track, separator: str) -> None:
    try:
        validate_separator(separator)
    except ValueError as error:
        raise ValidationError({"passage_separator": str(error)}) from None
    if not separator or separator == track.id_mapping_key[0]:
        return
    with get_current_catalog(track).scan_ids() as ids:
        passage_ids = ids.filter(pl.col("id").str.contains(build_passage_pattern(separator)))
        examples = passage_ids.head(1).collect(engine="streaming")["id"]
    if len(examples):
        reason = _(
            "A collection of the track has the id %s, which this separator would shorten. The "
            "collections must hold whole documents. If that is one, map passages with a file."
        )
        raise ValidationError({"passage_separator": reason % examples[0]})


def _store_table(track: Track, upload: Upload, prefix: str, member_first: bool) -> tuple[str, int]:
    """Return the name of the stored table, and its number of ids."""
    with (
        open_id_table(
            upload, prefix=prefix, member_first=member_first, limits=settings.LIMITS
        ) as table,
        TemporaryFile() as buffer,
    ):
        table.rows.sink_parquet(buffer, compression="lz4", metadata=FORMAT_METADATA)
        buffer.seek(0)
        _check_collections(get_current_catalog(track), pl.scan_parquet(buffer), table.id_count)
        buffer.seek(0)
        return save_file("id-mappings", File(buffer), ".parquet"), table.id_count


def _check_collections(catalog: Catalog, table: pl.LazyFrame, id_count: int) -> None:
    """Raise ValidationError if a listed id's class is outside that id's collection.

    A task's qrels and the embargo select judgments by collection, and a class is judged once.
    """
    listed_ids = Catalog([], catalog.indexes)
    for offset in range(0, id_count if catalog.indexes else 0, BATCH_ROWS):
        rows = table.slice(offset, BATCH_ROWS).collect()
        members = listed_ids.locate_documents(rows["id"]).drop_nulls("collection")
        rows = rows.join(members, left_on="id", right_on="document")
        classes = catalog.locate_documents(rows["class"])
        rows = rows.join(classes, left_on="class", right_on="document", suffix="_of_class")
        moved_rows = rows.filter(pl.col("collection").ne_missing(pl.col("collection_of_class")))
        if moved_rows.height:
            reason = _(
                "%(id)s is assigned to %(class)s, which is not in the same collection. Import "
                "that document there, or correct the file."
            )
            raise ValidationError({"file": reason % moved_rows.sort("id").row(0, named=True)})


def _require_no_open_plan(track: Track) -> None:
    plans = (AdaptivePlan.objects.in_split(track, split).first() for split in Split)
    if any(plan and plan.state != AdaptivePlan.State.COMPLETED for plan in plans):
        raise ValidationError(
            _("Adaptive judging chose its candidates under this mapping. Complete the pool.")
        )


def _describe_changes(track: Track, proposed: Track) -> list[str]:
    changes = []
    if get_id_mapping(track):
        change = _("The mapping changes from: %(old)s. To: %(new)s.")
        changes.append(
            change % {"old": describe_id_mapping(track), "new": describe_id_mapping(proposed)}
        )
    if run_count := Run.objects.active().filter(task__track=track).count():
        changes.append(_("Runs that new pools and qrels versions will map anew: %d.") % run_count)
    items = PoolItem.objects.filter(topic__track=track).values_list("document", flat=True)
    imports = (source for split in Split for source in JudgmentImport.objects.current(track, split))
    documents = pl.concat(
        [
            pl.Series("document", list(items), pl.String),
            *(
                load_table(source.file, ["document"])["document"].cast(pl.String)
                for source in imports
            ),
        ]
    ).unique()
    mapping = get_id_mapping(proposed)
    classes = mapping.map_judged_ids(documents)
    if member_count := (classes != documents).sum():
        change = _(
            "Pooled or judged documents that become members of a class: %d. Their judgments are "
            "kept, and a class gets the highest grade of its members."
        )
        changes.append(change % member_count)
    if passage_count := (mapping.map_retrieved_ids(documents) != classes).sum():
        change = _(
            "Pooled or judged ids that end like passage ids: %d. They stay in the qrels as they "
            "are. If they are passages, no run can match them: map them with a file instead."
        )
        changes.append(change % passage_count)
    if items.exists():
        changes.append(_("The pool keeps its items. Build it again to add those that are missing."))
    if track.qrels_versions.exists():
        changes.append(_("Frozen qrels versions keep their mapping and scores. Freeze a new one."))
    return changes


@transaction.atomic
def _save_mapping(track: Track, fields: dict[str, Any], actor: User | None) -> None:
    lock_row(track)
    _require_no_open_plan(track)
    old_description = describe_id_mapping(track)
    # Unless a version pins the earlier file, it becomes an orphan. A job may still be reading it.
    Track.objects.filter(pk=track.pk).update(**fields)
    track.refresh_from_db(fields=list(fields))
    for split in Split:
        sync_imported_grades(track, split)
    change = [old_description, describe_id_mapping(track)]
    record_event(track.campaign, actor, "id_mapping.changed", track, mapping=change)
