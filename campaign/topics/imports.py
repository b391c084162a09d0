"""Importing a topic file: new topics, translations of existing topics, and changed texts."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_code
from campaign.models import Split, Topic, TopicText, Track, User
from campaign.topics.changes import (
    EMPTY_VALUES,
    ChangeSet,
    TopicFieldChange,
    flatten_text,
    format_text_labels,
    mark_site_edits,
    require_confirmation,
)
from campaign.topics.import_checks import (
    check_against_track,
    check_extra_fields,
    check_leading_zeros,
    require_not_documents,
)
from campaign.topics.revisions import (
    TEXT_CONTENT_FIELDS,
    TEXT_UPDATE_FIELDS,
    apply_text_changes,
    diff_text_fields,
    normalize_text,
    revise_text,
    save_revisions,
)
from cranfield.diagnostics import Report
from cranfield.formats import topics as formats
from cranfield.formats.files import Upload
from cranfield.formats.topics.topic import TEXT_FIELDS
from cranfield.qa.answer_keys import ParsedAnswerKey
from cranfield.qa.questions import Questions

# The `extra` key under which a download lists a topic's example images. Imports discard it.
IMAGES_FIELD = "example_images"
BULK_BATCH_SIZE = 500

StoredTexts = dict[str, dict[str, TopicText]]


@dataclass
class TopicImportReport(Report):
    """The file's warnings and its changes."""

    change_set: ChangeSet = field(default_factory=ChangeSet)
    changed_texts: int = 0
    # The primary key of the TopicUpload, if the file added texts.
    upload_id: int | None = None

    @property
    def new_topics(self) -> int:
        return len(self.change_set.added_topics)

    @property
    def new_texts(self) -> int:
        return len(self.change_set.added_texts)

    @property
    def confirmed_texts(self) -> int:
        return len(self.change_set.confirmed_translations)


@dataclass
class TopicFile:
    """A parsed file. `texts` has one entry per topic and language, each topic's original first."""

    texts: list[formats.Topic]
    report: Report
    question_types: dict[str, str] = field(default_factory=dict)
    keys: list[ParsedAnswerKey] = field(default_factory=list)


def import_topics(
    track: Track,
    source: Path | File,
    *,
    language: str | None = None,
    split: str = Split.TEST,
    strip_zeros: bool | None = False,
    encoding: str | None = None,
    remove_missing_fields: bool = False,
    confirm: str = "",
    dry_run: bool = False,
    actor: User | None,
) -> TopicImportReport:
    """Import the topics in `source` into `track` atomically.

    If `strip_zeros` is None, a new id with leading zeros, such as 051, raises ValidationError.
    Raises ConfirmationRequired if the file overwrites values and `confirm` is not the change set's
    token.
    """
    if split not in Split.values:
        raise ValidationError({"split": _("split must be test or training, got “%s”.") % split})
    topic_file = read_topic_file(
        track, source, language=language, strip_zeros=bool(strip_zeros), encoding=encoding
    )
    return store_topic_file(
        track,
        topic_file,
        split=split,
        require_zeros_choice=strip_zeros is None,
        remove_missing_fields=remove_missing_fields,
        confirm=confirm,
        dry_run=dry_run,
        actor=actor,
    )


def read_topic_file(
    track: Track,
    source: Path | File,
    *,
    language: str | None,
    strip_zeros: bool,
    encoding: str | None = None,
) -> TopicFile:
    parsed_topics = track.type.read_topics(
        source if isinstance(source, Path) else Upload(Path(source.name or "").name, source),
        language=parse_language_code(language) if language else None,
        encoding=encoding or None,
        strip_zeros=strip_zeros,
        limits=settings.LIMITS,
    )
    require_not_documents(track, source)
    topic_file = TopicFile(
        _validate_texts(parsed_topics, parsed_topics.report), parsed_topics.report
    )
    for text in topic_file.texts:
        for name in TEXT_FIELDS:
            setattr(text, name, normalize_text(getattr(text, name)))
    if isinstance(parsed_topics, Questions):
        topic_ids = {topic.id for topic in parsed_topics.topics}
        topic_file.question_types = {
            name: parsed_topics.types[name] for name in parsed_topics.types if name in topic_ids
        }
        topic_file.keys = [key for key in parsed_topics.keys if key.question in topic_ids]
        if any(key.language is None for key in topic_file.keys):
            reason = _("its answers are in no stated language")
            parsed_topics.report.error(
                "no language", reason, _("Name their column as answer_en does.")
            )
            parsed_topics.report.raise_errors()
    return topic_file


