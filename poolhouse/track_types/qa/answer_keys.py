"""Importing, editing and exporting question types and answer keys.

Only a track's overseers and a question's assessors may read its answer keys.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.csv_export import format_spreadsheet_csv
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_code
from campaign.models import AnswerKey, Topic, Track, User
from campaign.topics.changes import (
    ChangeSet,
    TopicFieldChange,
    mark_site_edits,
    require_confirmation,
)
from cranfield.diagnostics import Report
from cranfield.formats.files import Upload
from cranfield.qa.answer_keys import (
    ParsedAnswerKey,
    extract_answer_keys,
    merge_answer_keys,
    read_answer_keys,
)
from poolhouse.track_types.qa import KIND

ANSWER_KEY_FIELDS = ["answers", "patterns", "has_none"]
BULK_BATCH_SIZE = 500


@dataclass
class AnswerKeyImportReport(Report):
    """The file's warnings and its changes."""

    change_set: ChangeSet = field(default_factory=ChangeSet)


def import_answer_keys(
    track: Track,
    source: Path | File,
    *,
    language: str | None = None,
    encoding: str | None = None,
    confirm: str = "",
    dry_run: bool = False,
    actor: User | None,
) -> tuple[int, AnswerKeyImportReport]:
    """Import `source` atomically, and return the number of changed keys and the report.

    Raises ConfirmationRequired if the file overwrites keys and `confirm` is not their token.
    """
    keys, read_report = read_key_file(track, source, language=language, encoding=encoding)
    report = AnswerKeyImportReport(read_report.file, read_report.problems)
    change_set = report.change_set
    with transaction.atomic():
        lock_row(track)
        require_known_questions(track, keys, report)
        changed_count = compare_keys(track, keys, change_set)
        change_set.missing_topics = _find_missing_questions(track, keys)
        mark_site_edits(track, change_set.changes)
        if not dry_run:
            require_confirmation(change_set, report, confirm, actor)
            store_keys(track, keys, report, actor=actor)
    return changed_count, report


def read_key_file(
    track: Track, source: Path | File, *, language: str | None = None, encoding: str | None = None
) -> tuple[list[ParsedAnswerKey], Report]:
    """Return one key per question and language, and the file's warnings."""
    if track.kind != KIND:
        raise ValidationError(_("Only a question answering track has known answers."))
    keys, report = read_answer_keys(
        source if isinstance(source, Path) else Upload(Path(source.name or "").name, source),
        language=parse_language_code(language) if language else None,
        encoding=encoding or None,
        limits=settings.LIMITS,
    )
    if any(key.language is None for key in keys):
        if len(target_languages := track.document_languages) != 1:
            reason = _("%(file)s does not say which language its answers are in. Name it.")
            raise ValidationError({"language": reason % {"file": report.file}})
        for key in keys:
            key.language = key.language or target_languages[0]
    keys = merge_answer_keys(keys, report)
    report.raise_errors()
    return keys, report


def get_stored_keys(track: Track) -> dict[tuple[str, str | None], ParsedAnswerKey]:
    """Return the track's keys by question id and language."""
    rows = AnswerKey.objects.filter(topic__track=track)
    values = rows.values_list("topic__identifier", "language", *ANSWER_KEY_FIELDS)
    return {(row[0], row[1]): ParsedAnswerKey(*row) for row in values}


def merge_key(key: ParsedAnswerKey, stored_key: ParsedAnswerKey | None) -> ParsedAnswerKey:
    """Return `key` with the stored answers or patterns if it has none, unless it is NIL."""
    if stored_key is None or key.has_none:
        return key
    return replace(
        key, answers=key.answers or stored_key.answers, patterns=key.patterns or stored_key.patterns
    )


def compare_keys(track: Track, keys: Iterable[ParsedAnswerKey], change_set: ChangeSet) -> int:
    """Add the effect of storing `keys` to `change_set`. Return the new or changed key count."""
    stored_keys, changed_count = get_stored_keys(track), 0
    for key in keys:
        stored_key = stored_keys.get((key.question, key.language))
        new_key, language = merge_key(key, stored_key), str(key.language)
        changed_count += new_key != stored_key
        if stored_key is None:
            change_set.added_keys.append((key.question, language))
            continue
        for name in ANSWER_KEY_FIELDS:
            old_value, new_value = getattr(stored_key, name), getattr(new_key, name)
            if old_value != new_value:
                overwrites = (
                    old_value if name == "has_none" else not set(old_value) <= set(new_value)
                )
                change_set.changes.append(
                    TopicFieldChange(key.question, language, name, old_value, new_value, overwrites)
                )
    return changed_count


def require_known_questions(track: Track, keys: Iterable[ParsedAnswerKey], report: Report) -> None:
    identifiers = set(track.topics.values_list("identifier", flat=True))
    for key in keys:
        if key.question not in identifiers:
            reason = _("question %(id)s is not in the track") % {"id": key.question}
            remedy = _("Import the questions first, and write their ids alike, zeros included.")
            report.error("unknown question", reason, remedy, key.line)
    report.raise_errors()


