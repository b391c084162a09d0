"""Selecting the leaderboard that a user, a command or a job gets, and authorizing it."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.utils.translation import gettext as _

from campaign.common.errors import NotFoundError
from campaign.common.prepared_queries import prepare_query
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import QrelsVersion, RequestUser, Role, Split, Task, Team
from campaign.models.permissions import get_user_permissions
from runs.leaderboards.errors import (
    QrelsNotFrozen,
    ReleaseRetracted,
    ScoresNotReleased,
    ScoresUnavailable,
    ScoresWithheld,
)
from runs.leaderboards.leaderboard import Leaderboard, get_version_leaderboard
from runs.leaderboards.rows import LeaderboardOptions
from runs.models import Release, Run
from runs.scores.jobs import (
    get_active_runs,
)

# A round after the first is needed only if a run arrives or a setting changes during scoring.
MAX_SCORING_ROUNDS = 5


def get_live_leaderboard(task: Task, split: str) -> Leaderboard | None:
    """Return the active runs on the newest qrels version of `split`, or None without one.

    Enqueues any missing scoring jobs.
    """
    if (version := QrelsVersion.objects.get_latest_frozen(task.track, split)) is None:
        return None
    return get_version_leaderboard(task, version)


def wait_for_leaderboard(task: Task, split: str) -> Leaderboard | None:
    """Score every run and return the overseers' live leaderboard. For commands and jobs.

    Raises ValidationError if a job does not succeed, or MAX_SCORING_ROUNDS leave runs unscored.
    """
    leaderboard = get_live_leaderboard(task, split)
    for _round in range(MAX_SCORING_ROUNDS):
        if leaderboard is None or leaderboard.is_complete:
            break
        try:
            run_jobs_to_completion(leaderboard.jobs)
        except ValidationError as error:
            remedy = _("Retry the job on the campaign's Jobs page.")
            raise ValidationError([*error.messages, remedy]) from error
        leaderboard = get_live_leaderboard(task, split)
    if leaderboard is None:
        return None
    if not leaderboard.is_complete:
        message = _(
            "“%(task)s” still has unscored runs on its %(split)s topics after %(rounds)d rounds "
            "of scoring. Check the campaign's Jobs page, and try again."
        )
        raise ValidationError(
            message % {"task": task, "split": split, "rounds": MAX_SCORING_ROUNDS}
        )
    leaderboard.is_overseer = True
    return leaderboard


def get_full_release_leaderboard(release: Release) -> Leaderboard:
    """Return all runs of `release` under its display names, without authorization."""
    return Leaderboard(release.task, release.split, release.scoring, release.runs.all(), release)


def get_release_leaderboard(
    release: Release, user: RequestUser, with_late_runs: bool = False
) -> Leaderboard:
    """Return the part of `release` that its audience setting shows to `user`.

    The caller must check that `release` is visible to `user`.
    """
    task = release.task
    run_filter = Q(pk__in=release.runs.all())
    if with_late_runs:
        run_filter |= Q(pk__in=get_active_runs(task).filter(is_late=True))
    runs = Run.objects.filter(run_filter)
    is_overseer = task.track.is_overseen_by(user)
    shows_all_teams = is_overseer or release.audience != Release.Audience.TEAM
    if not shows_all_teams:
        runs = runs.filter(team__in=Team.objects.joined_by(user))
    shows_qrels = is_overseer or release.with_qrels
    leaderboard = Leaderboard(
        task, release.split, release.scoring, runs, release, shows_all_teams, shows_qrels
    )
    return _authorize_leaderboard(leaderboard, user, is_overseer)


def require_publishable(leaderboard: Leaderboard) -> None:
    """Raise ScoresUnavailable if the table is retracted or under embargo."""
    if leaderboard.release and leaderboard.release.retracted_at:
        raise ReleaseRetracted(leaderboard.release)
    if leaderboard.embargo:
        raise ScoresWithheld(leaderboard.embargo, leaderboard.release)


def _authorize_leaderboard(
    leaderboard: Leaderboard, user: RequestUser, is_overseer: bool
) -> Leaderboard:
    """Enforce retraction and embargo for `user`. Every served leaderboard must pass this check."""
    if not is_overseer:
        require_publishable(leaderboard)
    leaderboard.is_overseer = is_overseer
    leaderboard.own_team_ids = frozenset(get_user_permissions(user).get_team_ids())
    return leaderboard


@prepare_query
def _select_current_release(user: RequestUser, task_id: int, split: str) -> QuerySet[Release]:
    """Select the newest active release that `user` may open, or else the newest retracted one."""
    releases = Release.objects.visible_to(user).filter(task=task_id, split=split)
    is_active = ExpressionWrapper(Q(retracted_at=None), BooleanField())
    return releases.select_related("scoring__version").order_by(is_active.desc(), "-pk")[:1]


def get_leaderboard(task: Task, user: RequestUser, split: str = Split.TEST) -> Leaderboard:
    """Return the table that `user` sees on the task's page, or raise ScoresUnavailable."""
    is_overseer = task.track.is_overseen_by(user)
    is_live = split == Split.TRAINING and task.live_training_scores and _is_participant(user, task)
    if is_overseer or is_live:
        if (leaderboard := get_live_leaderboard(task, split)) is None:
            raise QrelsNotFrozen(split) if is_overseer else ScoresNotReleased()
        leaderboard.shows_qrels = is_overseer
        return _authorize_leaderboard(leaderboard, user, is_overseer)
    if not (releases := _select_current_release(user, task.pk, str(split))):
        raise ScoresNotReleased(is_signed_in=user.is_authenticated)
    [release] = releases
    release.task = task
    return get_release_leaderboard(release, user, with_late_runs=task.stays_open)


def get_leaderboard_or_none(
    task: Task, user: RequestUser, split: str = Split.TEST
) -> Leaderboard | None:
    """Return `get_leaderboard(task, user, split)`, or None if the scores are unavailable."""
    try:
        return get_leaderboard(task, user, split)
    except ScoresUnavailable:
        return None


def _is_participant(user: RequestUser, task: Task) -> bool:
    return task.campaign_id in get_user_permissions(user).get_joined_campaign_ids(Role.Kind.MEMBER)


def get_requested_leaderboard(
    task: Task, user: RequestUser, release_number: str | int | None, query: Mapping[str, Any]
) -> Leaderboard:
    """Return the task's default leaderboard, or that of release `release_number`.

    Raises NotFoundError or a subclass.
    """
    if release_number is None:
        split = Split.TRAINING if query.get("split") == Split.TRAINING else Split.TEST
        leaderboard = get_leaderboard(task, user, split)
    else:
        releases = Release.objects.visible_to(user)
        release = releases.filter(task=task, number=release_number).first()
        if release is None:
            raise NotFoundError
        release.task = task
        leaderboard = get_release_leaderboard(release, user)
    leaderboard.view = LeaderboardOptions.from_query(query)
    return leaderboard
