"""The measures of generated answers, against values worked out by hand and their definitions."""

import json
from statistics import mean

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import cranfield
from poolhouse.cli import main
from tests.cranfield.rag.test_files import build_upload

WORTH = {"support": 1, "partial_support": 0.5, "not_support": 0}


def build_line(topic, *nuggets, run="a", **fields):
    values = [
        {"text": f"Fact {index}", "importance": importance, "assignment": assignment}
        for index, (importance, assignment) in enumerate(nuggets)
    ]
    return {"run_id": run, "qid": topic, "nuggets": values, **fields}


def build_sentence(text, *labels):
    citations = [{"document": f"d{index}", "support": label} for index, label in enumerate(labels)]
    return {"text": text, "citations": citations}


WORKED_EXAMPLE = build_line(
    "1",
    ("vital", "support"),
    ("vital", "partial_support"),
    ("vital", "not_support"),
    ("okay", "support"),
    ("okay", "support"),
    sentences=[
        build_sentence("One two three.", "support", "partial_support"),
        build_sentence("Four five.", "not_support"),
        build_sentence("Six."),
        build_sentence("Seven.", "unjudged", "support"),
        build_sentence("Eight.", "unjudged"),
    ],
)


def test_worked_example():
    with pytest.warns(cranfield.InputWarning, match="unjudged"):
        means = cranfield.evaluate_nuggets(build_upload(WORKED_EXAMPLE)).means
    assert means["a"] == pytest.approx(
        {
            "nugget_all": 3.5 / 5,
            "nugget_vital": 1.5 / 3,
            "nugget_all_strict": 3 / 5,
            "nugget_vital_strict": 1 / 3,
            "nugget_weighted": (2 * 1.5 + 2) / (2 * 3 + 2),
            "support_precision": (0.75 + 0 + 1 + 0) / 4,
            "support_recall": (0.75 + 0 + 0 + 1 + 0) / 5,
            "length": 8,
        }
    )


nugget_lists = st.lists(st.tuples(st.sampled_from(["vital", "okay"]), st.sampled_from(list(WORTH))))


@settings(max_examples=30)
@given(st.lists(nugget_lists, min_size=1, max_size=4))
def test_nugget_measures_equal_their_definitions(topics):
    def compute_mean(weights, is_strict=False):
        values = []
        for nuggets in topics:
            total_weight = sum(weights[importance] for importance, _label in nuggets)
            total_worth = sum(
                weights[importance] * (label == "support" if is_strict else WORTH[label])
                for importance, label in nuggets
            )
            values.append(total_worth / total_weight if total_weight else 0)
        return mean(values)

    lines = [build_line(str(index), *nuggets) for index, nuggets in enumerate(topics)]
    assert cranfield.evaluate_nuggets(build_upload(*lines)).means["a"] == pytest.approx(
        {
            "nugget_all": compute_mean({"vital": 1, "okay": 1}),
            "nugget_vital": compute_mean({"vital": 1, "okay": 0}),
            "nugget_all_strict": compute_mean({"vital": 1, "okay": 1}, is_strict=True),
            "nugget_vital_strict": compute_mean({"vital": 1, "okay": 0}, is_strict=True),
            "nugget_weighted": compute_mean({"vital": 2, "okay": 1}),
        }
    )


def run_command(*arguments, records):
    return CliRunner().invoke(main, arguments, input="\n".join(map(json.dumps, records)))


def test_command_scores_a_missing_answer_as_zero():
    nugget = ("vital", "support")
    records = [build_line("1", nugget), build_line("2", nugget), build_line("2", nugget, run="b")]
    result = run_command("eval-nuggets", "-", "-q", "-m", "nugget_all", records=records)
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["runid", "all", "a"],
        ["nugget_all", "1", "1.0000"],
        ["nugget_all", "2", "1.0000"],
        ["nugget_all", "all", "1.0000"],
        ["runid", "all", "b"],
        ["nugget_all", "1", "0.0000"],
        ["nugget_all", "2", "1.0000"],
        ["nugget_all", "all", "0.5000"],
    ]
    assert "b has no line for topic 1" in result.stderr


def test_nugget_file_selects_the_topics(tmp_path):
    path = tmp_path / "nuggets.jsonl"
    path.write_text("".join(json.dumps(build_line(topic)) + "\n" for topic in "1234"))
    records = [build_line(topic, ("vital", "support"), answer_text="a b") for topic in "15"]
    result = run_command("eval-nuggets", "-", "--nuggets", str(path), records=records)
    values = {line.split()[0]: line.split()[2] for line in result.stdout.splitlines()}
    assert (values["nugget_all"], values["length"]) == ("0.2500", "0.5000")
    assert "support_recall" not in values
    assert "stdin:2: warning: topic 5 is not in the nugget file" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["eval-nuggets", "-m", "AP"], "AP is not a measure of generated answers"),
        (["eval-nuggets", "-m", "support_recall"], 'needs the field "sentences"'),
        (["check", "--max-words", "1"], "stdin:1: the answer to topic 1 has 2 words"),
    ],
)
def test_commands_refuse_with_exit_code_2(arguments, expected_message):
    result = run_command(*arguments, "-", records=[build_line("1", answer=[{"text": "a b"}])])
    assert (result.exit_code, expected_message in result.output) == (2, True)


def test_convert_prints_standard_forms():
    record = build_line("1", references=["d"], answer=[{"text": "a", "citations": [0]}])
    answers = json.loads(run_command("convert", "answers", "-", records=[record]).stdout)
    assert answers["answer"] == [{"text": "a", "citations": ["d"]}]
    nuggets = json.loads(run_command("convert", "nuggets", "-", records=[record]).stdout)
    assert nuggets == {"qid": "1", "nuggets": []}
