"""Conversations of TREC CAsT and iKAT. Runs and qrels name turns, so each user turn is a topic."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.delimited import normalize_column_name
from cranfield.formats.ids import validate_id
from cranfield.formats.topics.topic import FIELD_ALIASES, KNOWN_FIELD_NAMES
from cranfield.limits import Limits

type JsonObject = dict[str, Any]
type NumberedObject = tuple[int, JsonObject]

# The names that the tracks' editions give each field, in order of preference.
TURN_LIST_NAMES = ("turn", "turns", "responses")
CONVERSATION_ID_NAMES = ("number", "conversation_id", *FIELD_ALIASES["id"])
TURN_ID_NAMES = ("number", "turn_id", "turn_number", "id", "query_id", "qid")
UTTERANCE_NAMES = ("raw_utterance", "utterance", "user_utterance")
QUERY_NAMES = (*UTTERANCE_NAMES, "question", "query", "text")
REWRITE_NAMES = ("manual_rewritten_utterance", "resolved_utterance")
RESPONSE_NAMES = ("response", "passage", "answer")
PARENT_NAMES = ("parent", "parent_id")
SPEAKER_NAMES = ("participant", "role", "speaker")
SYSTEM_SPEAKERS = ("system", "assistant")
# Fields that hold a turn's response, or the passages and statements that it is based on.
ANSWER_FIELD_NAME = re.compile(
    r"(?:^|_)(?:responses?|provenance|citations|canonical|relevant_ptkbs?)(?:_|$)"
    r"|^(?:answer|passage|passage_id)$"
)
HISTORY_FIELD = "earlier_turns"
HISTORY_ENTRY_OVERHEAD_BYTES = 16
MAX_MESSAGES = 1000


def expand_conversations(
    objects: Iterable[NumberedObject], report: Report, limits: Limits
) -> list[NumberedObject]:
    """Replace each conversation by one object per user turn. Other objects are unchanged."""
    expanded: list[NumberedObject] = []
    first_by_id: dict[str, JsonObject] = {}
    expanded_bytes = 0
    for line, record in _group_flat_turns(objects):
        if (list_name := find_turn_list(record)) is None:
            _warn_of_unread_turns(record, line, report)
            expanded.append((line, record))
            continue
        for topic, byte_count in _read_turns(record, list_name, line, report, limits):
            # Every turn repeats those before it, so the size grows quadratically.
            expanded_bytes += byte_count
            if expanded_bytes > limits.table_bytes:
                reason = (
                    "with the earlier turns of each turn, the topics are larger than the limit "
                    f"of {limits.table_bytes:,} bytes"
                )
                remedy = f"Send fewer turns, or raise {Limits.get_variable_name('table_bytes')}."
                raise build_input_error(report.file, "too large", reason, remedy, line)
            first = first_by_id.setdefault(topic["id"], topic)
            if first is topic or not _merge_repeated_turn(first, topic):
                expanded.append((line, topic))
    return expanded


def _find_name(record: JsonObject, names: Iterable[str]) -> str | None:
    """Return the key of the first of `names` that has a value, ignoring case and punctuation."""
    keys = {
        normalize_column_name(key): key for key, value in record.items() if value not in (None, "")
    }
    return next((keys[name] for name in names if name in keys), None)


def _get_value(record: JsonObject, names: Iterable[str]) -> Any:
    key = _find_name(record, names)
    return None if key is None else record[key]


def _pop_value(record: JsonObject, names: Iterable[str]) -> Any:
    key = _find_name(record, names)
    return None if key is None else record.pop(key)


def _group_flat_turns(objects: Iterable[NumberedObject]) -> list[NumberedObject]:
    """Group records that are single turns, as ir_datasets exports them, into conversations."""
    grouped: list[NumberedObject] = []
    turns_by_conversation: dict[str, list[JsonObject]] = {}
    for line, record in objects:
        is_turn = {"topic_number", "turn_number", "raw_utterance"} <= record.keys()
        if not is_turn:
            grouped.append((line, record))
            continue
        turn = dict(record)
        number = str(turn.pop("topic_number"))
        shared = {name: turn.pop(f"topic_{name}", None) for name in ("title", "description")}
        if number not in turns_by_conversation:
            turns_by_conversation[number] = []
            conversation = {"number": number, **shared, "turn": turns_by_conversation[number]}
            grouped.append((line, conversation))
        turns_by_conversation[number].append(turn)
    return grouped


def _list_turn_keys(record: JsonObject) -> list[str]:
    """Return the keys of `record` that have a name of TURN_LIST_NAMES and a non-empty list."""
    return [
        key
        for key, value in record.items()
        if isinstance(value, list) and value and normalize_column_name(key) in TURN_LIST_NAMES
    ]


def find_turn_list(record: JsonObject) -> str | None:
    """Return the key of the list of turns, or None if `record` is not a conversation.

    In a record that has a title, a list is a list of turns only if its items have utterances.
    """
    for key in _list_turn_keys(record):
        # In an ordinary topic, `responses` are answers to it.
        is_responses = normalize_column_name(key) == "responses"
        names = UTTERANCE_NAMES if is_responses else QUERY_NAMES
        if any(isinstance(turn, dict) and _find_name(turn, names) for turn in record[key]):
            return key
        if not is_responses and not _find_name(record, FIELD_ALIASES["title"]):
            return key
    return None


def _warn_of_unread_turns(record: JsonObject, line: int, report: Report) -> None:
    for key in _list_turn_keys(record):
        if normalize_column_name(key) != "responses":
            reason = f"the items of {key} have no field utterance, so the record is one topic"
            remedy = 'If each turn is a topic, write the turns as {"utterance": "..."}.'
            report.warn("not a conversation", reason, remedy, line)


def _build_topic_id(conversation_id: str, turn_id: str, turn_id_key: str | None) -> str:
    """Return `conversation_turn`, or `turn_id` if it already starts with `conversation_id`."""
    # In CAsT 2022, a `number` such as 2-1 is a branch and a position, whatever the conversation.
    separators = "_" if turn_id_key == "number" and conversation_id.isdecimal() else "_-.:/#"
    prefixes = tuple(conversation_id + separator for separator in separators)
    return turn_id if turn_id.startswith(prefixes) else f"{conversation_id}_{turn_id}"


def _prefix_known_names(fields: JsonObject, prefix: str) -> JsonObject:
    """Rename the fields that would be read as the topic's own id or text, and drop nulls."""
    reserved = KNOWN_FIELD_NAMES - set(FIELD_ALIASES["language"])
    return {
        f"{prefix}_{name}" if normalize_column_name(name) in reserved else name: value
        for name, value in fields.items()
        if value not in (None, "")
    }


