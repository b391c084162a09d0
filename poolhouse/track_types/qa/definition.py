"""The question answering track type."""

from importlib import import_module
from pathlib import Path

from poolhouse.campaign_file.schema import MappingSchema
from poolhouse.campaign_file.track_types import CampaignFileExtension
from poolhouse.track_types.qa.campaign_file import load_answer_keys
from poolhouse.track_types.qa.exports import QaExporter
from poolhouse.track_types.qa.judging import QaJudgingScheme
from poolhouse.track_types.qa.run_format import build_run_format
from poolhouse.track_types.qa.scorer import QaScorer
from poolhouse.track_types.qa.track_type import QaTrackType
from poolhouse.track_types.registry import TrackTypeDefinition

import_module("poolhouse.track_types.qa.plots")  # Registers the type's plot.

DEFINITION = TrackTypeDefinition(
    track_type=QaTrackType(),
    build_run_format=build_run_format,
    scorer=QaScorer(),
    judging_scheme=QaJudgingScheme(),
    exporter=QaExporter(),
    campaign_file_extension=CampaignFileExtension(
        {"answers": Path, "patterns": MappingSchema(Path)}, load_answer_keys
    ),
    page_urlconf="poolhouse.track_types.qa.urls",
    api_urlconf="poolhouse.track_types.qa.api.urls",
    preloaded_modules=(
        "poolhouse.track_types.qa.reports",
        "poolhouse.track_types.qa.nil_judgments",
    ),
)
