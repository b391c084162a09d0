"""The change set of a topic import, and the confirmation that overwrites require."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.models import AuditEvent, TopicText, Track, User
from cranfield.diagnostics import Report
from cranfield.formats import topics as formats
from cranfield.formats.topics.topic import TEXT_FIELDS

EXTRA_PREFIX = "extra."
EMPTY_VALUES: tuple[Any, ...] = (None, "", [], {})
EDIT_ACTIONS = ["topictext.created", "topictext.changed", "answers.changed"]


@dataclass
class TopicFieldChange:
    """One stored value that an import replaces. `language` is empty for a question's type."""

    topic: str
    language: str
    field: str
    old: Any
    new: Any
    # False if nothing of `old` is lost, as when an empty field is filled.
    overwrites: bool = True
    # Who entered `old` on the site. None if it came from a file.
    edited_by: str | None = None


@dataclass
class ChangeSet:
    """The changes from one file. Texts and answer keys are (topic id, language) pairs."""

    added_topics: list[str] = field(default_factory=list)
    added_texts: list[tuple[str, str]] = field(default_factory=list)
    added_keys: list[tuple[str, str]] = field(default_factory=list)
    changes: list[TopicFieldChange] = field(default_factory=list)
    stale_translations: list[tuple[str, str]] = field(default_factory=list)
    # Stale translations that the file repeats unchanged, which makes them final.
    confirmed_translations: list[tuple[str, str]] = field(default_factory=list)
    # Accepted topics of the split that the file lacks. They are kept.
    missing_topics: list[str] = field(default_factory=list)

    @property
    def requires_confirmation(self) -> bool:
        return any(change.overwrites or change.edited_by for change in self.changes)

    def compute_token(self) -> str:
        """Return a digest of the whole change set, including each old and new value."""
        return compute_digest(vars(self) | {"changes": list(map(vars, self.changes))})


class ConfirmationRequired(ValidationError):
    """The import stored nothing. Repeating it with `confirm` equal to `token` applies it."""

    def __init__(self, message: str, change_set: ChangeSet, report: Report) -> None:
        super().__init__(message)
        self.change_set, self.report = change_set, report
        self.token = change_set.compute_token()


def compute_digest(value: Any) -> str:
    serialized = json.dumps(value, sort_keys=True, default=str)
    return hashlib.blake2b(serialized.encode(), digest_size=12).hexdigest()


def require_confirmation(
    change_set: ChangeSet, report: Report, confirm: str, actor: User | None
) -> None:
    """Raise ConfirmationRequired if the import overwrites values, or `confirm` is outdated.

    Commands (`actor` is None) are exempt: `poolhouse load` makes its own three-way comparison.
    """
    if confirm:
        if confirm == change_set.compute_token():
            return
        message = _(
            "Nothing was stored, because the file or the topics changed after the preview. "
            "Review the changes and confirm again."
        )
    elif actor and change_set.requires_confirmation:
        message = _(
            "Nothing was stored yet, because this file overwrites stored values. "
            "Review the changes and confirm them."
        )
    else:
        return
    raise ConfirmationRequired(message, change_set, report)


def format_text_labels(pairs: list[tuple[str, str]]) -> list[str]:
    """Return each (topic id, language) pair in the form of `str(TopicText)`."""
    return [f"{identifier} ({language})" for identifier, language in pairs]


def flatten_text(text: TopicText | formats.Topic) -> dict[str, Any]:
    """Return the non-empty fields of `text`, with each key of `extra` as "extra.KEY"."""
    values = {name: getattr(text, name) for name in TEXT_FIELDS}
    values |= {EXTRA_PREFIX + name: value for name, value in text.extra.items()}
    return {name: value for name, value in values.items() if value not in EMPTY_VALUES}


def mark_site_edits(track: Track, changes: list[TopicFieldChange]) -> None:
    """Set `edited_by` on each change whose old value the audit log shows as entered in a form."""
    if not changes:
        return
    editors = {}
    events = AuditEvent.objects.filter(campaign=track.campaign_id, action__in=EDIT_ACTIONS)
    for event in events.select_related("actor").order_by("pk"):
        editor = str(event.actor or _("a command on the server"))
        for name, value in _get_entered_values(event.details).items():
            editors[event.subject, name, compute_digest(value or None)] = editor
    for change in changes:
        digest = compute_digest(change.old or None)
        # A text's events have "301 (de)" as their subject, and a question's events have "301".
        change.edited_by = (
            editors.get((f"{change.topic} ({change.language})", change.field, digest))
            or editors.get((change.topic, f"{change.language} {change.field}".strip(), digest))
            or change.edited_by
        )


def _get_entered_values(details: dict[str, Any]) -> dict[str, Any]:
    """Return the new value of each [old, new] pair in an audit event's `details`."""
    pairs = {
        name: value
        for name, value in details.items()
        if name != "languages" and isinstance(value, list) and len(value) == 2
    }
    old_extra, new_extra = pairs.pop("extra", ({}, {}))
    return {name: new for name, (_old, new) in pairs.items()} | {
        EXTRA_PREFIX + name: new_extra.get(name)
        for name in old_extra | new_extra
        if old_extra.get(name) != new_extra.get(name)
    }
