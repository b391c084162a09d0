"""Labels, measures, task defaults and wording of a classification track."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from campaign.models import Task, Track
from campaign.track_types import Grading, TrackType, Wording
from cranfield.formats.topics import read_topics
from poolhouse.track_types.classification import KIND, judging_text
from poolhouse.track_types.classification.label_codes import LabelCodec, format_labels
lazy from cranfield.classification.measures import LABEL_MEASURES, parse_label_measures
lazy from poolhouse.track_types.classification.label_settings import validate_labels


class ClassificationTrackType(TrackType):
    name = KIND
    label = _("Classification")
    grading = Grading(is_ordered=False, has_opaque_grades=True)
    wording = Wording(
        **judging_text.JUDGING_WORDING,
        run_download=_("Download as TSV"),
        judged_fraction_help=_(
            "The share of a run's items that have gold labels. The others are not scored."
        ),
        judgment_import_help=_(
            "Give a table with the columns id and label, or JSON Lines with those fields. "
            "In a multi-label track, separate an item's labels with semicolons."
        ),
        run_file_help=_(
            "Choose it, or drop it here: a table with the columns id and label, or JSON Lines "
            "with those fields."
        ),
    )
    tabs = [("items", _("Items and labels"))]
    item_import_tab = "items"
    task_defaults = {"measures": ["macro_f1", "accuracy", "macro_precision", "macro_recall"]}
    unused_task_fields = ["depth", "relevance_level", "drop_topics_without_relevant"]
    file_suffix = "tsv"
    read_topics = staticmethod(read_topics)

    def parse_measures(self, names: Iterable[str]) -> list[Any]:
        return parse_label_measures(names)

    def get_measure_definitions(self) -> Iterable[Any]:
        return LABEL_MEASURES.values()

    def validate_track(self, track: Track) -> None:
        validate_labels(track)

    def validate_task(self, task: Task) -> None:
        for measure in parse_label_measures(task.measures):
            if measure.label is not None and measure.label not in task.track.grades.values():
                reason = _("The track has no label “%s”. Add it under Items and labels first.")
                raise ValidationError({"measures": reason % measure.label})

    def get_grade_labels(self, track: Track, grades: Iterable[int] = ()) -> dict[int, str]:
        codec = LabelCodec.from_track(track)
        labels_by_grade = codec.decode_grades(grades if codec.multi_label else None)
        return {grade: format_labels(labels) for grade, labels in labels_by_grade.items()}

    def format_grade(self, track: Track, grade: int) -> str:
        # A page formats many grades of one `track` instance, so they are decoded in one query.
        labels_by_grade = vars(track).setdefault("_labels_by_grade", {})
        if grade not in labels_by_grade:
            labels_by_grade |= LabelCodec.from_track(track).decode_grades(None)
        return format_labels(labels_by_grade.setdefault(grade, [str(grade)]))

    def encode_labels(self, track: Track, labels: Sequence[str]) -> int:
        codec = LabelCodec.from_track(track)
        if unknown_labels := [label for label in labels if label not in codec.codes_by_name]:
            raise ValidationError(judging_text.UNKNOWN_LABEL % {"label": unknown_labels[0][:200]})
        if not codec.multi_label and len(labels) != 1:
            raise ValidationError(str(judging_text.ONE_LABEL_REQUIRED))
        return codec.encode_labels([labels])[0]
