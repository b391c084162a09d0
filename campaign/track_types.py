"""The track type interface that tracks, tasks and topics use, and the registry of types.

The implementations are the packages of `poolhouse.track_types`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Protocol

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text

    from campaign.models import Task, Topic, Track, User
    from campaign.topics.imports import TopicFile, TopicImportReport
    from cranfield.formats.topics import Topic as FileTopic
    from cranfield.formats.topics import Topics

DEFAULT_TRACK_TYPE = "ranking"
MAX_GRADE = 9


class Feature(Enum):
    """A group of shared functions that applies to some track types only."""

    # A run ranks documents: baselines, fusion, run reports and the reusability analysis.
    RANKED_RUNS = auto()
    # A pool item is a whole document: assessors' search, the image grid and the relevance level.
    DOCUMENT_JUDGMENTS = auto()


@dataclass(frozen=True)
class Grading:
    """The grades that assessors give. The default is an ordered scale that organizers choose."""

    # Required by the highest and lowest grade rules, relevance levels and ordinal agreement.
    is_ordered: bool = True
    # Labels by grade, if organizers cannot choose the scale.
    fixed_labels: Mapping[str, str] = field(default_factory=dict)
    # Letters that replace the digits, on pages and as keyboard shortcuts.
    letters: Mapping[int, str] = field(default_factory=dict)
    # The grades that count as relevant, if the task's relevance level does not decide.
    relevant_grades: Sequence[int] = ()
    # If true, a grade is only a code for its label. It is not displayed, is no keyboard shortcut
    # and says nothing of relevance. The type validates the scale, and has its own page to edit it.
    has_opaque_grades: bool = False

    def format_grade(self, grade: int) -> str:
        return self.letters.get(grade, str(grade))

    def get_relevant_grades(self, relevance_level: int) -> list[int]:
        return list(self.relevant_grades or range(relevance_level, MAX_GRADE + 1))


@dataclass(frozen=True)
class Wording:
    """Texts of shared pages that name a type's items. The defaults describe graded documents."""

    items: Text = _("Documents")
    item_position: Text = _("Document {number} of {total}")
    all_items: Text = _("All documents")
    last_open_item: Text = _("This is the only document left.")
    items_added: Text = _("More documents have been added to your list.")
    all_judged: Text = _("Every document has a grade.")
    unjudged_items: Text = _(
        "Documents without a grade: {count}. They stay unjudged, and the organizers see that."
    )
    relevant: Text = _("Relevant")
    none_relevant: Text = _("None relevant")
    topics_without_relevant: Text = _("Topics with no relevant document:")
    run_download: Text = _("Download as plain text")
    judged_fraction_help: Text = _("The share of a run's items that have a judgment.")
    # A leaderboard's footnote. %(count)s is the number of runs with unjudged items, and is not 0.
    unjudged_runs_note: Text = ""
    fixed_grades_error: Text = _("This kind of track has a fixed grade scale. Leave it as it was.")
    # %(grades)s is the track's grade scale.
    judgment_import_help: Text = _(
        "The track's grades are %(grades)s. A negative grade means pooled but unjudged."
    )
    # Each of these replaces its form field's help text, unless it is empty.
    depth_help: Text = ""
    run_file_help: Text = ""


@dataclass(frozen=True)
class TaskSetting:
    """A positive integer in `Task.type_settings`, the task form, the API and the campaign file."""

    label: Text
    help_text: Text
    # If None, the setting may be left empty.
    default: int | None = None


@dataclass(frozen=True)
class TopicFileFormat:
    label: Text
    suffix: str
    content_type: str
    # Takes the topics and the document languages. None for a format that `write_topics` knows.
    write: Callable[[list[FileTopic], list[str]], bytes] | None = None


def can_rank_runs(measure: Any) -> bool:
    """Return whether some values of `measure` are better than others."""
    return measure.higher_is_better is not None


