"""The track type interface that pooling, judging and qrels versions use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl
from django.conf import settings

from assessments.models import Pool, PoolItem
from campaign.models import Campaign, QrelsVersion, Topic, Track, User
from cranfield.formats.qrels import Qrels, read_qrels
from runs.models import Run

if TYPE_CHECKING:
    from cranfield.formats.documents.document import Document
    from cranfield.formats.files import Source


@dataclass(frozen=True)
class VersionData:
    """The data that a track type adds to a qrels version when it is frozen."""

    # Values by field of `QrelsVersion`.
    fields: dict[str, Any] = field(default_factory=dict)
    # Sentences for the summary of the freeze job.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ItemContent:
    """What a pool item asks, if that is whether a text supports a statement."""

    statement: str
    # The translated heading of `statement`.
    heading: str
    # Replaces the item's document, for a text that is in no collection. Its id is not displayed.
    document: Document | None = None


@dataclass(frozen=True)
class WorkLink:
    """A page of an assessor's work in `track` that is not an assignment."""

    track: Track
    label: str
    url: str


class JudgingScheme(Protocol):
    """A subclass inherits the defaults, and must define the members that have none."""

    # The columns of a stored run that `extract_pool_items` reads.
    pooled_columns: list[str] = ["topic", "document", "rank"]
    read_qrels: Callable[..., Qrels] = staticmethod(read_qrels)
    # The static path of a module whose default export lists the items on the judging screen.
    item_list_script: str | None = None
    # If False, a build takes `list_pool_candidates`, and has no depth, budget or order.
    pools_by_rank: bool = True
    # Whether `get_item_contents` gives every item a statement, whose support a model can grade.
    judges_statements: bool = False
    # Matches the rows whose item name, in the column `document`, refers to a collection's document.
    is_collection_item: pl.Expr = pl.lit(True)

    def extract_pool_items(self, run: pl.DataFrame) -> pl.DataFrame:
        """Return the columns topic, document (the pool item's name) and rank."""
        return run

    def list_pool_candidates(self, track: Track, split: str, runs: list[Run]) -> pl.DataFrame:
        """Return every item to pool. Required unless `pools_by_rank`.

        The columns are topic (identifier), document (the item's name), language, run (the id of a
        run that has the item), and optionally `PoolItem`'s order and sample_bucket. An item may
        repeat, and its first row counts. A row with a null document only marks its run as pooled.
        """
        raise TypeError(f"{type(self).__name__} must set pools_by_rank or define this method.")

    def get_pool_inputs(self, track: Track, split: str) -> Any:
        """Return JSON data that changes when `list_pool_candidates` does for the same runs."""
        return None

    def prepare_pool_build(
        self, track: Track, split: str, run_ids: list[int]
    ) -> Callable[[Pool], None]:
        """Return a function to call with the locked pool, once a build has added its items."""
        return lambda pool: None

    def get_item_contents(self, topic: Topic, items: Sequence[PoolItem]) -> dict[str, ItemContent]:
        """Return contents by item name. An omitted item is its document, with its answer marked."""
        return {}

    def read_judgments(self, track: Track, source: Source) -> Qrels:
        """Return the judgments in a file that is imported into `track`."""
        return self.read_qrels(source, limits=settings.LIMITS)

    def write_qrels(self, judgments: pl.DataFrame, track: Track) -> bytes: ...

    def copy_training_data(self, source_track: Track, track: Track) -> dict[int, int]:
        """Complete the topics that `track` has just copied from its previous edition.

        Return the new value of each grade that is different in `track`.
        """
        return {}

    def write_version_qrels(self, judgments: pl.DataFrame, version: QrelsVersion) -> bytes:
        """Return `write_qrels` for rows of `version`, which may pin data that the file needs."""
        return self.write_qrels(judgments, version.track)

    def list_work_links(self, user: User, campaign: Campaign) -> list[WorkLink]:
        """Return the links that precede the assessor's assignments, for tracks of this type."""
        return []

    def get_judging_context(self, user: User, topic: Topic, language: str) -> dict[str, Any]:
        """Return the variables of the `judging_topic` and `adjudication_topic` template parts."""
        return {}

    def compute_hints(
        self, user: User, topic: Topic, language: str, answers: Sequence[str]
    ) -> list[str]:
        """Return a hint for each `PoolItem.answer` in `answers`, or an empty string."""
        return [""] * len(answers)

    def compute_version_data(self, track: Track, split: str, qrels: pl.DataFrame) -> VersionData:
        return VersionData()

    def has_outdated_version_data(self, version: QrelsVersion) -> bool:
        """Return whether `compute_version_data` now gives other fields than `version` has."""
        return False


JUDGING_SCHEMES: dict[str, JudgingScheme] = {}


def get_judging_scheme(track: Track) -> JudgingScheme:
    return JUDGING_SCHEMES[track.kind]


def allows_model_labels(track: Track) -> bool:
    return track.type.judges_documents or get_judging_scheme(track).judges_statements