@transaction.atomic
def store_topic_file(
    track: Track,
    topic_file: TopicFile,
    *,
    split: str | None,
    require_zeros_choice: bool = False,
    remove_missing_fields: bool = False,
    confirm: str = "",
    dry_run: bool = False,
    actor: User | None,
) -> TopicImportReport:
    """Compare `topic_file` with the track under its lock, and store the differences.

    `split` is None for a file that only translates existing topics and fields, of both splits.
    """
    lock_row(track)
    report = TopicImportReport(topic_file.report.file, topic_file.report.problems)
    topics = {topic.identifier: topic for topic in track.topics.select_for_update(no_key=True)}
    stored_texts = get_stored_texts(track)
    texts = [
        _merge_text(text, stored_texts[text.id].get(str(text.language)), remove_missing_fields)
        for text in topic_file.texts
    ]
    originals = {text.id: text for text in reversed(texts)}
    if split:
        check_extra_fields(texts, report)
    check_against_track(texts, topics, stored_texts, split, report)
    check_leading_zeros(
        list(reversed(originals.values())), topics, report, require_choice=require_zeros_choice
    )
    report.raise_errors()

    change_set = report.change_set = _compare_texts(texts, topics, stored_texts, split)
    # `poolhouse load` repeats unchanged texts without anyone having read them.
    if actor:
        change_set.confirmed_translations = _find_repeated_stale_texts(
            texts, topics, stored_texts, change_set
        )
    report.changed_texts = len({(change.topic, change.language) for change in change_set.changes})
    track.type.compare_topic_data(track, topic_file, topics, report, actor)
    mark_site_edits(track, change_set.changes)
    if dry_run:
        return report
    require_confirmation(change_set, report, confirm, actor)

    new_topics = [
        Topic(
            track=track,
            identifier=identifier,
            split=str(split),
            original_language=str(originals[identifier].language),
        )
        for identifier in change_set.added_topics
    ]
    Topic.objects.bulk_create(new_topics, BULK_BATCH_SIZE)
    topics |= {topic.identifier: topic for topic in new_topics}
    added_ids, changes = _store_texts(
        texts, topics, stored_texts, set(change_set.confirmed_translations)
    )
    track.type.store_topic_data(track, topic_file, report, actor)
    file_name = Path(report.file).name
    if added_ids:
        report.upload_id = track.topic_uploads.create(
            file_name=file_name, first_text_id=min(added_ids), last_text_id=max(added_ids)
        ).pk
    if added_ids or changes or change_set.confirmed_translations:
        details = {"file": file_name, "split": split, "changes": changes}
        counts = {"topics": report.new_topics, "texts": report.new_texts}
        id_lists = _list_affected_ids(change_set)
        record_event(
            track.campaign, actor, "topics.imported", track, **details, **counts, **id_lists
        )
    return report


def _list_affected_ids(change_set: ChangeSet) -> dict[str, list[str]]:
    """Return the non-empty lists of `change_set` that the audit log keeps."""
    id_lists = {"added_topics": change_set.added_topics} | {
        name: format_text_labels(getattr(change_set, name))
        for name in ("added_texts", "stale_translations", "confirmed_translations")
    }
    return {name: ids for name, ids in id_lists.items() if ids}


def get_stored_texts(track: Track) -> StoredTexts:
    """Return the track's texts by topic id and language. An unknown id maps to an empty dict."""
    texts: StoredTexts = defaultdict(dict)
    rows = TopicText.objects.filter(topic__track=track).annotate(identifier=F("topic__identifier"))
    for text in rows:
        texts[text.identifier][text.language] = text
    return texts


def _merge_text(
    text: formats.Topic, stored_text: TopicText | None, remove_missing_fields: bool
) -> formats.Topic:
    """Return `text` with the stored value of each field that it lacks or leaves empty."""
    if stored_text is None or remove_missing_fields:
        return text
    extra = {name: value for name, value in text.extra.items() if value not in EMPTY_VALUES}
    fields = {name: getattr(text, name) or getattr(stored_text, name) for name in TEXT_FIELDS}
    return replace(text, **fields, extra=stored_text.extra | extra)


def _compare_texts(
    texts: list[formats.Topic],
    topics: dict[str, Topic],
    stored_texts: StoredTexts,
    split: str | None,
) -> ChangeSet:
    change_set, file_ids = ChangeSet(), dict.fromkeys(text.id for text in texts)
    change_set.added_topics = [identifier for identifier in file_ids if identifier not in topics]
    change_set.missing_topics = [
        identifier
        for identifier, topic in topics.items()
        if identifier not in file_ids
        and (topic.split, topic.state) == (split, Topic.State.ACCEPTED)
    ]
    for text in texts:
        language = str(text.language)
        if stored_text := stored_texts[text.id].get(language):
            change_set.changes += _compare_text(text, stored_text, topics[text.id])
        else:
            change_set.added_texts.append((text.id, language))
    changed_keys = dict.fromkeys((change.topic, change.language) for change in change_set.changes)
    change_set.stale_translations = [
        (identifier, translation.language)
        for identifier, language in changed_keys
        if language == topics[identifier].original_language
        for translation in stored_texts[identifier].values()
        if translation.state == TopicText.State.FINAL
        and (identifier, translation.language) not in changed_keys
    ]
    return change_set


