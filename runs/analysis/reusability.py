"""The reusability report of a task's qrels. A job computes it and stores it as its result."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.common.errors import NotFoundError
from campaign.jobs import enqueue_job
from campaign.models import Job, Team
from runs.analysis.reusability_job import analyze_reusability
from runs.analysis.selection import AnalysisSelection
from runs.models import Run
from runs.scores.jobs import compute_fingerprint

MAX_ASSUMED_DEPTH = 100_000


class ReusabilityAnalysis:
    """The reusability of a leaderboard's qrels. The constructor enqueues the job idempotently."""

    def __init__(self, selection: AnalysisSelection, depth: str | None) -> None:
        leaderboard, scoring = selection.leaderboard, selection.scoring
        selection.require_rankings()
        if not leaderboard.is_overseer:
            raise NotFoundError
        if selection.measure.needs_languages:
            message = _("%s depends on languages. Choose a measure that ignores languages.")
            raise ValidationError({"measure": message % selection.measure.name})
        if depth and not (
            depth.isdecimal() and len(depth) < 9 and 1 <= int(depth) <= MAX_ASSUMED_DEPTH
        ):
            message = _("depth must be an integer from 1 to %(maximum)d, got “%(depth)s”.")
            raise ValidationError(
                {"depth": message % {"maximum": MAX_ASSUMED_DEPTH, "depth": depth[:20]}}
            )
        track, recorded_depths = leaderboard.task.track, scoring.version.pooled_runs
        self.selection, self.depth = selection, int(depth or track.pool_depth)
        # Imported qrels record no pooled runs, and a pool with a budget records no depth.
        self.assumes_runs = not recorded_depths
        self.assumes_depth = not recorded_depths or None in recorded_depths.values()
        runs = Run.objects.filter(task__track=track)
        runs = (
            runs.filter(pk__in=recorded_depths)
            if recorded_depths
            else runs.active().filter(
                origin__in=[Run.Origin.SUBMITTED, Run.Origin.BASELINE], is_late=False
            )
        )
        depth_by_run = {
            str(pk): recorded_depths.get(str(pk)) or self.depth
            for pk in runs.values_list("pk", flat=True)
        }
        self.pooled_runs, self.deleted_runs = (
            len(depth_by_run),
            max(0, len(recorded_depths) - len(depth_by_run)),
        )
        arguments = {
            "scoring": scoring.pk,
            "measure": selection.measure.name,
            "pooled": depth_by_run,
            "runs": sorted(row.run.pk for row in leaderboard.all_rows),
        }
        self.job = enqueue_job(
            analyze_reusability,
            arguments,
            scope=track,
            title=_("Study the reusability of %(version)s for %(task)s")
            % {"version": scoring.version, "task": leaderboard.task},
            link=leaderboard.task.get_absolute_url() + "reusability/",
            key=f"reusability:{compute_fingerprint(arguments)}",
        )

    @property
    def statistics(self) -> dict[str, Any] | None:
        """The job's statistics with the leaderboard's display names, or None until it is done."""
        if self.job.state != Job.State.DONE:
            return None
        leaderboard, statistics = self.selection.leaderboard, self.job.result["figures"]
        rows = {row.run.pk: row for row in leaderboard.all_rows}
        teams = Team.objects.filter(campaign=leaderboard.task.campaign).values_list("pk", "name")
        team_names = {} if leaderboard.is_anonymous else dict(teams)
        team_names |= {row.run.team_id: row.team for row in rows.values()}
        other_team_label = _("A team of another task")
        return statistics | {
            "teams": [
                entry | {"team": team_names.get(entry["team"], other_team_label)}
                for entry in statistics["teams"]
            ],
            "runs": [
                entry | {"run": rows[entry["run"]].name, "team": rows[entry["run"]].team}
                for entry in statistics["runs"]
            ],
        }
