"""The ranked retrieval track type."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from django.utils.translation import gettext_lazy as _

from assessments.track_types import JudgingScheme
from campaign.models import Task, Track
from campaign.track_types import Feature, TrackType, Wording
from cranfield.formats.files import Source
from cranfield.formats.qrels import Qrels
from cranfield.formats.topics import read_topics
from poolhouse.track_types.ranking.exports import RankingExporter
from poolhouse.track_types.ranking.qrels_files import (
    has_diversity_measure,
    read_track_qrels,
    write_track_qrels,
)
from poolhouse.track_types.ranking.scorer import RankingScorer
from poolhouse.track_types.registry import TrackTypeDefinition
from runs.track_types import RunFormat
lazy from cranfield import measures
lazy from cranfield.formats.runs import write_run
lazy from cranfield.validation import check_run, report_topic_mismatches
lazy from runs.submissions.storage import store_ranking


class RankingTrackType(TrackType):
    name = "ranking"
    label = _("Ranked retrieval")
    features = frozenset({Feature.RANKED_RUNS, Feature.DOCUMENT_JUDGMENTS})
    wording = Wording(
        run_download=_("Download as TREC text"),
        judged_fraction_help=_(
            "The share of a run's top ten that has a judgment. The rest counts as not relevant, "
            "so a run with a low share may be better than it scores."
        ),
    )
    command_keys = {"undo": "U", "review": "R", "grid": "V"}
    main_plot = "recall-precision"
    read_topics = staticmethod(read_topics)

    def parse_measures(self, names: Iterable[str]) -> list[Any]:
        return measures.parse_measures(names)

    def get_measure_definitions(self) -> Iterable[Any]:
        return measures.list_measure_definitions()

    def scores_subtopics(self, track: Track) -> bool:
        return has_diversity_measure(track)


class RankingJudgingScheme(JudgingScheme):
    def read_judgments(self, track: Track, source: Source) -> Qrels:
        return read_track_qrels(track, source)

    def write_qrels(self, judgments: pl.DataFrame, track: Track) -> bytes:
        return write_track_qrels(judgments, track)


def build_run_format(task: Task) -> RunFormat:
    return RunFormat(
        check_run, report_topic_mismatches, lambda run: store_ranking(run.ranking), write_run
    )


DEFINITION = TrackTypeDefinition(
    track_type=RankingTrackType(),
    build_run_format=build_run_format,
    scorer=RankingScorer(),
    judging_scheme=RankingJudgingScheme(),
    exporter=RankingExporter(),
)
