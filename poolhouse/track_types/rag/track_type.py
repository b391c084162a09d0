"""Measures, task defaults and topic files of a generated-answer track."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext_lazy as _

from campaign.models import Task
from campaign.track_types import Grading, TrackType
from cranfield.formats.topics import read_topics
from poolhouse.track_types.rag import KIND
from poolhouse.track_types.rag.judging_text import GRADE_LABELS, WORDING
from poolhouse.track_types.rag.task_settings import TASK_SETTINGS, validate_limits_against_runs
lazy from cranfield.rag.measures import ANSWER_MEASURES, parse_answer_measures


class RagTrackType(TrackType):
    name = KIND
    label = _("Generated answers")
    grading = Grading(
        fixed_labels=GRADE_LABELS,
        relevant_grades=[1, 2],
    )
    wording = replace(
        WORDING,
        items=_("Items"),
        relevant=_("Supported"),
        none_relevant=_("None supported"),
        topics_without_relevant=_("Topics with no supported nugget or sentence:"),
        depth_help=_("The most documents that an answer may cite or list as references."),
        run_file_help=_(
            "Choose it, or drop it here. JSON Lines in the form of TREC RAG 2024 or 2025, NeuCLIR "
            "or RAGTIME. The file may be compressed."
        ),
        run_download=_("Download as JSON Lines"),
        judged_fraction_help=_("The share of a run's nuggets and citations that have a judgment."),
        unjudged_runs_note=_(
            "Runs with unjudged nuggets or citations, which earn no credit: %(count)s. Their "
            "scores may change with more judgments."
        ),
        fixed_grades_error=_("Support is always none, partial or full. Leave the scale as it was."),
        judgment_import_help=_(
            "Give an assignments file: JSON Lines with run_id, qid and nuggets, each with its "
            "assignment. Import the nuggets and upload the runs first."
        ),
    )
    tabs = [("nuggets", _("Nuggets")), ("cited-documents", _("Cited documents"))]
    task_defaults = {
        "depth": 100,
        "measures": [
            "nugget_vital_strict",
            "nugget_all",
            "support_precision",
            "support_recall",
            "length",
        ],
    }
    unused_task_fields = ["relevance_level", "drop_topics_without_relevant"]
    task_settings = TASK_SETTINGS
    topic_models = ["rag.StoredNugget"]
    file_suffix = "jsonl"
    read_topics = staticmethod(read_topics)

    def parse_measures(self, names: Iterable[str]) -> list[Any]:
        return parse_answer_measures(names)

    def get_measure_definitions(self) -> Iterable[Any]:
        return ANSWER_MEASURES

    def validate_task(self, task: Task) -> None:
        validate_limits_against_runs(task)
