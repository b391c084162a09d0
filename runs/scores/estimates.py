"""The stored form of estimated scores, and the rule for which scorings they apply to."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from campaign.models import QrelsVersion, Task
from runs.models import PinnedEstimates, Scoring

if TYPE_CHECKING:
    from cranfield.adaptive import Estimate

# Each measure's rows are sorted best first. `win_probability` is the probability that `run` has a
# higher full-pool score than `next_run`. Both are null in a measure's last row.
ESTIMATE_SCHEMA = pl.Schema(
    {
        "measure": pl.String,
        "run": pl.Int64,
        "estimate": pl.Float64,
        "low": pl.Float64,
        "high": pl.Float64,
        "next_run": pl.Int64,
        "win_probability": pl.Float64,
    }
)


def build_estimate_table(estimates: Mapping[str, Estimate]) -> pl.DataFrame:
    """Return `estimates`, whose run names are primary keys, as a table with ESTIMATE_SCHEMA."""
    rows = []
    for measure_name, estimate in estimates.items():
        order = np.argsort(-estimate.mean, kind="stable").tolist()
        for index, next_index in zip_longest(order, order[1:]):
            rows.append(
                (
                    measure_name,
                    int(estimate.runs[index]),
                    float(estimate.mean[index]),
                    float(estimate.low[index]),
                    float(estimate.high[index]),
                    None if next_index is None else int(estimate.runs[next_index]),
                    None
                    if next_index is None
                    else float(estimate.compute_win_probability(index, next_index)),
                )
            )
    return pl.DataFrame(rows, ESTIMATE_SCHEMA, orient="row")


def build_pinned_settings(task: Task, version: QrelsVersion) -> dict[str, Any]:
    """Return the scoring settings that select the judgments and define relevance."""
    topics = set(version.topic_identifiers)
    return {
        "relevance_level": task.relevance_level,
        "drop_topics_without_relevant": task.drop_topics_without_relevant,
        "topics": sorted(topics.intersection(task.only_topics) if task.only_topics else topics),
        "collections": sorted(collection.pk for collection in task.collections.all()),
    }


def find_pinned_estimates(scoring: Scoring) -> PinnedEstimates | None:
    """Return the estimates that the version of `scoring` pins for its task and settings."""
    if not scoring.version.is_adaptive:
        return None
    pinned = PinnedEstimates.objects.filter(task=scoring.task_id, version=scoring.version).first()
    return pinned if pinned and pinned.settings.items() <= scoring.settings.items() else None
