"""Verdicts, task defaults, wording and question files of a question answering track."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from campaign.models import Topic, Track, User
from campaign.track_types import Grading, TopicFileFormat, TrackType, Wording
from cranfield.qa.answers import GRADE_BY_VERDICT, VERDICT_BY_GRADE, VERDICT_LABELS
from cranfield.qa.questions import read_questions, write_question_lines
from poolhouse.track_types.qa import KIND
lazy from campaign.topics.changes import TopicFieldChange
lazy from campaign.topics.imports import TopicFile, TopicImportReport
lazy from cranfield.qa.measures import QA_MEASURES, parse_qa_measures
lazy from poolhouse.track_types.qa.answer_keys import compare_keys, store_keys, store_question_types


class QaTrackType(TrackType):
    name = KIND
    label = _("Question answering")
    grading = Grading(
        is_ordered=False,
        fixed_labels={
            str(grade): VERDICT_LABELS[verdict] for verdict, grade in GRADE_BY_VERDICT.items()
        },
        letters=VERDICT_BY_GRADE,
        relevant_grades=[GRADE_BY_VERDICT["R"]],
    )
    wording = Wording(
        items=_("Answers"),
        item_position=_("Answer {number} of {total}"),
        items_added=_("More answers have been added to your list."),
        all_judged=_("Every answer has a verdict."),
        unjudged_items=_(
            "Answers without a verdict: {count}. They stay unjudged, and the organizers see that."
        ),
        relevant=_("Right"),
        none_relevant=_("None right"),
        topics_without_relevant=_("Questions with no right answer:"),
        judged_fraction_help=_(
            "The share of a run's answers that have a verdict. "
            "A dash anywhere is a figure that is undefined."
        ),
        fixed_grades_error=_(
            "Answers are always judged R, W, X or U. Leave the grade scale as it was."
        ),
        judgment_import_help=_(
            "Give judged runs: each line starts with R, W, X or U. NILs are judged by rule."
        ),
        depth_help=_("The most answers that a run may give to a question."),
        run_file_help=_(
            "Choose it, or drop it here. Each line is “type question tag confidence document "
            "answer”, with - for no confidence and NIL for no answer. JSON Lines work too."
        ),
    )
    command_keys = {"undo": "Z", "review": "J"}
    tabs = [("answers", _("Answers"))]
    main_plot = "accuracy-by-confidence"
    task_defaults = {
        "quota": 2,
        "depth": 3,
        "measures": ["accuracy", "CWS", "K1", "r", "MRR", "c@1"],
    }
    unused_task_fields = ["relevance_level", "drop_topics_without_relevant"]
    topic_formats = {
        "lines": TopicFileFormat(_("QA@CLEF lines"), "txt", "text/plain", write_question_lines)
    }
    read_topics = staticmethod(read_questions)

    def parse_measures(self, names: Iterable[str]) -> list[Any]:
        return parse_qa_measures(names)

    def get_measure_definitions(self) -> Iterable[Any]:
        return QA_MEASURES

    def get_topic_attributes(self, topic: Topic) -> dict[str, str]:
        return {"type": topic.question_type}

    def compare_topic_data(
        self,
        track: Track,
        topic_file: TopicFile,
        topics: Mapping[str, Topic],
        report: TopicImportReport,
        actor: User | None,
    ) -> None:
        change_set, types = report.change_set, topic_file.question_types
        # Before any comparison of keys, because a preview shows the stored answers.
        if topic_file.keys and actor and not track.is_overseen_by(actor):
            raise ValidationError(_("Someone who is on a team cannot import known answers."))
        change_set.changes += [
            TopicFieldChange(identifier, "", "type", topics[identifier].question_type, new_type)
            for identifier, new_type in types.items()
            if identifier in topics and topics[identifier].question_type != new_type
        ]
        compare_keys(track, topic_file.keys, change_set)
        if untyped_ids := set(change_set.added_topics) - types.keys():
            reason = _("questions with no stated type were taken as factoids: %d")
            report.warn(
                "no type", reason % len(untyped_ids), str(_("Change any others under Answers."))
            )

    def store_topic_data(
        self, track: Track, topic_file: TopicFile, report: TopicImportReport, actor: User | None
    ) -> None:
        store_question_types(track, topic_file.question_types, actor=actor)
        store_keys(track, topic_file.keys, report, actor=actor)
