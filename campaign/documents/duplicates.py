"""Detection of ids duplicated within an import, its collection or the collection's tracks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import polars as pl
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from campaign.documents.locations import DocumentLocations
from campaign.models import Collection, DocumentBatch, Task
from campaign.storage.files import open_table
from cranfield.diagnostics import MAX_EXAMPLES, Example, Report


def get_batches_to_compare(collection: Collection) -> QuerySet[DocumentBatch]:
    """Return the stored batches of `collection` and of all collections in its tracks."""
    track_tasks = Task.objects.filter(track__in=collection.tasks.values("track"))
    return DocumentBatch.objects.filter(
        Q(collection=collection) | Q(collection__in=track_tasks.values("collections"))
    ).select_related("collection")


class DuplicateIdChecker:
    """Checks an import's ids for duplicates, and raises InputError with their source locations.

    The `file` column of `locations` contains indexes into `source_files`.
    """

    def __init__(
        self, batch: DocumentBatch, locations: DocumentLocations, source_files: list[str]
    ) -> None:
        self.batch, self.collection, self.source_files = batch, batch.collection, source_files
        self.locations = locations
        self.compared_batch_ids: set[int] = set()
        # Stored batch pk -> language -> shared id count. One of the two batches is an id list.
        self.overlaps: dict[int, dict[str, int]] = {}

    def exempt_replaced_batches(self) -> list[DocumentBatch]:
        """Return the stored batches of the same kind that share an id, and allow their ids."""
        batches = [
            batch
            for batch in self.collection.batches.all()
            if batch.is_id_list == self.batch.is_id_list
            and any(block.height for block in self._iter_shared_ids(batch))
        ]
        self.compared_batch_ids.update(batch.pk for batch in batches)
        return batches

    def require_unique_ids(self) -> None:
        previous_row = pl.all().shift().name.prefix("earlier_")
        duplicates = (
            block.with_columns(previous_row).filter(pl.col("id") == pl.col("earlier_id"))
            for block in self.locations.iter_blocks()
        )

        def format_reason(row: dict[str, Any]) -> str:
            location = _("line %(earlier_line)d") % row
            if row["earlier_file"] != row["file"]:
                location = f"{self.source_files[row['earlier_file']]}:{row['earlier_line']}"
            return _("document %(id)s is already at %(place)s") % {"place": location, **row}

        self._raise_duplicate_error(
            duplicates, "repeated id", format_reason, _("Give each document an id of its own.")
        )

    def require_no_stored_duplicates(self) -> None:
        """Raise InputError if a stored batch has one of the ids. Skip batches already compared."""
        for batch in get_batches_to_compare(self.collection).exclude(
            pk__in=self.compared_batch_ids
        ):
            self._compare_with(batch)
            self.compared_batch_ids.add(batch.pk)

    def save_overlaps(self) -> None:
        """Record each overlap on its id list. The new batch must have been saved."""
        for other_batch in self.collection.batches.filter(pk__in=self.overlaps):
            id_list, text_batch = (
                (other_batch, self.batch) if other_batch.is_id_list else (self.batch, other_batch)
            )
            id_list.overlaps[str(text_batch.pk)] = self.overlaps[other_batch.pk]
            id_list.save(update_fields=["overlaps"])

    def _iter_shared_ids(self, batch: DocumentBatch) -> Iterator[pl.DataFrame]:
        with open_table(batch.index) as file:
            stored_ids = pl.scan_parquet(file).select("id", stored_language="language")
            for block in self.locations.iter_blocks():
                is_in_range = pl.col("id").is_between(
                    pl.lit(block["id"][0]), pl.lit(block["id"][-1])
                )
                shared_ids = block.lazy().join(stored_ids.filter(is_in_range), on="id")
                yield shared_ids.collect(engine="streaming")

    def _compare_with(self, batch: DocumentBatch) -> None:
        shared_ids = self._iter_shared_ids(batch)
        if batch.collection == self.collection and batch.is_id_list != self.batch.is_id_list:
            column = "stored_language" if batch.is_id_list else "language"
            counts = Counter[str]()
            for block in shared_ids:
                counts.update(dict(block[column].value_counts().rows()))
            if counts:
                self.overlaps[batch.pk] = dict(counts)
            return
        message_params = {
            "batch": batch,
            "other": batch.collection.slug,
            "own": self.collection.slug,
        }
        if batch.collection == self.collection:
            reason = _("document %(id)s is already in this collection, from %(batch)s")
            remedy = _(
                "Leave it out, or import with the option to replace documents. If these are "
                "other documents, import them into a new collection with an id prefix."
            )
        else:
            reason = _("document %(id)s is also in %(other)s, and one track searches both")
            remedy = _("Give this collection an id prefix, such as “%(own)s-”, and import again.")
        self._raise_duplicate_error(
            shared_ids,
            "id clash",
            lambda row: reason % (message_params | row),
            remedy % message_params,
        )

    def _raise_duplicate_error(
        self,
        blocks: Iterable[pl.DataFrame],
        kind: str,
        format_reason: Callable[[dict[str, Any]], str],
        remedy: str,
    ) -> None:
        row_count, example_rows = 0, []
        for block in blocks:
            row_count += block.height
            example_rows += block.sort("file", "line").head(MAX_EXAMPLES).to_dicts()
        if row_count:
            example_rows = sorted(example_rows, key=lambda row: (row["file"], row["line"] or 0))[
                :MAX_EXAMPLES
            ]
            file_index = example_rows[0]["file"]
            examples = [
                Example(row["line"], format_reason(row))
                for row in example_rows
                if row["file"] == file_index
            ]
            report = Report(self.source_files[file_index])
            report.add(kind, "error", remedy, examples, row_count)
            report.raise_errors()
