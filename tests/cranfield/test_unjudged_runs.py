import warnings

import polars as pl
import pytest

from cranfield import evaluate
from cranfield.diagnostics import Report
from cranfield.validation import warn_if_nothing_judged


@pytest.mark.parametrize("measure", ["AP", "P@1", "bpref", "nDCG@1"])
@pytest.mark.parametrize("grade", [1, 0])
def test_judged_document_below_depth_gives_no_warning(measure, grade):
    with warnings.catch_warnings(action="error"):
        result = evaluate({"1": {"b": grade}}, {"1": {"a": 2, "b": 1}}, [measure], depth=1)
    assert list(result.mean.values()) == [0]


@pytest.mark.parametrize(("topic", "expected_kinds"), [("1", []), ("2", ["nothing judged"])])
def test_document_counts_as_judged_only_for_its_own_topic(topic, expected_kinds):
    report = Report("run.txt")
    ranking = pl.DataFrame({"topic": ["1"], "document": ["a"]})
    warn_if_nothing_judged(report, ranking, pl.DataFrame({"topic": [topic], "document": ["a"]}))
    assert [problem.kind for problem in report.warnings] == expected_kinds
