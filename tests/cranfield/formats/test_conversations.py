"""Conversations in the forms of TREC CAsT and iKAT, and nested fields as plain text."""

import json

import pytest

from cranfield.diagnostics import InputError
from cranfield.formats.plain_text import format_value
from cranfield.formats.topics import LOSSLESS_TOPIC_WRITERS, Topic, read_topics, write_topics
from cranfield.limits import Limits
from tests.cranfield.helpers import make_upload

FIRST, SECOND, REWRITE = "What is a heron?", "What does it eat?", "What does a heron eat?"
RESPONSE = "A wading bird."


def read_json(value, **kwargs):
    return read_topics(make_upload(json.dumps(value)), **kwargs).topics


def build_conversation(number, list_name, id_name, utterance_name, rewrite_name, response_name):
    turns = [
        {id_name: 1, utterance_name: FIRST, response_name: RESPONSE},
        {id_name: 2, utterance_name: SECOND, rewrite_name: REWRITE},
    ]
    return {"number": number, "title": "Herons", list_name: turns}


EDITIONS = {
    "CAsT 2021": (3, "turn", "number", "raw_utterance", "manual_rewritten_utterance", "passage"),
    "iKAT 2023": ("9-1", "turns", "turn_id", "utterance", "resolved_utterance", "response"),
    "iKAT 2024": (0, "turns", "turn_id", "utterance", "resolved_utterance", "response"),
    "iKAT 2025": (
        "1-2",
        "responses",
        "turn_id",
        "user_utterance",
        "resolved_utterance",
        "response",
    ),
}


@pytest.mark.parametrize("edition", EDITIONS)
@pytest.mark.parametrize(
    "wrap", [lambda value: value, lambda value: [value], lambda value: {"conversations": [value]}]
)
def test_each_turn_is_a_topic_with_the_turns_before_it(edition, wrap):
    number, *_, response_name = EDITIONS[edition]
    topics = read_json(wrap(build_conversation(*EDITIONS[edition])))
    shared = {"conversation_title": "Herons"}
    history = [{"user": FIRST}, {"system": RESPONSE}]
    assert topics == [
        Topic(f"{number}_1", FIRST, extra=shared | {response_name: RESPONSE}),
        Topic(f"{number}_2", SECOND, REWRITE, extra=shared | {"earlier_turns": history}),
    ]
    for format in LOSSLESS_TOPIC_WRITERS:
        assert read_topics(make_upload(write_topics(topics, format))).topics == topics


def test_turn_in_a_tree_has_only_its_ancestors_and_system_turns_are_not_topics():
    turns = [
        {"number": "1-1", "participant": "User", "utterance": "a"},
        {"number": "1-2", "participant": "System", "parent": "1-1", "response": "b"},
        {"number": "1-3", "participant": "User", "parent": "1-2", "utterance": "c"},
        {"number": "2-1", "participant": "User", "parent": "1-2", "utterance": "d"},
    ]
    topics = read_json([{"number": 5, "turn": turns}])
    assert [topic.id for topic in topics] == ["5_1-1", "5_1-3", "5_2-1"]
    assert topics[2].extra == {"earlier_turns": [{"user": "a"}, {"system": "b"}]}


def test_turn_that_is_in_several_paths_is_one_topic():
    paths = [
        [
            {"number": "1-1", "utterance": "a", "response": response},
            {"number": last, "utterance": "z"},
        ]
        for response, last in [("b", "1-3"), ("c", "2-2")]
    ]
    first, second, third = read_json([{"number": 5, "turn": path} for path in paths])
    assert first.extra == {"response": "b", "other_responses": [{"response": "c"}]}
    assert (second.id, second.extra["earlier_turns"][1]) == ("5_1-3", {"system": "b"})
    assert (third.id, third.extra["earlier_turns"][1]) == ("5_2-2", {"system": "c"})


def test_flat_turn_records_get_their_history():
    shared = {"topic_number": 3, "topic_title": "Herons", "topic_description": ""}
    topics = read_json(
        [
            {"query_id": f"3_{number}", "raw_utterance": text, "turn_number": number, **shared}
            for number, text in [(1, FIRST), (2, SECOND)]
        ]
    )
    expected_extra = {"conversation_title": "Herons", "earlier_turns": [{"user": FIRST}]}
    assert topics[1] == Topic("3_2", SECOND, extra=expected_extra)


def test_file_may_be_one_conversation_with_no_field_of_a_topic():
    assert read_json({"conversation_id": 3, "turns": [FIRST]}) == [Topic("3_1", FIRST)]


def test_responses_to_an_ordinary_topic_are_not_turns():
    topics = read_json([{"id": 1, "title": "Owls", "responses": [{"text": "Birds."}]}])
    assert topics == [Topic("1", "Owls", extra={"responses": [{"text": "Birds."}]})]


@pytest.mark.parametrize(
    ("conversation", "message"),
    [
        ({"title": "a", "turn": [{"utterance": "b"}]}, ":1: this conversation has no id"),
        ({"number": 1, "turn": [{"number": 2}]}, ":1: turn 1_2 has no utterance"),
        ({"number": 1, "turn": [{"utterance": "a", "parent": 9}]}, "1_1 has the parent 9"),
        ({"number": 1, "turn": [{"id": 1, "text": text} for text in "ab"]}, "1_1 is already at"),
        ({"number": 1, "turn": ["a"] * 1001}, "more than 1,000 messages"),
    ],
)
def test_invalid_conversation_is_refused(conversation, message):
    with pytest.raises(InputError, match=message):
        read_json([conversation])


def test_size_limit_counts_repeated_turns():
    with pytest.raises(InputError, match="earlier turns.*POOLHOUSE_MAX_TABLE_BYTES"):
        read_json([{"number": 1, "turn": ["word " * 20] * 50}], limits=Limits(table_bytes=10_000))


@pytest.mark.parametrize(
    ("value", "expected_lines"),
    [
        ([{"number": "1", "type": "nav", "text": "Find it."}], ["• 1. Find it. (type: nav)"]),
        ([{"user": "Why?"}, {"system": "So.\nYes."}], ["• User: Why?", "• System: So.", "__Yes."]),
        ({"1": "I am vegan.", "2": None}, ["1: I am vegan."]),
        (
            {"main_aspects": ["a", ["b"]], "open": True},
            ["Main aspects:", "_• a", "_• • b", "Open: yes"],
        ),
        ({"metadata": {}, "tags": []}, []),
        (0, ["0"]),
    ],
)
def test_nested_values_are_formatted_as_plain_text(value, expected_lines):
    assert format_value(value).replace("\u2003", "_").splitlines() == expected_lines
