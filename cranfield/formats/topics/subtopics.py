"""A topic's subtopics, which its further field `subtopic` holds, as in the TREC Web track."""

import re
from collections.abc import Mapping
from typing import Any

SUBTOPIC_FIELD = "subtopic"
SUBTOPIC_NUMBER = re.compile(r"[0-9]{1,4}")
NUMBERED_LINE = re.compile(rf"({SUBTOPIC_NUMBER.pattern})[.)]\s+(.+)")
MAX_SUBTOPIC_COUNT = 100


def get_subtopics(extra: Mapping[str, Any]) -> dict[str, str]:
    """Return the texts by number of the subtopics in a topic's further fields.

    A subtopic without a valid, unique number gets the next free one.
    """
    value = extra.get(SUBTOPIC_FIELD) or []
    entries = _split_lines(value) if isinstance(value, str) else value
    return _assign_numbers(entries if isinstance(entries, list) else [entries], 0)


def format_subtopics(extra: Mapping[str, Any]) -> str:
    return "\n".join(f"{number}. {text}" for number, text in get_subtopics(extra).items())


def replace_subtopics(extra: Mapping[str, Any], text: str) -> dict[str, Any]:
    """Return `extra` with the subtopics of `text`, which has a line such as `2. Prices` for each.

    A line without a number does not take that of a subtopic which `text` removes. Raises ValueError
    if a number repeats or there are too many lines.
    """
    entries, previous = _split_lines(text), get_subtopics(extra)
    numbers = [entry["number"] for entry in entries if entry["number"]]
    if repeated := [number for number in numbers if numbers.count(number) > 1]:
        raise ValueError(f"Two subtopics have the number {repeated[0]}. Give each its own.")
    if len(entries) > MAX_SUBTOPIC_COUNT:
        raise ValueError(f"A topic has at most {MAX_SUBTOPIC_COUNT} subtopics, got {len(entries)}.")
    subtopics = _assign_numbers(entries, max(map(int, previous), default=0))
    if list(subtopics.items()) == list(previous.items()):
        return dict(extra)
    # Attributes such as `type` stay with their number.
    stored = extra.get(SUBTOPIC_FIELD)
    attributes = {
        str(entry.get("number")): entry
        for entry in (stored if isinstance(stored, list) else [stored])
        if isinstance(entry, dict)
    }
    records = [
        attributes.get(number, {}) | {"number": number, "text": subtopic_text}
        for number, subtopic_text in subtopics.items()
    ]
    other_fields = {name: value for name, value in extra.items() if name != SUBTOPIC_FIELD}
    return other_fields | ({SUBTOPIC_FIELD: records} if records else {})


def _split_lines(text: str) -> list[dict[str, str]]:
    lines = filter(None, map(str.strip, text.splitlines()))
    return [
        {"number": match[1], "text": match[2]}
        if (match := NUMBERED_LINE.fullmatch(line))
        else {"number": "", "text": line}
        for line in lines
    ]


def _assign_numbers(entries: list[Any], last_number: int) -> dict[str, str]:
    records = [entry if isinstance(entry, dict) else {"text": entry} for entry in entries]
    numbers = [str(record.get("number", "")) for record in records]
    last_number = max([last_number, *map(int, filter(SUBTOPIC_NUMBER.fullmatch, numbers))])
    subtopics: dict[str, str] = {}
    for number, record in zip(numbers, records, strict=True):
        if number in subtopics or not SUBTOPIC_NUMBER.fullmatch(number):
            last_number += 1
            number = str(last_number)
        subtopics[number] = " ".join(str(record.get("text", "")).split())
    return subtopics
