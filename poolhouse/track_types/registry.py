"""The installed track types, and their registration with each app."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from django.urls import URLResolver, include, path

from assessments.track_types import JUDGING_SCHEMES, JudgingScheme
from campaign.models import Task
from campaign.track_types import TRACK_TYPES, TrackType
from poolhouse.campaign_file.track_types import CAMPAIGN_FILE_EXTENSIONS, CampaignFileExtension
from poolhouse.exports.track_types import EXPORTERS, Exporter
from poolhouse.track_types import TRACK_TYPE_PACKAGES
from runs.track_types import RUN_FORMAT_FACTORIES, SCORERS, RunFormat, Scorer


@dataclass(frozen=True, kw_only=True)
class TrackTypeDefinition:
    track_type: TrackType
    build_run_format: Callable[[Task], RunFormat]
    scorer: Scorer
    judging_scheme: JudgingScheme
    exporter: Exporter
    campaign_file_extension: CampaignFileExtension | None = None
    # Module paths of the type's URLconfs, if it has its own pages or API endpoints.
    page_urlconf: str | None = None
    api_urlconf: str | None = None
    # Lazily imported modules that the type's pages need. A web process imports them at its start.
    preloaded_modules: tuple[str, ...] = ()


DEFINITIONS: dict[str, TrackTypeDefinition] = {}


def register_track_type(definition: TrackTypeDefinition) -> None:
    name = definition.track_type.name
    DEFINITIONS[name] = definition
    TRACK_TYPES[name] = definition.track_type
    RUN_FORMAT_FACTORIES[name] = definition.build_run_format
    SCORERS[name] = definition.scorer
    JUDGING_SCHEMES[name] = definition.judging_scheme
    EXPORTERS[name] = definition.exporter
    if definition.campaign_file_extension:
        CAMPAIGN_FILE_EXTENSIONS[name] = definition.campaign_file_extension


def register_installed_track_types() -> None:
    for package in TRACK_TYPE_PACKAGES:
        register_track_type(import_module(f"{package}.definition").DEFINITION)


def build_page_patterns() -> list[URLResolver]:
    urlconfs = (definition.page_urlconf for definition in DEFINITIONS.values())
    return [path("", include(urlconf)) for urlconf in urlconfs if urlconf]


def build_api_patterns() -> list[URLResolver]:
    urlconfs = (definition.api_urlconf for definition in DEFINITIONS.values())
    return [path("", include(urlconf)) for urlconf in urlconfs if urlconf]
