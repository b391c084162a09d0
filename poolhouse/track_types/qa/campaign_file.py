"""Merging the known answers that a campaign file names."""

from functools import partial
from typing import Any

from django.db import transaction

from campaign.common.locks import lock_row
from cranfield.diagnostics import Report
lazy from campaign.topics.changes import compute_digest
lazy from cranfield.qa.answer_keys import ParsedAnswerKey
lazy from poolhouse.campaign_file.topics import KEY_ACTIONS, TopicLoader
lazy from poolhouse.track_types.qa.answer_keys import (
    get_stored_keys,
    merge_key,
    read_key_file,
    require_known_questions,
    store_keys,
)


def load_answer_keys(loader: TopicLoader) -> None:
    """Merge the file's answer keys into the track of `loader`, per question and language."""
    keys: dict[tuple[str, str | None], ParsedAnswerKey] = {}
    for key in _read_keys(loader):
        question_language = (key.question, key.language)
        keys[question_language] = merge_key(key, keys.get(question_language))
    with transaction.atomic():
        lock_row(loader.track)
        stored_keys, new_keys, added_labels = get_stored_keys(loader.track), [], []
        for question_language, key in keys.items():
            stored_key, language = stored_keys.get(question_language), str(key.language)
            record_key = f"topics.{key.question}.{language}.answers"
            location = loader.get_location(key.question, language, "answers")
            value = _describe_key(key)
            if stored_key is None:
                if loader.resolve_absent(location, {record_key: value}, "answers.changed"):
                    new_keys.append(key)
                    added_labels.append(f"{key.question} ({language})")
            elif merge_key(key, stored_key) != stored_key and loader.merge.compare(
                loader.record,
                record_key,
                location,
                value,
                _describe_key(stored_key),
                was_edited=partial(loader.merge.history.has_action, *KEY_ACTIONS),
            ):
                new_keys.append(key)
            loader.record.digests[record_key] = compute_digest(value)
        loader.merge.list_additions(loader.location.extend("answers"), added_labels)
        if loader.merge.is_applying and new_keys:
            store_keys(loader.track, new_keys, Report(str(loader.merge.file.path)), actor=None)
            loader.merge.has_changed_qrels_inputs = True
        loader.merge.save_record(loader.record)


def _read_keys(loader: TopicLoader) -> list[ParsedAnswerKey]:
    """Return the keys of the question files, `answers` and `patterns`, in that order."""
    keys = [key for _location, _split, topic_file in loader.files for key in topic_file.keys]
    sources = [
        (loader.location.join("patterns", language), path, language)
        for language, path in loader.section.get("patterns", {}).items()
    ]
    if "answers" in loader.section:
        sources.insert(0, (loader.location.join("answers"), loader.section["answers"], None))
    # In the first pass, a track whose tasks are all new has no default language yet.
    if not (loader.merge.is_applying or loader.track.tasks.exists()):
        sources = []
    for location, path, language in sources:
        with loader.merge.locate_errors(location):
            file_keys, report = read_key_file(loader.track, path, language=language)
        keys_without_file_question = [key for key in file_keys if key.question not in loader.texts]
        require_known_questions(loader.track, keys_without_file_question, report)
        loader.merge.print_warnings(report)
        keys += file_keys
    return [key for key in keys if key.question not in loader.deleted_ids]


def _describe_key(key: ParsedAnswerKey) -> Any:
    return "NIL" if key.has_none else {"answers": key.answers, "patterns": key.patterns}
