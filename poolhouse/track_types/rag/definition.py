"""The generated-answer track type."""

from pathlib import Path

from poolhouse.campaign_file.track_types import CampaignFileExtension
from poolhouse.track_types.rag.campaign_file import load_nuggets
from poolhouse.track_types.rag.exports import RagExporter
from poolhouse.track_types.rag.judging import RagJudgingScheme
from poolhouse.track_types.rag.run_format import build_run_format
from poolhouse.track_types.rag.scorer import RagScorer
from poolhouse.track_types.rag.track_type import RagTrackType
from poolhouse.track_types.registry import TrackTypeDefinition

DEFINITION = TrackTypeDefinition(
    track_type=RagTrackType(),
    build_run_format=build_run_format,
    scorer=RagScorer(),
    judging_scheme=RagJudgingScheme(),
    exporter=RagExporter(),
    campaign_file_extension=CampaignFileExtension({"nuggets": Path}, load_nuggets),
    page_urlconf="poolhouse.track_types.rag.urls",
    api_urlconf="poolhouse.track_types.rag.api.urls",
    preloaded_modules=("poolhouse.track_types.rag.reports",),
)
