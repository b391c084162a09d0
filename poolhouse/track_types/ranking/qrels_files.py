"""A ranking track's qrels files, which have subtopics if a task has a diversity measure."""

import polars as pl
from django.conf import settings

from campaign.models import Task, Track
from cranfield.formats.files import Source
from cranfield.formats.qrels import Qrels, read_qrels
from cranfield.formats.qrels_details import write_detailed_qrels
lazy from cranfield.measures import parse_measures
lazy from cranfield.measures.registry import list_required_details


def has_diversity_measure(track: Track) -> bool:
    measure_lists = Task.objects.filter(track=track.pk).values_list("measures", flat=True)
    names = {name for measure_names in measure_lists for name in measure_names}
    return "subtopics" in list_required_details(parse_measures(names))


def read_track_qrels(track: Track, source: Source) -> Qrels:
    details = ["stratum", "subtopics"] if has_diversity_measure(track) else ["stratum"]
    qrels = read_qrels(source, limits=settings.LIMITS, details=details)
    if "subtopics" in details and "subtopics" not in qrels.judgments:
        qrels.report.warn(
            "no subtopics",
            "has no subtopics, and a task of the track has a diversity measure",
            "Write each line as: topic subtopic document grade.",
        )
    return qrels


def write_track_qrels(judgments: pl.DataFrame, track: Track) -> bytes:
    """Return a file that `read_track_qrels` reads as `judgments`."""
    if "subtopics" in judgments and not has_diversity_measure(track):
        judgments = judgments.drop("subtopics")
    return write_detailed_qrels(judgments)
