"""The job that measures how much a task's qrels depend on each pooled team."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.documents.id_mappings import get_id_mapping
from campaign.jobs import CommitCallback, JobContext, Queue, register_job_handler
from campaign.storage.files import load_table
from cranfield.measures import parse_measures
from cranfield.measures.judged import EvaluationSettings
from cranfield.reusability import (
    build_depth_steps,
    compute_leave_one_out_means,
    compute_team_contributions,
)
from cranfield.significance import compute_kendall_tau
from runs.models import Run, Scoring
from runs.scores.measures import load_rankings
from runs.scores.qrels import get_scoring_catalog, load_scored_rankings


@register_job_handler("runs.reusability", Queue.BULK)
def analyze_reusability(
    context: JobContext, scoring: int, measure: str, pooled: dict[str, int], runs: list[int]
) -> CommitCallback:
    stored_scoring = Scoring.objects.filter(pk=scoring).first()
    if stored_scoring is None:
        raise ValidationError(_("The task or its qrels have been deleted."))
    pooled_runs = list(Run.objects.filter(pk__in=pooled))
    rankings = load_rankings(pooled_runs, mapping=get_id_mapping(stored_scoring.version))
    pool_inputs = (
        (run.team_id, ranking, pooled[str(run.pk)])
        for run, ranking in zip(pooled_runs, rankings, strict=True)
    )
    judgments = compute_team_contributions(load_table(stored_scoring.qrels), pool_inputs)
    catalog = get_scoring_catalog(stored_scoring.version, stored_scoring.settings)
    located = catalog.locate_documents(judgments["document"]).select("document", "language")
    judgments = judgments.join(located, on="document", how="left").with_columns(
        pl.col("language").fill_null("und"),
        is_relevant=pl.col("grade") >= stored_scoring.settings["relevance_level"],
    )
    relevant = judgments.filter("is_relevant")
    scored_runs = list(Run.objects.filter(pk__in=runs))
    run_counts_by_team = Counter(run.team_id for run in pooled_runs)
    statistics = {
        "relevant": relevant.height,
        "unique": relevant["only_team"].count(),
        "outside": relevant["best_rank"].null_count(),
        **_run_leave_one_team_out(
            context, stored_scoring, measure, judgments, scored_runs, run_counts_by_team
        ),
        "languages": list(_compute_language_statistics(stored_scoring, judgments)),
        "depths": build_depth_steps(max(pooled.values(), default=1)),
    }
    for entry in statistics["languages"]:
        ranks = relevant.filter(pl.col("language") == entry["language"])["best_rank"]
        entry["by_depth"] = [int((ranks <= depth).sum()) for depth in statistics["depths"]]
    return lambda: {"summary": _("The report is ready."), "figures": statistics}


def _run_leave_one_team_out(
    context: JobContext,
    scoring: Scoring,
    measure: str,
    judgments: pl.DataFrame,
    runs: list[Run],
    run_counts_by_team: Counter[int],
) -> dict[str, Any]:
    def iter_rankings() -> Iterator[pl.DataFrame]:
        rankings = load_scored_rankings(scoring.version, runs, ["topic", "document", "rank"])
        for index, ranking in enumerate(rankings):
            context.report_progress(index, len(runs))
            yield ranking

    settings = EvaluationSettings(scoring.settings["relevance_level"], scoring.version.top_grade)
    excluded_teams = [None, *judgments["only_team"].drop_nulls().unique()]
    means = compute_leave_one_out_means(
        judgments, iter_rankings(), excluded_teams, parse_measures([measure])[0], settings
    )
    official_means = means[None]
    left_out_means, teams = list(official_means), []
    for team, run_count in run_counts_by_team.items():
        unique_judgments = judgments.filter(pl.col("only_team") == team)
        means_without_team = means.get(team, official_means)
        for index, run in enumerate(runs):
            if run.team_id == team:
                left_out_means[index] = means_without_team[index]
        teams.append(
            {
                "team": team,
                "pooled_runs": run_count,
                "unique_judged": int((unique_judgments["grade"] >= 0).sum()),
                "unique_relevant": int(unique_judgments["is_relevant"].sum()),
                "tau": compute_kendall_tau(official_means, means_without_team),
            }
        )
    changes = [
        {
            "run": run.pk,
            "score": score,
            "left_out": left_out_score,
            "change": left_out_score - score,
        }
        for run, score, left_out_score in zip(runs, official_means, left_out_means, strict=True)
        if run.team_id in run_counts_by_team
    ]
    absolute_changes = [abs(entry["change"]) for entry in changes]
    return {
        "tau": compute_kendall_tau(official_means, left_out_means) if changes else None,
        "mean_change": sum(absolute_changes) / len(absolute_changes) if absolute_changes else None,
        "largest_change": max(absolute_changes, default=None),
        "teams": sorted(teams, key=lambda entry: -entry["unique_relevant"]),
        "runs": sorted(changes, key=lambda entry: -abs(entry["change"])),
    }


def _compute_language_statistics(
    scoring: Scoring, judgments: pl.DataFrame
) -> Iterator[dict[str, Any]]:
    sizes = sum(
        (Counter(collection.size_by_language) for collection in scoring.task.collections.all()),
        Counter[str](),
    )
    for code in dict.fromkeys(
        [*scoring.settings["languages"], *judgments["language"].unique().sort()]
    ):
        language_judgments = judgments.filter(pl.col("language") == code, pl.col("grade") >= 0)
        relevant = language_judgments.filter("is_relevant")
        yield {
            "language": code,
            "documents": sizes.get(code),
            "judged": language_judgments.height,
            "relevant": relevant.height,
            "unique_relevant": relevant["only_team"].count(),
            "topics_with_relevant": relevant["topic"].n_unique(),
            "relevant_per_topic": relevant.height / max(1, scoring.topics),
        }
