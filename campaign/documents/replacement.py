"""Importing a corrected or grown collection over the stored imports that share an id with it.

A first job only compares, and keeps its upload. `confirm_replacement` enqueues a second one, which
applies the replacement if it is still the one that was compared. Stored files are immutable, so the
documents that it keeps are copied to a new batch of the old name.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign import hooks
from campaign.audit.log import record_event
from campaign.documents.comparison import DocumentChanges
from campaign.documents.remainders import Remainder
from campaign.models import DocumentBatch, User

MAX_LISTED_IDS = 20


@dataclass(frozen=True)
class Replacement:
    new_batch: DocumentBatch
    old_batches: list[DocumentBatch]
    changes: DocumentChanges
    remove_missing: bool

    @property
    def removed_ids(self) -> pl.Series:
        return self.changes.missing if self.remove_missing else self.changes.missing.clear()

    def iterate_remainders(self) -> Iterator[Remainder]:
        """Yield the documents to keep, for each replaced import that has any."""
        for batch in () if self.remove_missing else self.old_batches:
            if (remainder := Remainder(batch, self.changes.missing)).locations.height:
                yield remainder

    @cached_property
    def token(self) -> str:
        """Identifies the new content together with the imports that it replaces."""
        parts = [self.new_batch.sha256, *sorted(str(batch.pk) for batch in self.old_batches)]
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()

    def describe_changes(self) -> dict[str, Any]:
        """Return what the replacement would do now, as JSON for a job's result."""
        changes, collection = self.changes, self.new_batch.collection
        [changed_usage] = hooks.find_judged_documents.call(collection, changes.changed)
        [removed_usage] = hooks.find_judged_documents.call(collection, self.removed_ids)
        kept_count = len(changes.missing) - len(self.removed_ids)
        return {
            "token": self.token,
            "replaced_imports": [batch.name for batch in self.old_batches],
            "unchanged_count": changes.unchanged_count + kept_count,
            "added": _summarize_ids(changes.added),
            "changed": _summarize_ids(changes.changed),
            "removed": _summarize_ids(self.removed_ids),
            "changed_and_judged": _summarize_ids(changed_usage.ids),
            "removed_and_judged": _summarize_ids(removed_usage.ids),
            "review_count": changed_usage.assessor_grade_count,
            "imported_grade_count": changed_usage.imported_grade_count,
        }

    def delete_old_batches(self, actor: User | None) -> None:
        """Delete the replaced imports and mark grades for review, in the import's transaction."""
        collection = self.new_batch.collection
        batches = list(collection.batches.filter(pk__in=[batch.pk for batch in self.old_batches]))
        if len(batches) != len(self.old_batches):
            raise ValidationError(_("An import was deleted in the meantime. Import again."))
        # One by one, so that `retain_index` keeps the ids that runs and judgments name.
        for batch in batches:
            batch.delete()
        hooks.handle_document_changes.call(collection, self.changes.changed)
        record_event(
            collection.campaign,
            actor,
            "documents.replaced",
            collection,
            source=self.new_batch.name,
            replaced=", ".join(batch.name for batch in batches),
            added=len(self.changes.added),
            changed=len(self.changes.changed),
            removed=len(self.removed_ids),
        )


def _summarize_ids(ids: pl.Series) -> dict[str, Any]:
    return {"count": len(ids), "examples": ids.head(MAX_LISTED_IDS).to_list()}


def format_changes(description: dict[str, Any]) -> str:
    """Return a result of `describe_changes` in words."""
    counts = {
        name: f"{value['count'] if isinstance(value, dict) else value:,}"
        for name, value in description.items()
        if isinstance(value, dict | int)
    }
    message = _(
        "Documents added: %(added)s, changed: %(changed)s, removed: %(removed)s, unchanged: "
        "%(unchanged_count)s. Assessors' grades to review: %(review_count)s. Imported grades of "
        "changed documents: %(imported_grade_count)s. Frozen qrels and their scores do not change."
    )
    return message % counts
