"""The measures computed for a task's runs, and their computation from stored rankings."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from cachetools import LRUCache, cached
from django.core.exceptions import ValidationError

from campaign.documents.id_mappings import get_id_mapping
from campaign.models import QrelsVersion
from campaign.storage.files import load_table
from cranfield.arrays import divide_or_zero
from cranfield.evaluation import PER_LANGUAGE_MEASURE_TEMPLATES, Scores, score_with_matcher
from cranfield.id_mapping import IdMapping
from cranfield.measures import Measure, MeasureError, parse_measures
from cranfield.measures.join import QrelsMatcher
from cranfield.measures.judged import EvaluationSettings
from cranfield.measures.registry import STANDARD_DEPTHS
from cranfield.parallel import map_in_threads
from runs.models import Run
from runs.scores.qrels import MAX_CACHED_JUDGMENTS, get_scoring_catalog, load_scored_rankings

RECALL_LEVELS = [level / 10 for level in range(11)]
INTERPOLATED_PRECISION_MEASURES = [f"IPrec@{level:.1f}" for level in RECALL_LEVELS]
JUDGED_DEPTH = 10
UNJUDGED_MEASURE = f"Unjudged@{JUDGED_DEPTH}"
RETRIEVED_MEASURE = "NumRet"
# Computed for every run, in addition to the task's measures.
STANDARD_MEASURES = ["AP", "Rprec", "RR", "nDCG", "nDCG@10", *(f"P@{k}" for k in STANDARD_DEPTHS)]
STANDARD_MEASURES += ["R@100", "R@1000"]
# A multilingual task also gets P_LD and P at these depths, and per-language measures.
LANGUAGE_DEPTHS = range(5, 51, 5)
LANGUAGE_DEPTH = 10


def get_language_measure_names(language: str) -> dict[str, str]:
    """Return the measure names for `language`, by column: P_LD, share, precision, recall and AP."""
    return {
        column: name.format(language=language, cutoff=LANGUAGE_DEPTH)
        for column, name in PER_LANGUAGE_MEASURE_TEMPLATES.items()
    }


def get_column_measures(selected: Sequence[Measure], computed: dict[str, Measure]) -> list[Measure]:
    """Return the `selected` measures, with each P_LD after its P in a multilingual task."""
    names = [measure.name for measure in selected]
    for depth in LANGUAGE_DEPTHS:
        plain, weighted = f"P@{depth}", f"P_LD@{depth}"
        is_included = depth == LANGUAGE_DEPTH or plain in names or weighted in names
        if is_included and {plain, weighted} <= computed.keys():
            names += [plain] if plain not in names else []
            names = [name for name in names if name != weighted]
            names.insert(names.index(plain) + 1, weighted)
    return [computed[name] for name in dict.fromkeys(names)]


def load_rankings(
    runs: list[Run], columns: list[str] | None = None, mapping: IdMapping | None = None
) -> Iterator[pl.DataFrame]:
    """Yield the stored rankings of `runs` in order, loading them in parallel threads.

    With `mapping`, `columns` must include topic, document and rank.
    """
    rankings = map_in_threads(lambda run: load_table(run.ranking, columns), runs)
    return map(mapping.map_ranking, rankings) if mapping else rankings


def compute_run_scores(
    version: QrelsVersion,
    settings: dict[str, Any],
    qrels: pl.DataFrame,
    runs: list[Run],
    report_progress: Callable[[int, int], None],
) -> Scores:
    """Return the scores of `runs` on each topic of `qrels`, keyed by run id as a string."""
    measures = parse_measures(settings["computed"])
    evaluation_settings = EvaluationSettings(settings["relevance_level"], version.top_grade)

    def iter_named_rankings() -> Iterator[tuple[str, pl.DataFrame]]:
        rankings = load_scored_rankings(version, runs, ["topic", "document", "rank"])
        for index, (run, ranking) in enumerate(zip(runs, rankings, strict=True)):
            report_progress(index, len(runs))
            yield str(run.pk), ranking

    try:
        if any(measure.needs_languages for measure in measures):
            languages = _get_document_languages(version, settings, qrels, runs)
            matcher = QrelsMatcher(qrels, measures, evaluation_settings, languages)
        else:
            _qrels, matcher = _build_matcher(qrels, measures, evaluation_settings)
        return score_with_matcher(matcher, iter_named_rankings(), measures)
    except MeasureError as error:
        raise ValidationError(str(error)) from error


@cached(
    LRUCache(MAX_CACHED_JUDGMENTS, getsizeof=lambda entry: entry[0].height),
    key=lambda qrels, measures, settings: (id(qrels), *measures, settings),
    lock=threading.Lock(),
)
def _build_matcher(
    qrels: pl.DataFrame, measures: list[Measure], settings: EvaluationSettings
) -> tuple[pl.DataFrame, QrelsMatcher]:
    """Index `qrels`, which costs more than scoring a run on them.

    The result includes `qrels`, so that no other frame gets its `id` while it is cached.
    """
    return qrels, QrelsMatcher(qrels, measures, settings, None)


def compute_judged_fractions(scores: Scores) -> dict[str, float]:
    """Map each run to the judged fraction of its top ten documents over the judged topics."""
    retrieved_counts = np.minimum(scores.values[RETRIEVED_MEASURE], JUDGED_DEPTH).sum(axis=1)
    unjudged_counts = np.rint(scores.values[UNJUDGED_MEASURE] * JUDGED_DEPTH).sum(axis=1)
    return dict(
        zip(
            scores.runs,
            divide_or_zero(retrieved_counts - unjudged_counts, retrieved_counts).tolist(),
            strict=True,
        )
    )


def _get_document_languages(
    version: QrelsVersion, settings: dict[str, Any], qrels: pl.DataFrame, runs: list[Run]
) -> pl.DataFrame:
    retrieved = pl.Series("document", [], pl.String)
    for ranking in load_rankings(runs, ["document"]):
        retrieved.append(get_id_mapping(version).map_retrieved_ids(ranking["document"]))
        if retrieved.n_chunks() > 20:
            retrieved = retrieved.unique().rechunk()
    catalog, codes = get_scoring_catalog(version, settings), settings["languages"]
    located = catalog.locate_documents(pl.concat([retrieved, qrels["document"]]))
    # Placeholders give zero scores to a language with no retrieved or judged document. Their ids
    # contain a space, so they cannot collide with a document id.
    placeholders = pl.DataFrame({"document": [f" {code}" for code in codes], "language": codes})
    # A document that was imported after freezing is unjudged, and counts for no language.
    return pl.concat(
        [located.select("document", pl.col("language").fill_null("und")), placeholders]
    )
