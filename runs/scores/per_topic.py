"""Loading of per-topic scores from score sheets."""

import hashlib
from collections.abc import Sequence
from typing import cast

import numpy as np
from django.core.cache import caches

from campaign.storage.files import load_table
from cranfield.arrays import FloatArray
from runs.models import Score


def load_per_topic_scores(scores: Sequence[Score], measure: str) -> tuple[list[str], FloatArray]:
    """Return the topic ids and a (scores, topics) array. `scores` must share one Scoring."""
    locations = [(str(score.sheet.file), str(score.run_id)) for score in scores]

    def read_sheets() -> tuple[list[str], FloatArray]:
        topics: list[str] = []
        rows_by_location: dict[tuple[str, str], FloatArray] = {}
        for file in {file for file, _run in locations}:
            # A sheet has the same topics in the same order for every run.
            sheet = load_table(file, ["run", "topic", measure])
            runs = sheet["run"].unique(maintain_order=True).to_list()
            values = sheet[measure].to_numpy().reshape(len(runs), -1)
            topics = sheet["topic"][: values.shape[1]].to_list()
            rows_by_location |= {(file, run): row for run, row in zip(runs, values, strict=True)}
        rows = np.array([rows_by_location[location] for location in locations], np.float64)
        return topics, rows.reshape(len(locations), len(topics))

    if len({file for file, _run in locations}) < 3:
        return read_sheets()
    # Runs submitted after the qrels were frozen have one sheet each, so cache the combined array.
    key = hashlib.sha256(repr(("sheets", locations, measure)).encode()).hexdigest()
    return cast(tuple[list[str], FloatArray], caches["derived"].get_or_set(key, read_sheets))
