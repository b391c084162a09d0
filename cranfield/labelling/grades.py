"""Parsing of a reply as a grade, and the reasons why an item may get none."""

import json
import re
from collections.abc import Container
from enum import StrEnum

from cranfield.labelling.messages import ChatReply

# Servers without structured output may pass on a model's reasoning, or a Markdown code fence.
LEADING_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class Outcome(StrEnum):
    """What became of an item. Sites store the values."""

    GRADED = "graded"
    OFF_SCALE = "off_scale"
    UNUSABLE = "unusable"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    FAILED = "failed"
    NO_TEXT = "no_text"
    CAPPED = "capped"


OUTCOME_DESCRIPTIONS = {
    Outcome.GRADED: "graded",
    Outcome.OFF_SCALE: "the reply's grade is off the scale",
    Outcome.UNUSABLE: 'the reply is unusable, as it is not {"grade": N}',
    Outcome.TRUNCATED: "the reply was truncated at the token limit",
    Outcome.REFUSED: "the model refused",
    Outcome.FAILED: "the request failed",
    Outcome.NO_TEXT: "the document is missing or has no text",
    Outcome.CAPPED: "not sent, because the cap was reached",
}


def extract_json_text(reply: ChatReply) -> str:
    """Return the content of `reply` without leading reasoning or an enclosing code fence."""
    text = LEADING_REASONING.sub("", reply.content).strip()
    return fence[1] if (fence := CODE_FENCE.fullmatch(text)) else text


def parse_grade(reply: ChatReply, grades: Container[int]) -> tuple[Outcome, int | None]:
    """Return the outcome of `reply`, and its grade if that is in `grades`.

    The whole reply must be one JSON object. A grade within prose may be quoted from the document.
    """
    if reply.is_refusal:
        return Outcome.REFUSED, None
    if reply.is_truncated:
        return Outcome.TRUNCATED, None
    try:
        # As pairs, so that a repeated key is detected.
        members = json.loads(extract_json_text(reply), object_pairs_hook=tuple)
    except ValueError, RecursionError:
        return Outcome.UNUSABLE, None
    if not isinstance(members, tuple):
        return Outcome.UNUSABLE, None
    values = [value for name, value in members if name == "grade"]
    if len(values) != 1 or type(values[0]) not in (int, float):
        return Outcome.UNUSABLE, None
    return (Outcome.GRADED, int(values[0])) if values[0] in grades else (Outcome.OFF_SCALE, None)