def _read_turns(
    conversation: JsonObject, list_name: str, line: int, report: Report, limits: Limits
) -> Iterator[tuple[JsonObject, int]]:
    """Yield each user turn as a topic, with the size in bytes of what it repeats from others."""
    shared_fields = dict(conversation)
    turns = shared_fields.pop(list_name)
    number = _pop_value(shared_fields, CONVERSATION_ID_NAMES)
    if (conversation_id := validate_id(number, "conversation", line, report, limits)) is None:
        return
    shared_fields = _prefix_known_names(shared_fields, "conversation")
    shared_bytes = len(json.dumps(shared_fields))
    # The messages up to and including each turn. In CAsT 2022, turns form a tree.
    history_by_turn: dict[str, list[JsonObject]] = {}
    history: list[JsonObject] = []
    for position, raw_turn in enumerate(turns, 1):
        turn = dict(raw_turn) if isinstance(raw_turn, dict) else {"utterance": raw_turn}
        id_key = _find_name(turn, TURN_ID_NAMES)
        raw_turn_id = _pop_value(turn, TURN_ID_NAMES)
        turn_id = validate_id(
            position if raw_turn_id is None else raw_turn_id, "turn", line, report, limits
        )
        if turn_id is None:
            return
        topic_id = _build_topic_id(conversation_id, turn_id, id_key)
        if (parent := _pop_value(turn, PARENT_NAMES)) is not None:
            parent_id = _build_topic_id(conversation_id, str(parent), id_key)
            if parent_id not in history_by_turn:
                reason = (
                    f"turn {topic_id} has the parent {str(parent)[:60]}, which does not precede it"
                )
                report.error("unknown parent", reason, "List each turn after its parent.", line)
                return
            history = history_by_turn[parent_id]
        is_system = str(_pop_value(turn, SPEAKER_NAMES)).lower() in SYSTEM_SPEAKERS
        utterance = _pop_value(turn, (*RESPONSE_NAMES, *QUERY_NAMES) if is_system else QUERY_NAMES)
        if not isinstance(utterance, str):
            reason = f"turn {topic_id} has no utterance"
            report.error("empty turn", reason, "Put its text in a field named utterance.", line)
            return
        messages = [{"system" if is_system else "user": utterance.strip()}]
        if not is_system:
            topic = {"id": topic_id, "title": utterance}
            if rewrite := _pop_value(turn, REWRITE_NAMES):
                topic["description"] = rewrite
            if isinstance(response := _get_value(turn, RESPONSE_NAMES), str):
                messages.append({"system": response.strip()})
            if "_" not in topic_id:  # `remove_turn_answers` needs either to recognize a turn
                topic["conversation_id"] = conversation_id
            turn.pop("query_id", None)  # ir_datasets repeats the topic's id
            topic |= shared_fields | _prefix_known_names(turn, "turn")
            yield (
                topic | ({HISTORY_FIELD: history} if history else {}),
                shared_bytes + _count_bytes(history),
            )
        history = history_by_turn[topic_id] = history + messages
        if len(history) > MAX_MESSAGES:
            reason = f"conversation {conversation_id} has more than {MAX_MESSAGES:,} messages"
            raise build_input_error(report.file, "too large", reason, "Split it.", line)


def _count_bytes(history: list[JsonObject]) -> int:
    texts = (text for message in history for text in message.values())
    return sum(len(text.encode()) + HISTORY_ENTRY_OVERHEAD_BYTES for text in texts)


def _merge_repeated_turn(first: JsonObject, repeat: JsonObject) -> bool:
    """Merge `repeat` into `first` and return True, if they differ at most in the response.

    CAsT 2022's flattened files list each path of a tree as a conversation. A turn with several
    children is in several paths, with a different response in each.
    """
    differing_names = {
        name for name in first.keys() | repeat.keys() if first.get(name) != repeat.get(name)
    }
    differing_names.discard("other_responses")
    if not differing_names <= {*RESPONSE_NAMES, "provenance"}:
        return False
    other_response = {name: repeat[name] for name in sorted(differing_names) if name in repeat}
    if other_response and other_response not in first.setdefault("other_responses", []):
        first["other_responses"].append(other_response)
    return True


def remove_turn_answers(topic_id: str, extra: JsonObject) -> JsonObject:
    """Return a topic's `extra` without the turn's own response, provenance and canonical passage.

    `earlier_turns` is kept. A topic is a turn if `topic_id` has an underscore, as `31_2` does, or
    if `extra` has a `conversation_id`. For any other topic, all fields are returned.
    """
    if "_" not in topic_id and "conversation_id" not in extra:
        return dict(extra)
    return {
        name: value
        for name, value in extra.items()
        if not ANSWER_FIELD_NAME.search(normalize_column_name(name))
    }
