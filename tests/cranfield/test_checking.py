import polars as pl
import pytest

from cranfield import check_run
from cranfield.limits import Limits
from tests.cranfield.helpers import get_problem_lines, make_upload

DOCUMENTS = pl.LazyFrame({"id": list("abcdef")})


def test_valid_run_has_no_problems():
    run = "1 Q0 a 1 2 s\n1 Q0 b 2 1 s\n2 Q0 a 0 1 s\n"
    result = check_run(make_upload(run), topics={"1", "2"}, documents=DOCUMENTS, depth=2)
    assert len(result.run.ranking) == 3
    assert result.report.problems == []


def test_every_kind_of_problem_is_reported_at_once():
    run = """\
        1 Q0 a 1 3 s
        1 Q0 a 2 2 s
        1 Q0 x 3 1 s
        1 Q0 b 4 high s
        9 Q0 a 1 1 s
        2 Q0 a
        2 Q0 b 1 1 s
        2 Q0 c 2 5 s
    """
    result = check_run(make_upload(run), topics=["1", "2", "3"], documents=DOCUMENTS, depth=2)
    assert result.run is None
    assert get_problem_lines(result.report, "error") == {
        "repeated document": [2],
        "unknown document": [3],
        "too many documents": [3],
        "bad score": [4],
        "unknown topic": [5],
        "missing column": [6],
    }
    assert get_problem_lines(result.report, "warning") == {
        "missing topic": [None],
        "ranks disagree with scores": [7],
    }


def test_repeated_problem_is_counted_with_five_examples():
    run = "".join(f"1 Q0 x{n} {n} {-n} s\n" for n in range(40))
    (problem,) = check_run(make_upload(run), documents=DOCUMENTS).report.errors
    assert (problem.count, [example.line for example in problem.examples]) == (40, [1, 2, 3, 4, 5])


def test_heavy_ties_are_a_warning_and_their_ranks_do_not_disagree():
    result = check_run(make_upload("1 Q0 a 1 1 s\n1 Q0 b 2 1 s\n1 Q0 c 3 1 s\n1 Q0 d 4 0 s\n"))
    assert result.report.problems == []
    result = check_run(make_upload("1 Q0 a 1 1 s\n1 Q0 b 2 1 s\n1 Q0 c 3 1 s\n"))
    assert get_problem_lines(result.report, "warning") == {"heavy ties": [1]}
    assert result.run.ranking["document"].to_list() == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("topics", "kind", "ids"),
    [(["051", "100"], "leading zeros", ["51", "051"]), (["C1"], "no shared topic", ["100", "C1"])],
)
def test_topic_mismatch_error_shows_id_from_each_side(topics, kind, ids):
    report = check_run(make_upload("51 Q0 a 1 1 s\n100 Q0 a 1 1 s\n"), topics=topics).report
    assert report.errors[0].kind == kind
    assert set(ids) <= set(report.errors[0].examples[0].reason.replace(",", "").split())


@pytest.mark.parametrize("content", [b"", b"\x1f\x8b damaged", b"\0\1\2" * 50, b"1 a 1\n" * 99])
def test_bad_input_is_reported_and_never_raised(content):
    result = check_run(make_upload(content), topics=["1"], limits=Limits(run_bytes=200))
    assert result.run is None
    assert len(result.report.errors) == 1


def test_report_escapes_terminal_control_characters():
    report = check_run(make_upload("1 Q0 \x1b[2J{line} 1 1 s\n"), documents=DOCUMENTS).report
    assert r"document \x1b[2J{line} is not" in report.lines()[0]