def _find_missing_questions(track: Track, keys: list[ParsedAnswerKey]) -> list[str]:
    """Return the accepted questions that `keys` lacks, within the splits that it covers."""
    splits = dict(track.topics.accepted().values_list("identifier", "split"))
    file_ids = {key.question for key in keys}
    file_splits = {splits.get(identifier) for identifier in file_ids}
    return [
        question_id
        for question_id in splits
        if question_id not in file_ids and splits[question_id] in file_splits
    ]


@transaction.atomic
def store_keys(
    track: Track, keys: list[ParsedAnswerKey], report: Report, *, actor: User | None
) -> int:
    """Store each key, merged with the stored one. Return the count of new or changed keys."""
    lock_row(track)
    require_known_questions(track, keys, report)
    topic_ids = dict(track.topics.values_list("identifier", "pk"))
    stored_keys, changed_keys = get_stored_keys(track), []
    for key in keys:
        stored_key = stored_keys.get((key.question, key.language))
        if (new_key := merge_key(key, stored_key)) != stored_key:
            values = {name: getattr(new_key, name) for name in ANSWER_KEY_FIELDS}
            changed_keys.append(
                AnswerKey(topic_id=topic_ids[key.question], language=str(key.language), **values)
            )
    AnswerKey.objects.bulk_create(
        changed_keys,
        BULK_BATCH_SIZE,
        update_conflicts=True,
        update_fields=ANSWER_KEY_FIELDS,
        unique_fields=["topic", "language"],
    )
    if changed_keys:
        record_event(track.campaign, actor, "answers.imported", track, questions=len(changed_keys))
    return len(changed_keys)


def store_question_types(track: Track, types: Mapping[str, str], *, actor: User | None) -> None:
    changed_topics = [
        topic
        for topic in track.topics.all()
        if types.get(topic.identifier, topic.question_type) != topic.question_type
    ]
    for topic in changed_topics:
        topic.question_type = types[topic.identifier]
    Topic.objects.bulk_update(changed_topics, ["question_type"], BULK_BATCH_SIZE)
    if changed_topics:
        record_event(track.campaign, actor, "questions.typed", track, questions=len(changed_topics))


@transaction.atomic
def save_question(
    topic: Topic, question_type: str, keys: Mapping[str, dict], *, actor: User | None
) -> None:
    """Set the type of `topic`, and replace its answer key in each language of `keys`.

    `keys` maps a language to values of `ANSWER_KEY_FIELDS`. If all are empty, that key is deleted.
    Raises ValidationError for an invalid key.
    """
    lock_row(topic.track)
    old_values = _get_question_values(topic)
    store_question_types(topic.track, {topic.identifier: question_type}, actor=actor)
    report = Report("")
    for language, key_values in keys.items():
        record = {name: key_values.get(name) for name in ("answers", "patterns")}
        record["no_answer"] = key_values.get("has_none") or None
        code = parse_language_code(language)
        parsed_keys = merge_answer_keys(
            extract_answer_keys(record, topic.identifier, code, None, report), report
        )
        AnswerKey.objects.filter(topic=topic, language=code).delete()
        for key in parsed_keys:
            values = {name: getattr(key, name) for name in ANSWER_KEY_FIELDS}
            AnswerKey.objects.create(topic=topic, language=code, **values)
    if report.errors:
        raise ValidationError([line.removeprefix(": ") for line in report.lines()])
    new_values = _get_question_values(topic)
    changes = {
        name: [old_values.get(name), new_values.get(name)]
        for name in old_values | new_values
        if old_values.get(name) != new_values.get(name)
    }
    if changes:
        record_event(topic.track.campaign, actor, "answers.changed", topic, **changes)


def _get_question_values(topic: Topic) -> dict[str, Any]:
    """Return the stored type and the non-empty key fields, the latter named as "de answers"."""
    values = {"type": Topic.objects.values_list("question_type", flat=True).get(pk=topic.pk)}
    for key in AnswerKey.objects.filter(topic=topic):
        values |= {f"{key.language} {name}": getattr(key, name) for name in ANSWER_KEY_FIELDS}
    return {name: value for name, value in values.items() if value}


def build_answer_keys_csv(
    track: Track, keys: QuerySet[AnswerKey] | None = None
) -> tuple[str, str, str]:
    """Return the content, file name and content type of a CSV that `import_answer_keys` reads."""
    keys = AnswerKey.objects.filter(topic__track=track) if keys is None else keys
    rows = [
        [
            key.topic.identifier,
            key.language,
            "\n".join(key.answers),
            "\n".join(key.patterns),
            "yes" if key.has_none else "no",
        ]
        for key in keys.select_related("topic")
    ]
    header = ["question", "language", "answers", "patterns", "no_answer"]
    return (
        format_spreadsheet_csv(header, rows),
        f"{track.slug}-answers.csv",
        "text/csv; charset=utf-8",
    )
