"""Topic files: TREC, CLEF, NTCIR and FIRE markup, JSON, and tables."""

from cranfield.formats.topics.reader import Topics, read_topics
from cranfield.formats.topics.topic import Topic
from cranfield.formats.topics.writer import (
    LOSSLESS_TOPIC_WRITERS,
    TOPIC_WRITERS,
    UnwritableTopicError,
    serialize_topic,
    write_topics,
)

__all__ = [
    "LOSSLESS_TOPIC_WRITERS",
    "TOPIC_WRITERS",
    "Topic",
    "Topics",
    "UnwritableTopicError",
    "serialize_topic",
    "read_topics",
    "write_topics",
]
