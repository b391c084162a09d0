"""The base of a track type's reports on single runs, which reveal the qrels."""

from typing import ClassVar

from campaign.common.errors import NotFoundError
from campaign.models import RequestUser, TopicText
from campaign.models.topics import TopicQuerySet
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.rows import LeaderboardRow


class JudgedReports:
    """Raises NotFoundError unless `leaderboard` is of this `kind`, and shows its qrels."""

    kind: ClassVar[str]

    def __init__(self, leaderboard: Leaderboard) -> None:
        has_kind = self.kind == leaderboard.task.track.kind
        if not (has_kind and leaderboard.scoring and leaderboard.shows_qrels):
            raise NotFoundError
        self.leaderboard, self.scoring = leaderboard, leaderboard.scoring

    def get_question_texts(self, topics: TopicQuerySet, language: str = "") -> dict[str, str]:
        """Return each topic's title by id: in `language` if available, otherwise the original."""
        texts = TopicText.objects.published().filter(topic__in=topics)
        rows = texts.values_list(
            "topic__identifier", "title", "language", "topic__original_language"
        )
        rows_by_preference = sorted(rows, key=lambda row: (row[2] == language, row[2] == row[3]))
        return {topic: title for topic, title, *_languages in rows_by_preference}

    def get_visible_question_texts(self, user: RequestUser, language: str = "") -> dict[str, str]:
        """Return the texts that `user` may read. Releasing qrels does not release topics."""
        return self.get_question_texts(
            self.leaderboard.task.track.topics.visible_to(user), language
        )

    def get_row_or_404(self, key: str) -> LeaderboardRow:
        """Return the row with `key`. Raises NotFoundError unless the user may read its run."""
        for row in self.leaderboard.all_rows:
            if row.key == key and row.shows_run:
                return row
        raise NotFoundError
