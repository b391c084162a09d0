"""The template tag that shows a run's scores, if the user may see them."""

from typing import Any

from django import template

from campaign.models import Split
from runs.analysis.run_reports import get_run_summary
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.estimates import find_run_estimates
from runs.leaderboards.queries import get_leaderboard_or_none
from runs.leaderboards.statistics import build_eval_command, build_trec_eval_command
from runs.models import Run

register = template.Library()


@register.inclusion_tag("runs/submissions/run_scores.html", takes_context=True)
def run_scores(context: dict[str, Any], run: Run) -> dict[str, Any]:
    split_scores = []
    for split in Split:
        leaderboard = get_leaderboard_or_none(run.task, context["request"].user, split)
        if leaderboard and (row := next((row for row in leaderboard.rows if row.run == run), None)):
            scores = get_run_summary(AnalysisSelection(leaderboard), row)
            estimates, command = (
                find_run_estimates(leaderboard, row),
                build_eval_command(leaderboard) or build_trec_eval_command(leaderboard),
            )
            split_scores.append((split, leaderboard, row.key, scores, estimates, command))
    return {"split_scores": split_scores, "request": context["request"], "task": run.task}
