"""Per-question reports of a question answering leaderboard.

They reveal each question's answers, or that it has none, so they require access to the qrels.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from campaign.common.csv_export import format_spreadsheet_csv
from campaign.models import Topic
from campaign.storage.files import load_table
from campaign.topics.deletions import get_deletion_times
from cranfield.qa.answers import QUESTION_TYPES
from cranfield.qa.judged import extract_questions, join_verdicts
from cranfield.qa.runs import write_answers
from poolhouse.track_types.qa import KIND
from poolhouse.track_types.qa.scorer import format_typed_measure_name
from runs.leaderboards.judged_reports import JudgedReports
from runs.leaderboards.rows import LeaderboardRow
from runs.scores.qrels import load_ranking


@dataclass
class OracleCombination:
    """The result of an oracle that selects, per question, a run whose first answer is right."""

    type: str
    questions: int
    right: int
    best_run_right: int

    @property
    def accuracy(self) -> float:
        return self.right / self.questions

    @property
    def best_run_accuracy(self) -> float:
        return self.best_run_right / self.questions


class QaReports(JudgedReports):
    kind = KIND

    @cached_property
    def qrels(self) -> pl.DataFrame:
        return load_table(self.scoring.qrels)

    @cached_property
    def questions(self) -> pl.DataFrame:
        """The columns topic, type and has_none, in the topic order of the per-topic scores."""
        return extract_questions(self.qrels).sort("topic")

    @cached_property
    def deletion_times(self) -> dict[str, datetime]:
        return get_deletion_times(self.scoring.version)

    def get_judged_answers(self, row: LeaderboardRow) -> pl.DataFrame:
        return join_verdicts(load_ranking(row.run, self.deletion_times), self.qrels)

    def get_all_answers(self, row: LeaderboardRow) -> pl.DataFrame:
        """Return the judged answers of `row`, plus a row of nulls per unanswered question."""
        answers = self.questions.join(self.get_judged_answers(row).drop("type"), "topic", "left")
        return answers.sort("topic", "rank")

    def export_judged_run(self, row: LeaderboardRow) -> tuple[bytes, str]:
        name = self.scoring.version.build_file_name(f"{row.run.name}-judged")
        return write_answers(self.get_judged_answers(row), row.run.name), name

    def export_questions_csv(self, texts: dict[str, str]) -> tuple[str, str, str]:
        """Return the content, name and content type of the file for `eval-qa --questions`."""
        rows = [
            [topic, code, texts.get(topic) or "?", "yes" if has_none else "no"]
            for topic, code, has_none in self.questions.rows()
        ]
        content = format_spreadsheet_csv(["id", "type", "question", "no_answer"], rows)
        return content, f"{self.leaderboard.task.slug}-questions.csv", "text/csv; charset=utf-8"

    def count_correct_runs(self) -> pl.DataFrame:
        """Return `questions` with a column `runs`: how many visible runs answer each correctly."""
        correct_counts = (
            self.leaderboard.get_per_topic_scores("right")[1].sum(axis=0)
            if self.leaderboard.rows
            else 0
        )
        return self.questions.with_columns(runs=pl.lit(correct_counts).cast(pl.Int64))

    def compute_combinations(self) -> list[OracleCombination]:
        """Return the oracle's result on all questions, and per type if there are several."""
        if not self.leaderboard.rows:
            return []
        is_correct, types = (
            self.leaderboard.get_per_topic_scores("right")[1] > 0,
            self.questions["type"].to_numpy(),
        )
        matrices_by_type = {"all": is_correct}
        if len(set(types)) > 1:
            matrices_by_type |= {
                name: is_correct[:, types == code]
                for code, name in QUESTION_TYPES.items()
                if code in types
            }
        return [
            OracleCombination(
                name, matrix.shape[1], int(matrix.any(axis=0).sum()), int(matrix.sum(axis=1).max())
            )
            for name, matrix in matrices_by_type.items()
        ]


def get_question_type_labels() -> dict[str, Any]:
    return {name: Topic.QuestionType(code).label for code, name in QUESTION_TYPES.items()}


def get_scores_by_question_type(row: LeaderboardRow, measure: str) -> dict[str, float | None]:
    """Return the score of `row` on `measure` by type name, for each type that the task has."""
    names = {name: format_typed_measure_name(measure, name) for name in QUESTION_TYPES.values()}
    return {name: row.means[key] for name, key in names.items() if key in row.means}