class TrackType(Protocol):
    """A subclass inherits the defaults, and must define the members that have none."""

    # Stored in `Track.kind`. It also names the directory in templates/track_types/.
    name: str
    label: Text
    read_topics: Callable[..., Topics]
    features: frozenset[Feature] = frozenset()
    grading: Grading = Grading()
    wording: Wording = Wording()
    # Keyboard shortcuts by judging command. They must differ from `grading.letters`.
    command_keys: Mapping[str, str] = {"undo": "U", "review": "R"}
    # The URL name and label of each additional tab that a track's overseers see.
    tabs: Sequence[tuple[str, Text]] = ()
    # The key in `runs.plots.registry.PLOTS` of the plot that accompanies a leaderboard.
    main_plot: str | None = None
    # The URL name of the tab that adds the items to judge, if no pool is built from the runs.
    item_import_tab: str | None = None
    task_defaults: Mapping[str, Any] = {}
    unused_task_fields: Sequence[str] = ()
    # Labels of the type's models whose rows go with their `topic` into the next edition.
    topic_models: Sequence[str] = ()
    # The type's own settings of a task, by name.
    task_settings: Mapping[str, TaskSetting] = {}
    # The type's own formats of topic downloads, by name. They precede the shared ones.
    topic_formats: Mapping[str, TopicFileFormat] = {}
    # The suffix of the run files and qrels files that the site writes.
    file_suffix: str = "txt"

    def parse_measures(self, names: Iterable[str]) -> list[Any]:
        """Return the measures, or raise `MeasureError` for a name that the type lacks.

        Leaderboards read each measure's `name`, `explanation`, `is_count` and `higher_is_better`.
        If that is None, the measure is displayed, but no run is ranked, tested or plotted by it.
        """

    def get_measure_definitions(self) -> Iterable[Any]:
        """Return the measures that the task form lists."""

    def validate_track(self, track: Track) -> None:
        """Raise ValidationError if the type does not allow saving `track` with these settings."""
        return

    def get_grade_labels(self, track: Track, grades: Iterable[int] = ()) -> dict[int, str]:
        """Return labels by grade. A grade of `grades` is valid if and only if it is a key.

        A type with too many valid grades to list may omit those that are not in `grades`.
        """
        return dict(track.grade_scale)

    def format_grade(self, track: Track, grade: int) -> str:
        return self.grading.format_grade(grade)

    def encode_labels(self, track: Track, labels: Sequence[str]) -> int:
        """Return the grade of a judgment that is given as `labels`, or raise ValidationError."""
        raise ValidationError(_("This track's judgments have a grade, and no labels."))

    def validate_task(self, task: Task) -> None:
        """Raise ValidationError if the type does not allow saving `task` with these settings."""
        return

    def scores_subtopics(self, track: Track) -> bool:
        """Return whether topics' subtopics are edited, and marked by assessors."""
        return False

    def get_topic_attributes(self, topic: Topic) -> dict[str, str]:
        """Return the fields that topic downloads add to each text of `topic`."""
        return {}

    def compare_topic_data(
        self,
        track: Track,
        topic_file: TopicFile,
        topics: Mapping[str, Topic],
        report: TopicImportReport,
        actor: User | None,
    ) -> None:
        """Add to `report` the changes that `store_topic_data` would make to `topics`."""
        return

    def store_topic_data(
        self, track: Track, topic_file: TopicFile, report: TopicImportReport, actor: User | None
    ) -> None:
        """Store the data in `topic_file` other than the topics' texts."""
        return

    @property
    def has_ranked_runs(self) -> bool:
        return Feature.RANKED_RUNS in self.features

    @property
    def judges_documents(self) -> bool:
        return Feature.DOCUMENT_JUDGMENTS in self.features

    @property
    def templates(self) -> TemplateParts:
        return TemplateParts(self.name)


@dataclass(frozen=True)
class TemplateParts:
    """Resolves `{% include track.type.templates.NAME %}` to the type's template or the default."""

    type_name: str

    def __getitem__(self, template_name: str) -> list[str]:
        return [
            f"track_types/{directory}/{template_name}.html"
            for directory in (self.type_name, "default")
        ]


TRACK_TYPES: dict[str, TrackType] = {}


def get_track_type_choices() -> list[tuple[str, Text]]:
    return [(name, track_type.label) for name, track_type in TRACK_TYPES.items()]


def get_kinds_with_feature(feature: Feature) -> list[str]:
    """Return the values of `Track.kind` whose types have `feature`, for use in queries."""
    return [name for name, track_type in TRACK_TYPES.items() if feature in track_type.features]
