"""Stratified sampling of pools, and the measures that estimate from it."""

import math
import random
from collections import Counter

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import cranfield
from cranfield.formats.qrels_details import write_detailed_qrels
from cranfield.sampling import build_stratified_qrels, parse_strata, sample_pool
from poolhouse.cli import evaluate as evaluate_command
from poolhouse.cli import pool as pool_command
from tests.cranfield.helpers import make_upload
from tests.support.requirements import require_shared_path

pytestmark = pytest.mark.filterwarnings("ignore::cranfield.InputWarning")
COLUMNS = ["topic", "document", "stratum", "grade"]


def compute_expected_estimates(entries, ranking, depth):
    """Return one topic's xinfAP and infNDCG by sample_eval's rules, one document at a time."""
    sizes = Counter(stratum for stratum, _ in entries.values())
    judged_sizes = Counter(stratum for stratum, grade in entries.values() if grade >= 0)
    grade_counts = Counter()
    for (stratum, grade), count in sorted(Counter(entries.values()).items()):
        if grade > 0:
            grade_counts[grade] += count * sizes[stratum] / judged_sizes[stratum]
    ideal_dcg, offset = 0, 0
    for grade in sorted(grade_counts, reverse=True):
        count = int(grade_counts[grade] + 0.5)
        for rank in range(offset + 1, offset + count + 1):
            ideal_dcg += grade / math.log2(rank + 1)
            if rank >= depth:
                break
        offset += count
    pooled, judged, relevant, gains, precision_sum = Counter(), Counter(), Counter(), Counter(), 0
    for rank, document in enumerate(ranking[:depth], 1):
        if document not in entries:
            continue
        stratum, grade = entries[document]
        if grade > 0:
            above = sum(pooled[s] * (relevant[s] + 1e-5) / (judged[s] + 3e-5) for s in pooled)
            precision_sum += (1 + above) / rank * sizes[stratum] / judged_sizes[stratum]
            gains[stratum] += grade / math.log2(rank + 1)
        pooled[stratum] += 1
        judged[stratum] += grade >= 0
        relevant[stratum] += grade > 0
    dcg = sum(gain * pooled[stratum] / judged[stratum] for stratum, gain in gains.items())
    return (precision_sum / grade_counts.total(), dcg / ideal_dcg) if ideal_dcg else (0, 0)


def build_run(rankings):
    return {
        topic: {document: float(-rank) for rank, document in enumerate(ranking)}
        for topic, ranking in rankings.items()
    }


def assert_expected_estimates(source, rows, rng, depth):
    entries = {}
    for topic, document, stratum, grade in rows:
        entries.setdefault(topic, {})[document] = (int(stratum), int(grade))
    rankings = {topic: rng.sample([*ids, *"xyz"], len(ids)) for topic, ids in entries.items()}
    names = ["xinfAP", "infNDCG"] if depth == 1000 else [f"xinfAP@{depth}", f"infNDCG@{depth}"]
    scores = cranfield.evaluate(source, [build_run(rankings)] * 2, names).scores
    assert min(scores.means["run2"].values()) > 0
    for _run, topic, *values in scores.per_topic.rows():
        expected = compute_expected_estimates(entries[topic], rankings[topic], depth)
        assert values == pytest.approx(expected, abs=1e-12), topic


@pytest.mark.parametrize("depth", [5, 30, 1000])
def test_estimates_follow_the_rules_of_sample_eval(depth):
    rng = random.Random(depth)
    rows = [
        (str(topic), f"d{number}", rng.choice([1, 2, 7]), rng.choice([-1, -1, 0, 0, 1, 2, 3]))
        for topic in range(30)
        for number in range(1300 if topic == 9 else 1 + 3 * topic)
    ]
    assert_expected_estimates(pl.DataFrame(rows, COLUMNS, orient="row"), rows, rng, depth)


def test_real_stratified_qrels_follow_the_rules_of_sample_eval():
    path = require_shared_path("data/forms/qrels/stratified.qrels")
    rows = [(topic, *rest) for topic, _, *rest in map(str.split, path.read_text().splitlines())]
    assert_expected_estimates(path, rows, random.Random(1), 1000)


