"""Decides when a plan's next round is due, from what has changed since its last one."""

from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone

from assessments.adaptive.demand import count_backlogs
from assessments.models import AdaptivePlan, JudgmentImport, Pool
from assessments.pools.strategies import get_active_track_runs, get_topic_ids
from assessments.progress.assignment_slots import AssignmentSlot, get_assignment_slots
from assessments.progress.counts import PoolStatistics, get_pool_statistics
from runs.scores.jobs import compute_fingerprint

# New judgments that drain no backlog, such as adjudications, reach the estimates after this long.
REFRESH_INTERVAL = timedelta(minutes=5)


@dataclass(frozen=True)
class Checkpoint:
    """The state that a round acted on. It is stored in `AdaptiveRound.checkpoint`."""

    # Digests, taken before the round read the data that they cover.
    settings: str = ""
    judgments: str = ""
    # These two are taken after the round issued its work. The keys are user ids.
    assignees: str = ""
    backlogs: dict[str, int] = field(default_factory=dict)


def hash_settings(plan: AdaptivePlan) -> str:
    """Return a digest of a round's inputs other than assessors' judgments and assignments."""
    track, split = plan.track, plan.split
    task_fields = ["pk", "collections", "only_topics", "measures", "relevance_level"]
    task_fields += ["drop_topics_without_relevant"]
    pools = Pool.objects.filter(track=track, split=split)
    return compute_fingerprint(
        {
            "plan": [plan.state, str(plan.candidates), plan.model_source, plan.backlog_size],
            "budget": [plan.budget_judgments, plan.budget_hours],
            "pool": list(pools.values_list("twice_percent", "rejudge_imported")),
            "topics": get_topic_ids(track, split),
            "tasks": list(track.tasks.order_by("pk", "collections").values_list(*task_fields)),
            "runs": sorted(get_active_track_runs(track).values_list("pk", flat=True)),
            "imports": list(JudgmentImport.objects.current(track, split).values_list("pk")),
        }
    )


def hash_judgment_times(statistics: PoolStatistics) -> str:
    """Return a digest that changes when a judgment is saved."""
    times = [stats.judging_time for stats in statistics.assessor_stats]
    return compute_fingerprint(
        {"times": sorted((str(time.last_at), time.judgments) for time in times)}
    )


def hash_assignees(slots: list[AssignmentSlot]) -> str:
    return compute_fingerprint({slot.name: slot.assignee.pk for slot in slots if slot.assignee})


def build_checkpoint(plan: AdaptivePlan, settings_digest: str, judgments_digest: str) -> Checkpoint:
    """Return the checkpoint of a round that has just issued its work."""
    statistics = get_pool_statistics(plan.track, plan.split)
    slots = get_assignment_slots(plan.track, plan.split, statistics)
    backlogs = {str(user_id): count for user_id, count in count_backlogs(slots).items() if count}
    # The last judgments arrived during the round, and no backlog is left to trigger another one.
    if not backlogs and hash_judgment_times(statistics) != judgments_digest:
        settings_digest = ""
    return Checkpoint(settings_digest, judgments_digest, hash_assignees(slots), backlogs)


def is_round_due(plan: AdaptivePlan) -> bool:
    """Return whether an assessor has used half their backlog, or the round's inputs changed."""
    if not (last_round := plan.rounds.last()):
        return True
    checkpoint = Checkpoint(**last_round.checkpoint)
    statistics = get_pool_statistics(plan.track, plan.split)
    slots = get_assignment_slots(plan.track, plan.split, statistics)
    backlogs = count_backlogs(slots)
    # A complete pool that is fully judged has exact scores, so later runs need no estimates.
    is_settled = plan.state == AdaptivePlan.State.COMPLETED and checkpoint.settings
    if is_settled and not (checkpoint.backlogs or any(slot.left for slot in slots)):
        return False
    return (
        any(backlogs[int(user_id)] <= count // 2 for user_id, count in checkpoint.backlogs.items())
        or hash_assignees(slots) != checkpoint.assignees
        or hash_settings(plan) != checkpoint.settings
        or (
            timezone.now() - last_round.created_at >= REFRESH_INTERVAL
            and hash_judgment_times(statistics) != checkpoint.judgments
        )
    )
