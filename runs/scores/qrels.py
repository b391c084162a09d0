"""The inputs of a score: a task's part of a qrels version, and the runs' rankings.

Nothing here reads the current state of documents or topics, only what the version pins.
"""

import threading
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import polars as pl
from cachetools import LRUCache, cached
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.documents.catalogs import Catalog, find_pinned_catalog
from campaign.documents.id_mappings import get_id_mapping
from campaign.documents.ids import get_current_catalog
from campaign.models import QrelsVersion, Track
from campaign.storage.files import load_table
from campaign.topics.deletions import get_deletion_times
from cranfield.parallel import map_in_threads
from runs.models import Run
from runs.track_types import get_scorer

# The bound of each per-process cache of qrels. A judgment and its index take about 150 bytes.
MAX_CACHED_JUDGMENTS = 500_000


def get_scoring_catalog(version: QrelsVersion, settings: dict[str, Any]) -> Catalog:
    """Return the catalog that the version pins for the collections of `settings`."""
    catalog_index = find_pinned_catalog(version, settings["collections"])
    if catalog_index is None:
        get_current_catalog(version.track)  # raises an error that names ambiguous collections
        raise ValidationError(_("The task's collections changed before it was scored."))
    return Catalog.from_dict(version.catalogs[catalog_index])


def build_task_qrels(track: Track, version: QrelsVersion, settings: dict[str, Any]) -> pl.DataFrame:
    """Return the judgments of the task's topics in its collections."""
    catalog = get_scoring_catalog(version, settings)
    unfinished_topics = version.get_excluded_topics(settings["languages"])
    topics = [topic for topic in settings["topics"] if topic not in unfinished_topics]
    return get_scorer(track).build_task_qrels(catalog, version, settings, topics)


@cached(
    LRUCache(MAX_CACHED_JUDGMENTS, getsizeof=lambda qrels: qrels.height + 1), lock=threading.Lock()
)
def load_task_qrels(file_name: str) -> pl.DataFrame:
    """Return the qrels of a Scoring. The file is immutable, so repeated calls share one frame."""
    return load_table(file_name)


def load_ranking(
    run: Run, deletion_times: dict[str, datetime], columns: list[str] | None = None
) -> pl.DataFrame:
    """Return the run without the topics that `deletion_times` has as deleted before it arrived.

    Under those ids, the run answers later topics, unless they are in `run.withdrawn_topics`.
    """
    ranking = load_table(run.ranking, columns)
    replaced_topics = run.get_unanswerable_topics(deletion_times)
    if not replaced_topics:
        return ranking
    return ranking.filter(~pl.col("topic").cast(pl.String).is_in(replaced_topics))


def load_scored_rankings(
    version: QrelsVersion, runs: list[Run], columns: list[str] | None = None
) -> Iterator[pl.DataFrame]:
    """Yield the part of each run that the version's judgments apply to, under its id mapping."""
    deletion_times = get_deletion_times(version)
    rankings = map_in_threads(lambda run: load_ranking(run, deletion_times, columns), runs)
    return map(get_id_mapping(version).map_ranking, rankings)
