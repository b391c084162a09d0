"""A question answering track's answer keys and judged runs in an exported test collection."""

from collections.abc import Iterator, Mapping
from typing import Any

from campaign.models import AnswerKey, Track
from poolhouse.exports.track_types import Exporter
lazy from cranfield.qa.runs import write_answers
lazy from poolhouse.exports.topic_selection import ExportedTopics
lazy from poolhouse.exports.writers import ExportFile
lazy from poolhouse.track_types.qa.answer_keys import build_answer_keys_csv
lazy from poolhouse.track_types.qa.reports import QaReports
lazy from runs.leaderboards.leaderboard import Leaderboard


class QaExporter(Exporter):
    def export_topic_data(
        self, track: Track, topics: ExportedTopics, section: dict[str, Any]
    ) -> Iterator[ExportFile]:
        keys = AnswerKey.objects.filter(topic__in=topics.get_stored_topics(track))
        if keys.exists():
            section["answers"] = f"topics/{track.slug}/answers.csv"
            yield section["answers"], build_answer_keys_csv(track, keys)[0]

    def export_results(
        self, leaderboard: Leaderboard, stems: Mapping[int, str]
    ) -> Iterator[ExportFile]:
        """Yield the judged runs and the questions, which are the input of `poolhouse eval-qa`."""
        leaderboard.shows_qrels = True
        reports, directory = QaReports(leaderboard), _get_results_directory(leaderboard)
        texts = reports.get_question_texts(leaderboard.task.track.topics.all())
        yield f"{directory}/questions.csv", reports.export_questions_csv(texts)[0]
        for row in leaderboard.rows:
            yield (
                f"{directory}/{stems[row.run.pk]}.txt",
                write_answers(reports.get_judged_answers(row), row.name),
            )

    def format_scoring_instructions(self, leaderboard: Leaderboard) -> str:
        directory = _get_results_directory(leaderboard)
        return (
            "This is question answering: its runs are QA@CLEF lines, its qrels and results are "
            "judged lines, and this prints the same figures:\n\n"
            f"    poolhouse eval-qa {directory}/RUN.txt --questions {directory}/questions.csv"
        )


def _get_results_directory(leaderboard: Leaderboard) -> str:
    return f"results/{leaderboard.task.slug}/{leaderboard.split}"
