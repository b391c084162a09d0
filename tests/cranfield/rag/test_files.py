"""Reading and writing runs of generated answers, nugget files and assignments files."""

import gzip
import io
import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import cranfield
from cranfield.formats.files import Upload
from cranfield.rag.keys import compute_answer_key, compute_key
from cranfield.rag.nuggets import Nugget
from cranfield.rag.runs import Sentence, iterate_answers
from poolhouse.cli import check


def build_upload(*records):
    return Upload("file.jsonl", io.BytesIO("\n".join(map(json.dumps, records)).encode()))


def build_sentences(*citation_lists):
    texts = ["Owls hunt  at night.", "They eat mice.", "That is all."]
    return [
        {"text": text, "citations": citations}
        for text, citations in zip(texts, citation_lists, strict=False)
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"metadata": {"topic_id": 7}, "responses": build_sentences(["b", "9"], ["9"], [])},
        {
            "metadata": {"topic_id": "7"},
            "responses": build_sentences({"9": 0.2, "b": 0.9}, [9], {}),
        },
        {"metadata": {"narrative_id": "7"}, "answer": build_sentences(["b", "9"], ["9"], None)},
        {
            "metadata": {"narrative_id": "7"},
            "references": ["9", "b"],
            "answer": build_sentences([1, 0], ["9"], []),
        },
        {"topic_id": "7", "references": [9, "b"], "answer": build_sentences([1, 0.0], [0], [])},
    ],
)
def test_every_form_gives_the_same_answer(record):
    run = cranfield.read_generated_answers(build_upload(record))
    expected_sentences = [
        Sentence("Owls hunt at night.", ["b", "9"]),
        Sentence("They eat mice.", ["9"]),
        Sentence("That is all.", []),
    ]
    assert list(iterate_answers(run.lists.table)) == [("7", expected_sentences)]
    assert run.lists.table["rank"].to_list() == [1, 2, 2, None]
    assert run.report.problems == []


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"answer": build_sentences([2])}, 'cites index 2, but "references" has length 2'),
        ({"answer": build_sentences([-1])}, "cites index -1"),
        ({"answer": build_sentences(["1"])}, 'cites "1", which is neither an id'),
        ({"answer": build_sentences([True])}, "cites true"),
        ({"answer": build_sentences("a")}, "the citations of sentence 1 are a"),
        ({"answer": build_sentences(["z"])}, "document z is not in the collection"),
        ({"references": ["a", "z"]}, "document z is not in the collection"),
        ({"references": "a"}, '"references" is a, not a list'),
        ({"references": ["a", "b", "c"]}, "has 3 references, more than the 2 allowed"),
        ({"answer": build_sentences([], [], [])}, "has 10 words, more than the 7 allowed"),
        ({"answer": [{"text": "é" * 34}]}, "has 34 characters, more than the 33 allowed"),
        ({"answer": "Owls hunt."}, "has no list of sentences"),
        ({"answer": [{"citations": []}]}, 'sentence 1 has no "text"'),
        ({"topic_id": "1"}, "topic 1 already has an answer at line 1"),
        ({"topic_id": "3"}, "topic 3 is not one of the topics"),
        ({"topic_id": None}, "this topic has no id"),
    ],
)
def test_invalid_answer_is_refused_with_its_line(fields, expected_message):
    # This answer is exactly at all three limits.
    record = {"topic_id": "1", "references": ["a", "b"], "answer": build_sentences([0], [])}
    limits = {"depth": 2, "max_words": 7, "max_characters": 33}
    result = cranfield.check_generated_answers(
        build_upload(record, record | {"topic_id": "2"} | fields),
        topics=["1", "2"],
        documents=["a", "b", "c"],
        **limits,
    )
    assert result.run is None
    assert {example.line for error in result.report.errors for example in error.examples} == {2}
    assert expected_message in "\n".join(result.report.lines())


def test_harmless_faults_are_warnings():
    result = cranfield.check_generated_answers(
        build_upload(
            {
                "topic_id": "1",
                "run_id": "a",
                "answer": [*build_sentences(["a", "a"]), {"text": " "}],
            },
            {"topic_id": "2", "run_id": "b", "answer": []},
        ),
        topics=["1", "2", "3"],
    )
    assert [problem.kind for problem in result.report.warnings] == [
        "repeated citation",
        "empty sentence",
        "several tags",
        "empty answer",
        "missing topic",
    ]
    assert (result.run.tag, result.run.lists.table.height) == ("a", 1)


@pytest.mark.parametrize("content", [b"", b"1 Q0 a 1 2.0 tag\n", b"[1, 2]", b'{"topic_id": "1"'])
def test_other_files_are_refused(content):
    assert cranfield.check_generated_answers(Upload("run", io.BytesIO(content))).run is None


