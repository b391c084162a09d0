"""A run's ranking for one topic, and topic titles, restricted to what the user may see."""

from dataclasses import dataclass

import polars as pl
from django.db.models import F

from campaign.common.errors import NotFoundError
from campaign.documents.id_mappings import get_id_mapping
from campaign.models import RequestUser, Topic, TopicText
from campaign.storage.files import open_table
from campaign.teams.agreements import must_accept_agreement
from campaign.topics.access import must_accept_agreement_for_topics
from campaign.topics.deletions import get_deletion_times
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.rows import LeaderboardRow


@dataclass
class TopicRanking:
    row: LeaderboardRow
    # The run's score on this topic for the selected measure.
    value: float
    # Columns: rank, document, score, grade. The grade is null if unjudged or hidden from the user.
    documents: pl.DataFrame
    shows_grades: bool
    # The relevant documents that the run did not retrieve, with their grades.
    missed: pl.DataFrame


def get_topic_or_404(selection: AnalysisSelection, requested_topic: str | None) -> str:
    if not selection.topics or (requested_topic and requested_topic not in selection.topics):
        raise NotFoundError
    return requested_topic or selection.topics[0]


def get_topic_ranking(
    selection: AnalysisSelection, row: LeaderboardRow, topic: str, user: RequestUser
) -> TopicRanking:
    selection.require_rankings()
    if not row.shows_run:
        raise NotFoundError
    shows_grades = selection.leaderboard.shows_qrels and not must_accept_agreement(
        user, selection.leaderboard.task.campaign
    )
    grades = _load_topic_rows(selection.scoring.qrels.name, topic, "grade").filter(
        pl.col("grade") >= 0
    )
    deleted_at = get_deletion_times(selection.scoring.version).get(topic)
    # A run created after the topic's deletion answers a later topic that reuses the id.
    if not shows_grades or (deleted_at and deleted_at < row.run.created_at):
        grades = grades.clear()
    ranking = _load_topic_rows(row.run.ranking.name, topic, "rank", "score")
    if mapping := get_id_mapping(selection.scoring.version):
        ranking = mapping.map_ranking(ranking.with_columns(topic=pl.lit(topic))).drop("topic")
    relevant = grades.filter(pl.col("grade") >= selection.scoring.settings["relevance_level"])
    missed = relevant.join(ranking, on="document", how="anti")
    return TopicRanking(
        row,
        float(selection.get_scores([row])[0, selection.topics.index(topic)]),
        ranking.join(grades, on="document", how="left").sort("rank"),
        shows_grades,
        missed.sort("grade", "document", descending=[True, False]),
    )


def _load_topic_rows(file_name: str | None, topic: str, *columns: str) -> pl.DataFrame:
    with open_table(str(file_name)) as file:
        rows = pl.scan_parquet(file).filter(pl.col("topic") == topic)
        return rows.select(pl.col("document").cast(pl.String), *columns).collect()


def get_topic_titles(
    selection: AnalysisSelection, topics: list[str], user: RequestUser
) -> dict[str, tuple[str, str]]:
    """Map topic ids to (original language, title), for the `topics` that `user` may read."""
    track = selection.leaderboard.task.track
    if not user.is_authenticated or must_accept_agreement_for_topics(user, track):
        return {}
    visible_topics = Topic.objects.visible_to(user).filter(track=track, identifier__in=topics)
    texts = TopicText.objects.published().filter(
        topic__in=visible_topics, language=F("topic__original_language")
    )
    title_rows = texts.values_list("topic__identifier", "language", "title")
    return {topic: (language, title) for topic, language, title in title_rows}
