"""Team contributions and leave-one-team-out means equal those computed one team at a time."""

from random import Random

import polars as pl
import pytest

from cranfield import reusability
from cranfield.evaluation import score_rankings
from cranfield.measures import parse_measures
from cranfield.measures.judged import EvaluationSettings
from cranfield.measures.registry import MEASURE_REGISTRY

TOPICS, TEAMS, POOL_DEPTH = "123", [7, 7, 8, 9], 4
MEASURE_NAMES = [
    definition.example
    for definition in MEASURE_REGISTRY
    if definition.summary == "mean"
    and not definition.needs_languages
    and definition.example not in {"Fallout", "Accuracy"}
] + ["AP(judged_only=True)", "P(rel=0)@5"]


@pytest.mark.parametrize("seed", range(2))
def test_means_equal_scores_on_qrels_without_a_teams_unique_documents(seed, monkeypatch):
    monkeypatch.setattr(reusability, "HITS_PER_BATCH", 30)
    rng, documents = Random(seed), list("abcdefghijklmn")
    runs = [
        [
            (topic, name, rank)
            for topic in TOPICS
            for rank, name in enumerate(rng.sample(documents, 8), 1)
        ]
        for _team in TEAMS
    ]
    rankings = [
        pl.DataFrame(run, ["topic", "document", "rank"], orient="row").with_columns(
            score=-pl.col("rank")
        )
        for run in runs
    ]
    qrels = [
        (topic, name, rng.choice([-1, 0, 0, 0, 1, 2])) for topic in TOPICS for name in documents[2:]
    ]
    judgments = pl.DataFrame(qrels, ["topic", "document", "grade"], orient="row")
    subtopics = [
        [{"subtopic": name, "grade": grade} for name in rng.sample("1234", 2)]
        for _topic, _document, grade in qrels
    ]
    judgments = judgments.with_columns(
        subtopics=pl.Series(subtopics), stratum=pl.int_range(pl.len()) % 2 + 1
    )
    pooled = [
        [
            (team, row[2])
            for team, run in zip(TEAMS, runs, strict=True)
            for row in run
            if row[:2] == (topic, name) and row[2] <= POOL_DEPTH
        ]
        for topic, name, _grade in qrels
    ]
    only_teams = [hits[0][0] if len({team for team, _ in hits}) == 1 else None for hits in pooled]
    best_ranks = [min((rank for _, rank in hits), default=None) for hits in pooled]

    contributions = reusability.compute_team_contributions(
        judgments, zip(TEAMS, rankings, [POOL_DEPTH] * 4, strict=True)
    )
    assert contributions["only_team"].to_list() == only_teams
    assert contributions["best_rank"].to_list() == best_ranks

    teams, measures = [None, 7, 8, 9], parse_measures(MEASURE_NAMES)
    expected_scores = {}
    for team in teams:
        is_removed = pl.Series([team is not None and team == only for only in only_teams])
        remaining = judgments.with_columns(grade=pl.when(is_removed).then(-1).otherwise("grade"))
        named_rankings = [(str(index), ranking) for index, ranking in enumerate(rankings)]
        expected_scores[team] = score_rankings(remaining, named_rankings, measures, top_grade=2)
    for measure in measures:
        means = reusability.compute_leave_one_out_means(
            contributions, rankings, teams, measure, EvaluationSettings(top_grade=2)
        )
        for team in teams:
            expected = [run[measure.name] for run in expected_scores[team].means.values()]
            assert means[team] == pytest.approx(expected), (measure.name, team)
