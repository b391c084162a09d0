"""`load` and `results` on real campaigns, against independently computed scores."""

import csv

import pytest

from tests.support.requirements import require_shared_path
from tests.support.servers import SiteRunner


def parse_tsv(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


@pytest.mark.parametrize("name", ["ehealth2015", "xquad"])
def test_leaderboards_are_the_expected_ones(name, tmp_path):
    directory, site = require_shared_path(f"data/{name}"), SiteRunner(tmp_path)
    result = site.run("load", directory / "campaign.toml")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    expected = parse_tsv((directory / "expected.tsv").read_text())
    measures = ("AP", "P@10", "nDCG@10")
    for task in dict.fromkeys(row["task"] for row in expected):
        leaderboard = parse_tsv(site.run("results", name, task).stdout)
        assert {row["run"]: [row[measure] for measure in measures] for row in leaderboard} == {
            row["run"]: [row[measure] for measure in measures]
            for row in expected
            if row["task"] == task
        }
        primary_scores = [float(row[list(row)[2]]) for row in leaderboard]
        assert list(leaderboard[0])[:2] == ["run", "team"] and primary_scores == sorted(
            primary_scores, reverse=True
        )
        if task == "multi":
            assert {row["run"]: row["P_LD@10"] for row in leaderboard} == {
                "multi-raw": "0.4811",
                "multi-max": "0.5366",
                "multi-untranslated": "0.1188",
            }


def test_unknown_task_is_refused_without_a_traceback(tmp_path):
    result = SiteRunner(tmp_path).run("results", "clef", "mono")
    assert result.returncode == 2 and result.stderr.startswith("Error: There is no task mono")