def test_estimates_equal_the_recorded_output_of_sample_eval():
    # By topic, which is also its pool's size: infAP and infNDCG from the script of October 2011.
    expected_scores = {
        3: (0.5000000000, 0.6309297536),
        8: (0.4451146482, 0.6057321885),
        25: (0.4428603684, 0.6115730123),
        120: (0.5697580474, 0.8047370174),
        700: (0.5052537194, 0.8040643073),
        2600: (0.1959597851, 0.4282065199),
    }
    rows = [
        (str(size), f"d{number}", 1 + number % 3, (number**2 + number // 4) % 7 % 5 - 1)
        for size in expected_scores
        for number in range(size)
    ]
    run = {
        str(size): {f"d{number}": float(number * 37 % 101) for number in range(1, size + 5)}
        for size in expected_scores
    }
    qrels = pl.DataFrame(rows, COLUMNS, orient="row")
    scores = cranfield.evaluate(qrels, run, ["xinfAP", "infNDCG"]).scores.per_topic
    assert scores.height == len(expected_scores)
    for _run, topic, *values in scores.rows():
        assert values == pytest.approx(expected_scores[int(topic)], abs=1e-9)


def test_estimates_of_a_worked_example():
    qrels = make_upload("1 0 a 1 1\n1 0 b 1 0\n1 0 c 2 1\n1 0 d 2 -1\n")
    means = cranfield.evaluate(qrels, build_run({"1": "adbc"}), ["xinfAP", "infNDCG"]).mean
    # c stands for two documents. Above it are one relevant document and a third of d.
    expected_ap = (1 + 2 * (1 + 1 + 1 / 3) / 4) / 3
    expected_ndcg = (1 + 2 / math.log2(5)) / (1 + 1 / math.log2(3) + 1 / 2)
    assert list(means.values()) == pytest.approx([expected_ap, expected_ndcg], abs=1e-4)


def test_unjudged_documents_without_strata_are_refused():
    with pytest.raises(cranfield.MeasureError, match="xinfAP needs strata"):
        cranfield.evaluate({"1": {"a": 1, "b": -1}}, build_run({"1": "ab"}), "xinfAP")


def test_large_grades_are_written_with_a_header():
    judgments = pl.DataFrame([("1", "a", 1, 9), ("1", "b", 2, -1)], COLUMNS, orient="row")
    parsed = cranfield.read_qrels(make_upload(write_detailed_qrels(judgments)), details=["stratum"])
    assert parsed.judgments.select(COLUMNS).equals(judgments)


def build_candidates(ranks):
    documents = [f"d{number}" for number in ranks]
    return pl.DataFrame({"topic": "1", "document": documents, "best_rank": ranks.values()})


def get_sampled_documents(sample):
    return set(sample.filter("is_sampled")["document"])


def test_sample_has_each_stratums_share_and_depends_only_on_the_seed():
    candidates = build_candidates({rank: rank for rank in range(1, 121)})
    strata = parse_strata("10:1,20:0.7,100:0.11")
    sample = sample_pool(candidates, strata, 1)
    counts = sample.group_by("stratum").agg(pl.len(), pl.sum("is_sampled")).sort("stratum")
    assert counts.rows() == [(1, 10, 10), (2, 10, 7), (3, 80, 9)]
    documents = get_sampled_documents(sample)
    assert get_sampled_documents(sample_pool(candidates.reverse(), strata, 1)) == documents
    assert get_sampled_documents(sample_pool(candidates, strata, 2)) != documents
    larger = sample_pool(candidates, parse_strata("10:1,20:0.7,100:0.5"), 2, previous=sample)
    assert get_sampled_documents(larger) > documents and larger["is_sampled"].sum() == 57
    assert larger["stratum"].equals(sample["stratum"])


def test_later_runs_divide_the_strata():
    strata = [(2, 1.0), (9, 0.25)]
    first = sample_pool(build_candidates({rank: rank for rank in range(1, 10)}), strata)
    second = sample_pool(build_candidates({9: 1, 1: 2, 20: 3, 21: 4}), strata, previous=first)
    groups = second.group_by("stratum").agg(pl.col("document").sort().str.join(" "))
    assert set(groups["document"]) == {"d1", "d2", "d9", "d3 d4 d5 d6 d7 d8", "d20 d21"}
    assert get_sampled_documents(second) > get_sampled_documents(first) | {"d9"}


def test_estimates_average_near_the_full_pools_scores():
    rng = np.random.default_rng(0)
    documents = [f"d{number}" for number in range(200)]
    grades = (rng.random(200) < np.linspace(0.7, 0.1, 200)).astype(int)
    topics = list(map(str, range(100)))
    qrels = pl.DataFrame({"topic": topics}).join(
        pl.DataFrame({"document": documents, "grade": grades}), how="cross"
    )
    run = build_run(dict.fromkeys(topics, documents))
    sample = cranfield.pool(run, strata=[(10, 1), (200, 0.3)], seed=3)
    judgments = qrels.join(sample.filter("is_sampled"), ["topic", "document"], "semi")
    names = ["xinfAP", "infNDCG", "AP", "nDCG"]
    full = list(cranfield.evaluate(qrels, run, names).mean.values())
    sampled = cranfield.evaluate(build_stratified_qrels(sample, judgments), run, names).mean
    assert full[:2] == pytest.approx(full[2:], abs=1e-4)
    assert [sampled["xinfAP"], sampled["infNDCG"]] == pytest.approx(full[2:], abs=0.02)
    assert abs(sampled["AP"] - full[2]) > 0.05


@pytest.mark.parametrize("text", ["", "10", "10:0", "10:1.5", "10:1,5:1", "0:1", "1.5:1", "9:nan"])
def test_invalid_strata_are_refused(text):
    with pytest.raises(ValueError, match="strata"):
        parse_strata(text)


def test_commands_sample_a_pool_and_score_its_judgments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").write_text("".join(f"1 Q0 d{n} {n} {-n} r\n" for n in range(1, 11)))
    options = ["run", "--strata", "2:1,10:0.5", "--seed", "4"]
    items = CliRunner().invoke(pool_command.command, options).stdout.splitlines()
    assert len(items) == 6
    (tmp_path / "grades").write_text("".join(f"{item}\t1\n" for item in items))
    result = CliRunner().invoke(pool_command.command, [*options, "--judgments", "grades"])
    assert result.stdout.count(" 2 -1\n") == 4 and not result.stderr
    (tmp_path / "qrels").write_text(result.stdout)
    result = CliRunner().invoke(evaluate_command.command, ["-m", "infNDCG", "qrels", "run"])
    assert result.stdout.startswith("infNDCG") and "Estimated from a sample" in result.stderr
    result = CliRunner().invoke(pool_command.command, [*options[:3], "--judgments", "grades"])
    assert "Judged documents that were not sampled" in result.stderr
