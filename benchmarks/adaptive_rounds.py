"""Judges a real campaign through the site's rounds, with simulated assessors who follow its qrels.

    python -m benchmarks.adaptive_rounds QRELS RUN... [--per-topic N] [--assessors N]

The assessors judge at different speeds, and a round takes as long as ROUND_TICKS of their steps.
It prints how well the estimates order the runs, what a round costs, and whether anyone waited.
"""

import json
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import polars as pl

from benchmarks.sites import open_scratch_site
from cranfield.evaluation import score_rankings
from cranfield.formats.qrels import read_qrels
from cranfield.measures import parse_measures
from cranfield.significance import compute_kendall_tau
lazy from assessments.adaptive.plans import request_adaptive_build
lazy from assessments.adaptive.rounds import enqueue_due_rounds
lazy from assessments.assignments.allocation import assign_automatically
lazy from assessments.models import AdaptivePlan, Assignment, Judgment, PoolItem, RoundEstimate
lazy from assessments.pools.task_pools import ITEM_COLUMNS, TaskPool, load_task_pools
lazy from campaign.jobs import run_pending_jobs
lazy from campaign.models import Role, User
lazy from campaign.teams.membership import grant_role
lazy from poolhouse.campaign_file.loader import load_campaign_file

DEPTH = 100
# In one tick, the assessor with index i makes i + 1 judgments.
ROUND_TICKS = 1


def load_track(directory: Path, qrels: pl.DataFrame, run_paths: tuple[Path, ...]) -> Any:
    """Load a track with the runs and the topics of `qrels`, but without its judgments."""
    topics = qrels["topic"].unique(maintain_order=True)
    (directory / "topics.tsv").write_text("".join(f"{topic}\tTopic {topic}\n" for topic in topics))
    runs = ",\n".join(
        f'{{ name = "run{index}", team = "team{index}", file = {json.dumps(str(path.resolve()))} }}'
        for index, path in enumerate(run_paths)
    )
    (directory / "campaign.toml").write_text(
        f"""
        slug = "rounds"
        collections.documents.language = "en"
        [tracks.adhoc]
        topics.en = "topics.tsv"
        [tracks.adhoc.tasks.mono]
        topic_languages = ["en"]
        collections = ["documents"]
        runs = [{runs}]
        """
    )
    return load_campaign_file(directory / "campaign.toml").tracks.get()


def take_items(assessor: Any, current_topic: int | None, count: int) -> list[Any]:
    """Return the assessor's next items. They finish `current_topic` before they open another."""
    topics = Assignment.objects.current().filter(assessor=assessor).values("topic")
    items = PoolItem.objects.filter(topic__in=topics, judgments=None).select_related("topic")
    return sorted(items, key=lambda item: (item.topic_id != current_topic, item.topic_id))[:count]


def simulate_judging(assessors: list[Any], relevant_items: set[tuple[str, str]]) -> dict[str, Any]:
    """Judge until no round is due and no item is left. Return the figures to print, by label."""
    current_topics: dict[int, int] = {}
    idle_ticks: Counter[int] = Counter()
    waited_tick_count = visit_count = 0
    round_seconds, is_active = [], True
    while is_active:
        is_active = bool(jobs := enqueue_due_rounds())
        for _ in range(ROUND_TICKS):
            for index, assessor in enumerate(assessors):
                items = take_items(assessor, current_topics.get(index), index + 1)
                if not items:
                    idle_ticks[index] += 1
                    continue
                is_active = True
                waited_tick_count += idle_ticks.pop(index, 0)
                for item in items:
                    visit_count += item.topic_id != current_topics.get(index)
                    current_topics[index] = item.topic_id
                    grade = int((item.topic.identifier, item.document) in relevant_items)
                    Judgment.objects.create(
                        item=item,
                        assessor=assessor,
                        seat="primary",
                        grade=grade,
                        key=uuid4(),
                        topic_revision=1,
                    )
        if jobs:
            start_seconds = time.process_time()
            run_pending_jobs()
            round_seconds.append(time.process_time() - start_seconds)
    return {
        "Judgments": Judgment.objects.count(),
        "Judgments per visit to a topic": round(Judgment.objects.count() / visit_count, 1),
        "Ticks without work before more arrived": waited_tick_count,
        "Rounds": len(round_seconds),
        "CPU seconds per round, median": round(statistics.median(round_seconds), 2),
    }


def compute_means(task_pool: TaskPool, qrels: pl.DataFrame, run_ids: list[int]) -> list[float]:
    scores = score_rankings(qrels, task_pool.iter_rankings(), parse_measures(["AP"]))
    return [scores.means[str(run_id)]["AP"] for run_id in run_ids]


def grade_items(items: pl.DataFrame, qrels: pl.DataFrame) -> pl.DataFrame:
    return items.join(qrels, ITEM_COLUMNS, "left").with_columns(pl.col("grade").fill_null(0))


def measure_agreement(plan: Any, qrels: pl.DataFrame) -> dict[str, float]:
    """Compare the estimates, and a depth-k pool of no fewer items, with the whole pool's order."""
    (task_pool,) = load_task_pools(plan, qrels)
    estimate = RoundEstimate.objects.latest("pk")
    run_ids = list(map(int, estimate.run_order))
    true_means = compute_means(task_pool, grade_items(task_pool.items, qrels), run_ids)
    best_ranks = (
        pl.concat(
            ranking.cast({"topic": pl.String, "document": pl.String})
            for _name, ranking in task_pool.iter_rankings()
        )
        .group_by(ITEM_COLUMNS)
        .agg(pl.min("rank"))
    )
    depth = best_ranks["rank"].sort()[plan.issued_count - 1]
    shallow_items = best_ranks.filter(pl.col("rank") <= depth).select(ITEM_COLUMNS)
    shallow_means = compute_means(task_pool, grade_items(shallow_items, qrels), run_ids)
    estimated_means = [scores[0] for scores in estimate.scores]
    return {
        "Kendall's tau, estimates": round(compute_kendall_tau(estimated_means, true_means), 3),
        f"Kendall's tau, depth {depth} ({shallow_items.height} judgments)": round(
            compute_kendall_tau(shallow_means, true_means), 3
        ),
    }


@click.command(help=__doc__)
@click.argument("qrels_path", type=click.Path(exists=True, path_type=Path))
@click.argument("run_paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--per-topic", default=20, help="The budget, in judgments per topic.")
@click.option("--assessors", "assessor_count", default=3)
def run_benchmark(
    qrels_path: Path, run_paths: tuple[Path, ...], per_topic: int, assessor_count: int
) -> None:
    qrels = read_qrels(qrels_path).judgments.select(
        pl.col("topic", "document").cast(pl.String), grade=(pl.col("grade") > 0).cast(pl.Int64)
    )
    with open_scratch_site() as directory:
        track = load_track(directory, qrels, run_paths)
        assessors = [
            User.objects.create_user(f"simulated{index}@example.org", name=f"Simulated {index}")
            for index in range(assessor_count)
        ]
        for assessor in assessors:
            grant_role(track.campaign, assessor, Role.Kind.ASSESSOR, actor=None)
        budget = per_topic * track.topics.count()
        request_adaptive_build(track, depth=DEPTH, judgments=budget, actor=None)
        run_pending_jobs()
        assign_automatically(track, actor=None)
        relevant_items = set(qrels.filter(grade=1).select("topic", "document").rows())
        figures = simulate_judging(assessors, relevant_items)
        figures |= measure_agreement(AdaptivePlan.objects.get(), qrels)
    for label, value in figures.items():
        click.echo(f"{label}\t{value}")


if __name__ == "__main__":
    run_benchmark()
