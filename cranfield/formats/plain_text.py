"""Formatting of nested JSON values as indented plain text."""

from typing import Any

# Em spaces, because a browser collapses ordinary spaces at the start of a line.
INDENT = "\u2003"
BULLET = "• "


def format_label(name: str) -> str:
    """Return a field's name as a label: "Earlier turns" for `earlier_turns`."""
    label = name.replace("_", " ").strip() or name
    return label[:1].upper() + label[1:]


def format_value(value: Any) -> str:
    """Return `value` with one line per list item or object member. Empty values are omitted."""
    return "\n".join(_format_lines(value))


def _format_lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _format_object(value)
    if isinstance(value, list):
        return _format_list(value)
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    return [] if value is None else str(value).strip().splitlines()


def _format_list(items: list[Any]) -> list[str]:
    lines = []
    for item in items:
        if item_lines := _format_lines(item):
            lines += [BULLET + item_lines[0], *(INDENT + line for line in item_lines[1:])]
    return lines


def _format_object(members: dict[str, Any]) -> list[str]:
    """Return the lines of an object. A member `text` comes first: "1. Text (type: nav)"."""
    members = dict(members)
    lines = []
    if isinstance(members.get("text"), str) and members["text"].strip():
        text = members.pop("text").strip()
        if isinstance(members.get("number"), str | int):
            text = f"{members.pop('number')}. {text}"
        if isinstance(members.get("type"), str):
            text = f"{text} (type: {members.pop('type')})"
        lines = text.splitlines()
    for name, value in members.items():
        if not (value_lines := _format_lines(value)):
            continue
        label = format_label(name)
        if isinstance(value, dict | list):
            lines += [f"{label}:", *(INDENT + line for line in value_lines)]
        else:
            lines += [f"{label}: {value_lines[0]}", *(INDENT + line for line in value_lines[1:])]
    return lines
