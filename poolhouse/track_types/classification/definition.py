"""The classification track type."""

from campaign import hooks
from poolhouse.campaign_file.track_types import CampaignFileExtension
from poolhouse.track_types.classification.campaign_file import (
    TRACK_KEYS,
    configure_labels,
    load_item_keys,
)
from poolhouse.track_types.classification.exports import ClassificationExporter
from poolhouse.track_types.classification.judging import ClassificationJudgingScheme
from poolhouse.track_types.classification.models import LabelSet
from poolhouse.track_types.classification.run_format import build_run_format
from poolhouse.track_types.classification.scorer import ClassificationScorer
from poolhouse.track_types.classification.track_type import ClassificationTrackType
from poolhouse.track_types.registry import TrackTypeDefinition

# A deletion does not list label sets, which are meaningless without the judgments that it lists.
hooks.get_deletion_categories.register(lambda: {LabelSet: []})

DEFINITION = TrackTypeDefinition(
    track_type=ClassificationTrackType(),
    build_run_format=build_run_format,
    scorer=ClassificationScorer(),
    judging_scheme=ClassificationJudgingScheme(),
    exporter=ClassificationExporter(),
    campaign_file_extension=CampaignFileExtension(TRACK_KEYS, load_item_keys, configure_labels),
    page_urlconf="poolhouse.track_types.classification.urls",
    api_urlconf="poolhouse.track_types.classification.api.urls",
    preloaded_modules=(
        "poolhouse.track_types.classification.reports",
        "cranfield.classification.scoring",
        "scipy.sparse",
    ),
)