texts = st.text(min_size=1).map(lambda text: f"x{text}")
sentences = st.fixed_dictionaries(
    {"text": texts, "citations": st.lists(st.sampled_from(["a", "0", "1"]), unique=True)}
)


@given(st.lists(sentences, min_size=1, max_size=4))
def test_written_run_reads_back_unchanged(answer):
    run = cranfield.read_generated_answers(build_upload({"topic_id": "1", "answer": answer}))
    content = gzip.compress(cranfield.write_generated_answers(run.lists.table, "name"))
    copy = cranfield.read_generated_answers(Upload("run.gz", io.BytesIO(content)))
    assert copy.lists.table.equals(run.lists.table)


def test_keys_ignore_spacing_unicode_form_and_sentence_boundaries():
    assert compute_key(" Caf\u00e9\n au lait") == compute_key("Cafe\u0301 au  lait")
    assert compute_answer_key(["A.", "B."]) == compute_answer_key(["A. B."]) != compute_key("A. b.")
    # Sites store keys. This is the output of `printf owl | b2sum -l 80`.
    assert compute_key("owl") == "af0e3f6f95c36e869383"


def test_argue_bank_gives_one_nugget_for_each_question():
    questions = [
        {"question": "Where?", "answers": {"x": {"answer": "Spain"}, "y": {"answer": "France"}}},
        {"question": "Who?", "answers": ["A", "B"], "aggregator_type": "AND", "importance": "okay"},
    ]
    bank = {"query_id": "383", "nugget_bank": {entry["question"]: entry for entry in questions}}
    upload = Upload("bank.json", io.BytesIO(json.dumps(bank, indent=2).encode()))
    expected = {"383": [Nugget("Where? Spain OR France", "vital"), Nugget("Who? A AND B", "okay")]}
    assert cranfield.read_nuggets(upload).topics == expected
    copy = Upload("copy", io.BytesIO(cranfield.write_nuggets(expected)))
    assert cranfield.read_nuggets(copy).topics == expected


NUGGET = {"text": "Owls hunt", "importance": "vital", "assignment": "support"}


@pytest.mark.parametrize(
    ("read_file", "fields", "expected_message"),
    [
        (cranfield.read_nuggets, {"qid": "1"}, "topic 1 is already at line 1"),
        (cranfield.read_nuggets, {"nuggets": None}, 'has no list of "nuggets"'),
        (cranfield.read_nuggets, {"nugget_bank": {"a": 1}}, "nugget 1 has no text"),
        (cranfield.read_nuggets, {"nuggets": [{"text": "a"}]}, "the importance of nugget 1 is mis"),
        (
            cranfield.read_nuggets,
            {"nuggets": [NUGGET, NUGGET | {"importance": "okay"}]},
            'the nugget "Owls hunt" is both vital and okay',
        ),
        (cranfield.read_assignments, {"qid": "1"}, "topic 1 is already at line 1"),
        (
            cranfield.read_assignments,
            {"nuggets": [NUGGET | {"assignment": "yes"}]},
            '"assignment" is yes',
        ),
        (cranfield.read_assignments, {"sentences": ["a"]}, "sentence 1 lacks a text"),
    ],
)
def test_invalid_nugget_line_is_refused(read_file, fields, expected_message):
    record = {"qid": "1", "nuggets": [NUGGET]}
    with pytest.raises(cranfield.InputError, match=f"file.jsonl:2: {expected_message}"):
        read_file(build_upload(record, record | {"qid": "2"} | fields))


@pytest.mark.parametrize(("limit", "expected_exit_code"), [(4, 2), (5, 0)])
def test_check_command_applies_the_limit_of_a_topic(tmp_path, limit, expected_exit_code):
    run_path, topics_path = tmp_path / "run.jsonl", tmp_path / "topics.jsonl"
    run_path.write_text('{"topic_id": "1", "responses": [{"text": "Owls."}]}')
    topics_path.write_text(json.dumps({"topic_id": "1", "title": "Birds", "limit": limit}))
    arguments = [str(run_path), "--generated", "--topics", str(topics_path)]
    assert CliRunner().invoke(check.command, arguments).exit_code == expected_exit_code


@pytest.mark.parametrize(
    ("text", "is_generated"),
    [
        ('{"topic_id": "1", "responses": [{"text": "Owls."}]}', True),
        ('{"metadata": {"narrative_id": "1"}, "answer": [{"text": "Owls."}]}', True),
        ('{"qid": "1", "answer": "Owls."}', False),
        ("1 Q0 d1 1 high tag", False),
    ],
)
def test_check_command_names_the_option_for_generated_answers(tmp_path, text, is_generated):
    (run_path := tmp_path / "run").write_text(text)
    for argument in str(run_path), "-":
        result = CliRunner().invoke(check.command, [argument], input=text)
        assert result.exit_code == 2 and ("--generated" in result.stdout) == is_generated
