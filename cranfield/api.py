"""`evaluate` and `pool`: the entry points that accept paths, dicts and data frames."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import polars as pl

from cranfield import pooling, sampling
from cranfield.diagnostics import Report
from cranfield.evaluation import Scores, concatenate_scores, score_in_batches
from cranfield.formats.argument_conversion import (
    SOURCE_TYPES,
    coerce_languages,
    coerce_qrels,
    coerce_run,
    is_ranking,
)
from cranfield.formats.files import Source
from cranfield.formats.qrels import Qrels
from cranfield.formats.runs import Run
from cranfield.id_mapping import IdMapping
from cranfield.measures import parse_measures
from cranfield.measures.join import QrelsMatcher
from cranfield.measures.judged import EvaluationSettings, RecallCutoffs
from cranfield.measures.registry import list_required_details
from cranfield.rankings import RankedLists, coerce_ranked_lists
from cranfield.run_files import assign_run_names, read_and_match_runs

if TYPE_CHECKING:
    import pandas as pd

type TableLike = (
    Source | IO[Any] | pl.DataFrame | pl.LazyFrame | pd.DataFrame | Iterable[NamedTuple]
)
type RunLike = TableLike | Run | Mapping[str, Mapping[str, float]]
type RunsLike = RunLike | Iterable[RunLike] | Mapping[str, RunLike]
type QrelsLike = TableLike | Qrels | Mapping[str, Mapping[str, int]]


class InputWarning(UserWarning):
    """A problem in a run or the qrels that does not prevent scoring."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `evaluate`. `reports` has the warnings about the qrels and each run."""

    scores: Scores
    reports: list[Report]

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """Each measure's summary over topics, as {run: {measure: value}}."""
        return self.scores.means

    @property
    def mean(self) -> dict[str, float]:
        """Each measure's summary over topics. Raises ValueError unless one run was scored."""
        if len(self.means) != 1:
            raise ValueError(f"{len(self.means)} runs were scored. Use means[run] or table.")
        return next(iter(self.means.values()))

    @cached_property
    def per_topic(self) -> pd.DataFrame:
        """A row for each run and topic: the columns run and topic, and one for each measure."""
        return self.scores.per_topic.to_pandas()

    @cached_property
    def table(self) -> pd.DataFrame:
        """The means, with a row for each run and a column for each measure."""
        rows = [{"run": run, **means} for run, means in self.means.items()]
        return pl.DataFrame(rows).to_pandas().set_index("run")

    def __repr__(self) -> str:
        return f"Evaluation(means={self.means!r})"


def evaluate(
    qrels: QrelsLike,
    runs: RunsLike,
    measures: str | Iterable[str] = "official",
    *,
    relevance_level: int = 1,
    depth: int | None = None,
    judged_only: bool = False,
    languages: TableLike | Mapping[str, str] | None = None,
    top_grade: int | None = None,
    recall_cutoffs: RecallCutoffs = "trec9",
    collection_size: int | None = None,
    encoding: str | None = None,
    mapping: IdMapping | None = None,
) -> Evaluation:
    """Score one run, a list of runs or a dict of named runs on every judged topic.

    Qrels and runs are paths, dicts of dicts, or pandas or Polars frames. Raises InputError for
    what cannot be scored unambiguously, and MeasureError for a measure that is not understood.
    """
    parsed_measures = parse_measures(measures)
    settings = EvaluationSettings(
        relevance_level, top_grade, depth, judged_only, recall_cutoffs, collection_size
    )
    parsed_qrels = coerce_qrels(qrels, encoding, details=list_required_details(parsed_measures))
    document_languages = None if languages is None else coerce_languages(languages, encoding)
    judgments = (mapping or IdMapping()).map_judgments(parsed_qrels.judgments)
    matcher = QrelsMatcher(judgments, parsed_measures, settings, document_languages)
    reports = [parsed_qrels.report]
    judged_runs = read_and_match_runs(
        matcher,
        index_runs_by_name(runs),
        lambda name, tag, report: reports.append(report),
        encoding,
        mapping,
    )
    scores = concatenate_scores(list(score_in_batches(matcher, judged_runs, parsed_measures)))
    emit_input_warnings(reports)
    return Evaluation(scores, reports)


def pool(
    runs: RunsLike,
    *,
    languages: TableLike | Mapping[str, str] | None = None,
    strata: str | sampling.Strata | None = None,
    seed: int = 0,
    mapping: IdMapping | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Call `pool_rankings` with `runs` and `languages` in any form that `evaluate` accepts.

    `strata`, such as [(10, 1), (100, 0.2)], replaces the other settings, and adds the columns of
    `sample_pool`.
    """
    if strata is not None:
        if settings:
            raise ValueError(f"strata excludes other settings, got {', '.join(settings)}.")
        strata = sampling.parse_strata(strata)
        settings = {"depth": strata[-1][0]}
    reports = []

    def load_ranking(name: str, source: Any) -> pl.DataFrame | RankedLists:
        if is_ranking(source):
            return mapping.map_lists(coerce_ranked_lists(source)) if mapping else source
        run = coerce_run(source, name)
        reports.append(run.report)
        return mapping.map_lists(run.lists) if mapping else run.lists

    document_languages = None if languages is None else coerce_languages(languages)
    items = pooling.pool_rankings(
        starmap(load_ranking, index_runs_by_name(runs).items()),
        languages=document_languages,
        **settings,
    )
    emit_input_warnings(reports)
    return items if strata is None else sampling.sample_pool(items, strata, seed)


def emit_input_warnings(reports: list[Report]) -> None:
    for report in reports:
        if report.problems:
            warnings.warn("\n".join(report.lines()), InputWarning, stacklevel=3)


def index_runs_by_name(runs: Any) -> dict[str, Any]:
    if isinstance(runs, Mapping):
        # One run is {topic: {document: score}}. Named runs nest one level deeper, or are not dicts.
        values: Iterator[Any] = (
            next(iter(value.values())) if isinstance(value, Mapping) else {}
            for value in runs.values()
            if not isinstance(value, Mapping) or value
        )
        if isinstance(next(values, None), Mapping):
            return {str(name): run for name, run in runs.items()}
        return {"run": runs}
    if isinstance(runs, (*SOURCE_TYPES, Run)):
        return assign_run_names([runs])
    if isinstance(runs, pl.LazyFrame | io.IOBase) or hasattr(runs, "columns"):
        return {"run": runs}
    runs = list(runs)
    return {"run": runs} if runs and hasattr(runs[0], "_fields") else assign_run_names(runs)
