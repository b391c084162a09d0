"""Batch scoring of runs on one set of judgments, used by the command, library and site."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cranfield.arrays import NumericArray
from cranfield.formats.argument_conversion import coerce_run_lists
from cranfield.measures import Measure, MeasureError, parse_measures
from cranfield.measures.join import JudgedRun, QrelsMatcher
from cranfield.measures.judged import EvaluationSettings, RecallCutoffs
from cranfield.parallel import map_in_threads
from cranfield.rankings import RankedLists

NamedRankings = Iterable[tuple[str, pl.DataFrame | RankedLists]]

# A batch of runs is scored once the sum of their `JudgedRun.size` reaches this value.
BATCH_SIZE = 200_000
# The columns of `score_by_language`, and the measure behind each.
PER_LANGUAGE_MEASURE_TEMPLATES = {
    "P_LD": "P_LD(lang={language})@{cutoff}",
    "share": "Share(lang={language})@{cutoff}",
    "precision": "LangP(lang={language})@{cutoff}",
    "recall": "LangR(lang={language})@{cutoff}",
    "AP": "LangAP(lang={language})",
}


@dataclass(frozen=True, eq=False)
class Scores:
    """`values` has an array for each measure's name, with a row per run and a column per topic."""

    runs: list[str]
    topics: list[str]
    measures: list[Measure]
    values: dict[str, NumericArray]

    @cached_property
    def means(self) -> dict[str, dict[str, float]]:
        """Each run's summary over topics: a mean, a sum for counts, a geometric mean for GMAP."""
        columns = {
            measure.name: measure.summarize(self.values[measure.name]).tolist()
            for measure in self.measures
        }
        return {
            run: {name: column[row] for name, column in columns.items()}
            for row, run in enumerate(self.runs)
        }

    @cached_property
    def per_topic(self) -> pl.DataFrame:
        """A frame with the columns run and topic, and one column per measure."""
        run, topic = np.divmod(np.arange(len(self.runs) * len(self.topics)), len(self.topics))
        return pl.DataFrame(
            {
                "run": pl.Series(self.runs, dtype=pl.String).gather(run),
                "topic": pl.Series(self.topics, dtype=pl.String).gather(topic),
                **{name: values.ravel() for name, values in self.values.items()},
            }
        )


def score_rankings(
    judgments: pl.DataFrame,
    rankings: NamedRankings,
    measures: Sequence[Measure],
    *,
    relevance_level: int = 1,
    top_grade: int | None = None,
    languages: pl.DataFrame | None = None,
    depth: int | None = None,
    judged_only: bool = False,
    recall_cutoffs: RecallCutoffs = "trec9",
    collection_size: int | None = None,
) -> Scores:
    """Score named rankings on every topic of `judgments` (topic, document, grade).

    A topic missing from a ranking counts as retrieving nothing. Only a few rankings are in memory
    at a time. `languages` has the columns document and language.
    """
    settings = EvaluationSettings(
        relevance_level, top_grade, depth, judged_only, recall_cutoffs, collection_size
    )
    matcher = QrelsMatcher(judgments, measures, settings, languages)
    return score_with_matcher(matcher, rankings, measures)


def score_with_matcher(
    matcher: QrelsMatcher, rankings: NamedRankings, measures: Sequence[Measure]
) -> Scores:
    """Score `rankings` with a `matcher` that was built for `measures`. It can be reused."""

    def match_ranking(
        named_ranking: tuple[str, pl.DataFrame | RankedLists],
    ) -> tuple[str, JudgedRun]:
        return named_ranking[0], matcher.match_run(
            named_ranking[0], coerce_run_lists(named_ranking[1], named_ranking[0])
        )

    return concatenate_scores(
        list(score_in_batches(matcher, map_in_threads(match_ranking, rankings), measures))
    )


def score_in_batches(
    matcher: QrelsMatcher, runs: Iterable[tuple[str, JudgedRun]], measures: Sequence[Measure]
) -> Iterator[Scores]:
    """Yield the scores of `runs` in batches. Without runs, yield one empty batch."""
    topics = matcher.topics.to_list()

    def score_batch(batch: list[tuple[str, JudgedRun]]) -> Scores:
        values: dict[str, NumericArray] = {
            measure.name: np.zeros((0, len(topics))) for measure in measures
        }
        if batch:
            judged = matcher.build_judged_rankings([judged_run for _, judged_run in batch])
            values = {
                measure.name: measure.score(judged).reshape(len(batch), -1) for measure in measures
            }
        return Scores([name for name, _ in batch], topics, list(measures), values)

    return map(score_batch, batch_judged_runs(runs, BATCH_SIZE))


def batch_judged_runs(
    runs: Iterable[tuple[str, JudgedRun]], batch_size: int
) -> Iterator[list[tuple[str, JudgedRun]]]:
    batch: list[tuple[str, JudgedRun]] = []
    size = 0
    for name, judged_run in runs:
        if size >= batch_size:
            yield batch
            batch, size = [], 0
        batch.append((name, judged_run))
        size += judged_run.size
    yield batch


def concatenate_scores(batches: Sequence[Scores]) -> Scores:
    first = batches[0]
    runs = [run for batch in batches for run in batch.runs]
    if len(set(runs)) < len(runs):
        duplicate_name = next(name for name in runs if runs.count(name) > 1)
        raise MeasureError(
            f"Two runs have the same name, {duplicate_name}. Give each a unique name."
        )
    values = {name: np.vstack([batch.values[name] for batch in batches]) for name in first.values}
    return Scores(runs, first.topics, first.measures, values)


def build_per_language_measures(languages: pl.DataFrame, cutoff: int) -> dict[str, list[Measure]]:
    """Return the measures of PER_LANGUAGE_MEASURE_TEMPLATES for each language in `languages`."""
    return {
        language: parse_measures(
            name.format(language=language, cutoff=cutoff)
            for name in PER_LANGUAGE_MEASURE_TEMPLATES.values()
        )
        for language in languages["language"].cast(pl.String).drop_nulls().unique().sort()
    }


def score_by_language(
    judgments: pl.DataFrame,
    rankings: NamedRankings,
    *,
    languages: pl.DataFrame,
    cutoff: int = 10,
    **settings: Any,
) -> pl.DataFrame:
    """Return means by run and language: run, language, P_LD, share, precision, recall and AP.

    All measures but AP use the top `cutoff`. `settings` are passed to `score_rankings`.
    """
    measures = build_per_language_measures(languages, cutoff)
    all_measures = [
        measure for language_measures in measures.values() for measure in language_measures
    ]
    scores = score_rankings(judgments, rankings, all_measures, languages=languages, **settings)
    rows = [
        (run, language, *(means[measure.name] for measure in language_measures))
        for run, means in scores.means.items()
        for language, language_measures in measures.items()
    ]
    schema = {
        "run": pl.String,
        "language": pl.String,
        **dict.fromkeys(PER_LANGUAGE_MEASURE_TEMPLATES, pl.Float64),
    }
    return pl.DataFrame(rows, schema, orient="row")
