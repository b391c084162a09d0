"""The part of a track type that loads its own keys of a track's section in a campaign file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from campaign.models import Track
    from campaign.models.imports import LoadRecord
    from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation
    from poolhouse.campaign_file.topics import TopicLoader


@dataclass(frozen=True)
class CampaignFileExtension:
    # The schema of each key that the type adds to `TRACK_SCHEMA`. Other types must not have them.
    keys: Mapping[str, Any]
    # Merges the keys' content. It runs after the track's topics and tasks are loaded.
    load: Callable[[TopicLoader], None]
    # Takes the arguments of `merge_settings` up to `section`, and sets fields of the track before
    # it is saved. Returns whether it must be saved.
    configure: (
        Callable[[CampaignMerge, LoadRecord, KeyLocation, Track, dict[str, Any]], bool] | None
    ) = None


CAMPAIGN_FILE_EXTENSIONS: dict[str, CampaignFileExtension] = {}
