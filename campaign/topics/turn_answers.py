"""Hiding a conversational turn's own response and provenance from teams."""

from typing import Any

from campaign.models import RequestUser, TopicText
from cranfield.formats.topics.conversations import remove_turn_answers


def get_visible_extra(text: TopicText, user: RequestUser) -> dict[str, Any]:
    """Return the `extra` fields of `text` that `user` may read outside the judging screen."""
    topic = text.topic
    if topic.track.is_managed_by(user) or (user.pk and topic.author_id == user.pk):
        return text.extra
    return remove_turn_answers(topic.identifier, text.extra)