def _find_repeated_stale_texts(
    texts: list[formats.Topic],
    topics: dict[str, Topic],
    stored_texts: StoredTexts,
    change_set: ChangeSet,
) -> list[tuple[str, str]]:
    """Return the stale translations that `texts` repeats, unless it also changes their original."""
    changed_keys = {(change.topic, change.language) for change in change_set.changes}
    return [
        (text.id, stored_text.language)
        for text in texts
        if (stored_text := stored_texts[text.id].get(str(text.language)))
        and stored_text.state == TopicText.State.STALE
        and (text.id, stored_text.language) not in changed_keys
        and (text.id, topics[text.id].original_language) not in changed_keys
    ]


def _compare_text(
    text: formats.Topic, stored_text: TopicText, topic: Topic
) -> list[TopicFieldChange]:
    old_values, new_values = flatten_text(stored_text), flatten_text(text)
    changes = [
        TopicFieldChange(
            text.id,
            stored_text.language,
            name,
            old_values.get(name),
            new_values.get(name),
            name in old_values,
        )
        for name in old_values | new_values
        if old_values.get(name) != new_values.get(name)
    ]
    # A proposal's first text has no audit event.
    if (
        topic.author_id
        and stored_text.version == 1
        and stored_text.language == topic.original_language
    ):
        for change in changes:
            change.edited_by = str(topic.author) if change.overwrites else None
    if changes and stored_text.state == TopicText.State.DRAFT:
        changes.append(
            TopicFieldChange(text.id, stored_text.language, "state", stored_text.state, "final")
        )
    return changes


def _validate_texts(parsed_topics: formats.Topics, report: Report) -> list[formats.Topic]:
    if any(topic.language is None for topic in parsed_topics.topics):
        reason = _("%(file)s does not say which language its topics are in. Name it.")
        raise ValidationError({"language": reason % {"file": report.file}})
    topic_ids = {topic.id for topic in parsed_topics.topics}
    valid_texts = []
    for topic in parsed_topics.topics + [
        text for text in parsed_topics.translations if text.id in topic_ids
    ]:
        topic.extra.pop(IMAGES_FIELD, None)
        extra_json = json.dumps(topic.extra).replace("\\\\", "") if topic.extra else ""
        if (
            "\0" in topic.id + topic.title + topic.description + topic.narrative
            or r"\u0000" in extra_json
        ):
            reason = _("this topic holds a null character")
            report.error("null character", reason, _("Remove it."), topic.line)
        elif topic.language is None:
            reason = _("topic %(id)s also has a text in no stated language") % {"id": topic.id}
            remedy = _("That text was left out. Import the file again, naming its language.")
            report.warn("no language", reason, remedy, topic.line)
        else:
            valid_texts.append(topic)
    report.raise_errors()
    return valid_texts


def _store_texts(
    texts: list[formats.Topic],
    topics: dict[str, Topic],
    stored_texts: StoredTexts,
    confirmed_keys: set[tuple[str, str]],
) -> tuple[list[int], dict[str, dict[str, list]]]:
    """Save `texts`. Return the new rows' primary keys, and [old, new] values by changed text."""
    added_texts: list[TopicText] = []
    changed_texts: set[TopicText] = set()
    audit_changes = {}
    # Originals first, so that a translation which changes along with its original is not stale.
    for file_text in sorted(
        texts, key=lambda entry: entry.language != topics[entry.id].original_language
    ):
        topic, language = topics[file_text.id], str(file_text.language)
        texts_by_language = stored_texts[file_text.id]
        text = texts_by_language.get(language) or TopicText(topic=topic, language=language)
        changes = diff_text_fields(
            text, {name: getattr(file_text, name) for name in TEXT_CONTENT_FIELDS}
        )
        if text.pk is None:
            apply_text_changes(text, changes)
            added_texts.append(text)
        elif flatten_text(text) != flatten_text(file_text):
            changed_texts |= {text, *revise_text(topic, text, changes, texts_by_language.values())}
            text.state = TopicText.State.FINAL
            audit_changes[f"{topic} ({language})"] = changes
        elif (file_text.id, language) in confirmed_keys:
            changed_texts.add(text)
            text.state, text.version = TopicText.State.FINAL, text.version + 1
        else:
            continue
        text.original_version = texts_by_language.get(topic.original_language, text).version
    TopicText.objects.bulk_create(added_texts, BULK_BATCH_SIZE)
    changed_topic_pks = {text.topic_id for text in changed_texts}
    _bulk_upsert(TopicText, list(changed_texts), TEXT_UPDATE_FIELDS)
    save_revisions([topic for topic in topics.values() if topic.pk in changed_topic_pks])
    return [text.pk for text in added_texts], audit_changes


def _bulk_upsert(model: Any, rows: list[Any], fields: list[str]) -> None:
    """Update `fields` of `rows` by upsert: bulk_update is far slower, and blocks other writers."""
    model.objects.bulk_create(
        rows, BULK_BATCH_SIZE, update_conflicts=True, update_fields=fields, unique_fields=["id"]
    )
