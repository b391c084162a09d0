"""The changes to topic texts that an audit event records, as one row per changed field."""

import re
from dataclasses import dataclass
from typing import Any

from campaign.common.text_diff import DiffSegment, diff_words
from campaign.models import AuditEvent
from cranfield.formats.plain_text import format_label, format_value
from cranfield.formats.topics.topic import TEXT_FIELDS

# `str(TopicText)`, such as "301 (de)".
TEXT_LABEL_PATTERN = re.compile(r"(.*) \(([^()]*)\)")
# By action, the keys of `AuditEvent.details` that `get_text_changes` reads.
DIFF_DETAIL_KEYS = {"topics.imported": ("changes",), "topictext.changed": (*TEXT_FIELDS, "extra")}


@dataclass(frozen=True)
class TextChange:
    topic: str
    language: str
    field: str
    old: Any
    new: Any

    @property
    def field_label(self) -> str:
        return format_label(self.field)

    @property
    def segments(self) -> list[DiffSegment]:
        return diff_words(format_value(self.old or ""), format_value(self.new or ""))


def get_text_changes(event: AuditEvent) -> list[TextChange]:
    """Return the fields that an upload or an edit of topic texts changed, or an empty list."""
    if event.action not in DIFF_DETAIL_KEYS:
        return []
    is_upload = event.action == "topics.imported"
    pairs_by_text = (
        event.details.get("changes", {}) if is_upload else {event.subject: event.details}
    )
    changes = []
    for label, pairs in pairs_by_text.items():
        topic, language = (
            match.groups() if (match := TEXT_LABEL_PATTERN.fullmatch(label)) else (label, "")
        )
        changes += [
            TextChange(topic, language, name, *pairs[name]) for name in TEXT_FIELDS if name in pairs
        ]
        old_extra, new_extra = pairs.get("extra", ({}, {}))
        changes += [
            TextChange(topic, language, name, old_extra.get(name), new_extra.get(name))
            for name in old_extra | new_extra
            if old_extra.get(name) != new_extra.get(name)
        ]
    return changes
