"""Reports on a run's answers. They reveal nuggets and judgments, so they require the qrels."""

from functools import cached_property

import polars as pl

from campaign.models import RequestUser
from campaign.storage.files import open_table
from cranfield.rag.assignments import build_assignment_records
from cranfield.rag.items import ASSIGNMENT_NAME, SUPPORT_NAME
from cranfield.rag.judged import join_judgments
from cranfield.rag.nuggets import group_nuggets, write_nuggets
from cranfield.rag.records import Record, write_objects
from poolhouse.track_types.rag import KIND
from poolhouse.track_types.rag.scorer import (
    load_answers,
    load_pinned_nuggets,
)
from runs.leaderboards.judged_reports import JudgedReports
from runs.leaderboards.rows import LeaderboardRow, get_natural_sort_key

CONTENT_TYPE = "application/jsonl; charset=utf-8"


class RagReports(JudgedReports):
    kind = KIND

    @cached_property
    def topics(self) -> list[str]:
        """The ids of the scored topics, in natural order."""
        topics, _scores = self.leaderboard.get_per_topic_scores(self.leaderboard.order, [])
        return sorted(topics, key=get_natural_sort_key)

    @cached_property
    def nuggets(self) -> pl.DataFrame:
        return load_pinned_nuggets(self.scoring.version)

    def build_records(self, row: LeaderboardRow, run_name: str, topics: list[str]) -> list[Record]:
        """Return the run's lines of an assignments file for `topics`."""
        answers = load_answers(self.scoring.version, topics, [row.run])
        # Keeping only the run's own items is several times quicker than joining all.
        names = pl.concat(
            [
                answers.unique("topic").join(self.nuggets, "topic").select(name=ASSIGNMENT_NAME),
                answers.select(name=SUPPORT_NAME),
            ]
        )
        is_own_item = pl.col("document").is_in(names["name"].implode())
        with open_table(self.scoring.qrels) as file:
            topic_qrels = pl.scan_parquet(file).filter(pl.col("topic").is_in(topics)).collect()
        judged_citations = self.scoring.settings["judged_citations"]
        qrels = topic_qrels.filter(is_own_item)
        judged = join_judgments(answers, self.nuggets, qrels, judged_citations)
        return build_assignment_records(judged, self.nuggets, topics, run_name)

    def build_answers(
        self, row: LeaderboardRow, topics: list[str], user: RequestUser
    ) -> list[Record]:
        """Return each topic's title, scores by measure name, judged nuggets and sentences."""
        track = self.leaderboard.task.track
        titles = self.get_question_texts(
            track.topics.visible_to(user).filter(identifier__in=topics), row.topic_language
        )
        scores = {}
        for name in self.leaderboard.measure_names:
            scored_topics, values = self.leaderboard.get_per_topic_scores(name, [row])
            scores[name] = dict(zip(scored_topics, values[0].tolist(), strict=True))
        return [
            {
                "topic": topic,
                "model_sources": self.scoring.version.model_sources,
                "nuggets": record["nuggets"],
                "sentences": record["sentences"],
                "title": titles.get(topic, ""),
                "scores": {name: values[topic] for name, values in scores.items()},
            }
            for topic, record in zip(topics, self.build_records(row, "", topics), strict=True)
        ]

    def export_assignments(self, row: LeaderboardRow) -> tuple[bytes, str, str]:
        """Return the content, name and content type of the run's file for `eval-nuggets`."""
        name = self.scoring.version.build_file_name(f"{row.run.name}-assignments")
        return write_objects(self.build_records(row, row.run.name, self.topics)), name, CONTENT_TYPE

    def export_nuggets(self) -> tuple[bytes, str, str]:
        """Return the content, name and content type of the scored topics' nugget file."""
        version = self.scoring.version
        with open_table(self.scoring.qrels) as file:
            topics = pl.scan_parquet(file).select(pl.col("topic").unique()).collect().to_series()
        nuggets = group_nuggets(self.nuggets)
        content = write_nuggets(
            {topic: nuggets.get(topic, []) for topic in sorted(topics, key=get_natural_sort_key)}
        )
        name = version.build_file_name(f"{self.leaderboard.task.slug}-nuggets")
        return content, name, CONTENT_TYPE
