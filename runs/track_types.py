"""The parts of a track type that validate, store and score runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

from campaign.documents.catalogs import Catalog
from campaign.models import QrelsVersion, Task, Track
from campaign.storage.files import load_table

if TYPE_CHECKING:
    from runs.models import Run, Scoring


def count_rows_per_topic(run: pl.DataFrame) -> int:
    """Return the highest number of rows that a topic has in `run`."""
    return max(run["topic"].unique_counts(), default=0)


@dataclass(frozen=True)
class RunFormat:
    """The run files of one task. A stored run is a table with `topic` and `document` columns."""

    # Takes the arguments of `cranfield.validation.check_run`, and returns a `ValidationResult`.
    # Its run has a `tag`, and `lists` with a length, `topics` and `documents`.
    check: Callable[..., Any]
    report_missing_topics: Callable[[Any, list[str]], None]
    # Saves a validated run, and returns the stored file's name.
    store: Callable[[Any], str]
    # Takes the stored table and the run's name.
    write: Callable[[pl.DataFrame, str], bytes]
    # Returns the lowest `Task.depth` that accepts the stored table, once it is written.
    compute_depth: Callable[[pl.DataFrame], int] = count_rows_per_topic
    # Further arguments of `check` for an upload that is not under the teams' rules.
    exempt_check_options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RunScores:
    """Scores of several runs. A run's key is its primary key as a string."""

    means: dict[str, Any]
    judged_fractions: dict[str, float]
    # Columns: run, topic, and one per measure.
    per_topic: pl.DataFrame


class Scorer(Protocol):
    """`settings` is the result of `runs.scores.jobs.build_scoring_settings`."""

    # A computed measure that is 0 for a run with none of the scored topics.
    size_measure: str
    # Computed measures that every leaderboard shows after the task's own.
    extra_columns: Sequence[str] = ()
    # If true, per-topic scores are shown only to those who may see the qrels.
    topic_scores_reveal_qrels: bool = True
    # If true, tasks with a common document language share judgments, whatever their collections.
    shares_judgments_by_language: bool = False
    # If true, a track's tasks share the judgments of a common topic, whatever their collections.
    shares_judgments_by_topic: bool = False
    # If true, the rows of `RunScores.per_topic` are bootstrap samples of the items, not topics.
    # All runs of a scoring must get the same samples, and the task's qrels have a row per item.
    resamples_items: bool = False

    def get_scoring_settings(self, task: Task) -> dict[str, Any]:
        """Return the type's own settings that scores depend on. They are added to `settings`."""
        return {}

    def get_computed_measure_names(self, task: Task, languages: Sequence[str]) -> list[str]:
        """Return every measure to compute. The list is part of the scoring's fingerprint."""

    def has_topic_scores(self, measure: Any) -> bool:
        """Return whether `measure` aggregates per-topic scores, as intervals and tests require."""
        return True

    def build_task_qrels(
        self, catalog: Catalog, version: QrelsVersion, settings: dict[str, Any], topics: list[str]
    ) -> pl.DataFrame:
        """Return the judgments of `topics` that apply to the task, with a `topic` column."""

    def write_task_qrels(self, qrels: pl.DataFrame) -> bytes:
        """Serialize the result of `build_task_qrels`."""

    def write_scoring_qrels(self, scoring: Scoring) -> bytes:
        """Return the task's qrels file. Override it if that needs data that the version pins."""
        return self.write_task_qrels(load_table(scoring.qrels))

    def score_runs(
        self,
        version: QrelsVersion,
        settings: dict[str, Any],
        qrels: pl.DataFrame,
        runs: list[Run],
        report_progress: Callable[[int, int], None],
    ) -> RunScores: ...

    def describe_scoring(self, scoring: Scoring) -> str:
        """Return the sentence that names a leaderboard's qrels version and topic count."""


RUN_FORMAT_FACTORIES: dict[str, Callable[[Task], RunFormat]] = {}
SCORERS: dict[str, Scorer] = {}


def get_run_format(task: Task) -> RunFormat:
    return RUN_FORMAT_FACTORIES[task.track.kind](task)


def get_scorer(track: Track) -> Scorer:
    return SCORERS[track.kind]
