"""Run submission: permissions, metadata validation, and enqueueing of the validation job."""

import math
from datetime import datetime
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.errors import NotFoundError
from campaign.common.prepared_queries import insert_row, prepare_query
from campaign.common.rate_limits import enforce_rate_limit
from campaign.common.validators import parse_language_code
from campaign.documents.ids import get_current_catalog
from campaign.jobs import enqueue_job
from campaign.models import RequestUser, Task, Team, User
from campaign.models.permissions import get_user_permissions
from campaign.models.teams import TeamQuerySet
from campaign.models.tracks import TaskQuerySet
from campaign.storage.files import compute_sha256, delete_file, save_file
from runs.models import Run, Submission
from runs.submissions.deadlines import lock_task
from runs.submissions.eligibility import check_eligibility
from runs.submissions.organizers_team import get_or_create_organizers_team
from runs.submissions.run_metadata import fill_details
from runs.submissions.run_names import CONTROL_CHARACTER_PATTERN, strip_control_characters
from runs.submissions.validation_job import validate_submission

MAX_FORM_ANSWER_LENGTH = 2000


@prepare_query
def _select_task(campaign_slug: str, task_slug: str) -> TaskQuerySet:
    return Task.objects.filter_by_slugs(campaign_slug, task_slug)


def _filter_approved_teams(team_ids: set[int], campaign_id: int) -> TeamQuerySet:
    return Team.objects.filter(pk__in=team_ids, campaign=campaign_id).approved()


_select_approved_teams = prepare_query(_filter_approved_teams)


def get_own_teams(user: RequestUser, task: Task) -> list[Team]:
    """Return the approved teams of `user` in the campaign of `task`."""
    return _select_approved_teams(get_user_permissions(user).get_team_ids(), task.campaign_id)


def get_submittable_task(user: RequestUser, campaign_slug: str, task_slug: str) -> Task:
    """Return the task if `user` may upload to it, as a team member or as an overseer.

    Raises NotFoundError otherwise.
    """
    for task in _select_task(campaign_slug, task_slug):
        if task.track.is_overseen_by(user) or get_own_teams(user, task):
            return task
    raise NotFoundError


def get_submitting_teams(user: RequestUser, task: Task) -> TeamQuerySet:
    """Return the teams for which `user` may upload to `task`."""
    if task.track.is_overseen_by(user):
        return Team.objects.filter(campaign=task.campaign_id)
    return _filter_approved_teams(get_user_permissions(user).get_team_ids(), task.campaign_id)


def submit_run(
    *,
    task: Task,
    team: Team | None,
    upload: File,
    details: dict[str, Any],
    actor: User | None,
    arrived: datetime | None = None,
    dry_run: bool = False,
    replaces: Run | None = None,
    exempt: bool = False,
    idempotency_key: UUID | None = None,
) -> Submission:
    """Save a submission and enqueue its validation. It uses a quota slot unless `dry_run`.

    `details` has fields of RunDetails; a replacement inherits those that it leaves out.
    `team` may be None for a baseline, which then belongs to the organizers' team.
    `exempt` skips quotas, deadlines and required answers, for a command that loads a campaign.
    A retry with the same `idempotency_key` returns the first submission, even after the deadline.
    """
    inherited_details = replaces.get_details() if replaces else {}
    origin = (inherited_details | details).get("origin", Run.Origin.SUBMITTED)
    if actor and origin != Run.Origin.SUBMITTED and not task.track.is_overseen_by(actor):
        raise ValidationError(_("Only the track's organizers upload or replace a baseline."))
    if team is None and origin == Run.Origin.SUBMITTED:
        raise ValidationError({"team": _("Say which team the run is for.")})
    submission = Submission(
        task=task,
        team=team or get_or_create_organizers_team(task.campaign),
        submitted_by=actor,
        arrived_at=arrived or timezone.now(),
        file_name=strip_control_characters(PurePath(upload.name or "").name)[-255:] or "run",
        size=upload.size,
        is_dry_run=dry_run,
        is_exempt=exempt,
        replaces=replaces,
        idempotency_key=idempotency_key,
        **inherited_details | details,
    )
    _require_upload_permission(submission, actor)
    try:
        _store_submission(submission, upload, actor)
    except ValidationError:
        if (original := _find_original_submission(submission)) is None:
            raise
        _require_same_request(original, submission, upload)
        return original
    return submission


@prepare_query
def _select_by_idempotency_key(task_id: int, key: UUID) -> QuerySet[Submission]:
    return Submission.objects.filter(task=task_id, idempotency_key=key)


def _find_original_submission(submission: Submission) -> Submission | None:
    if submission.idempotency_key is None:
        return None
    originals = _select_by_idempotency_key(submission.task_id, submission.idempotency_key)
    return originals[0] if originals else None


def _require_same_request(original: Submission, retry: Submission, upload: File) -> None:
    retry.sha256 = retry.sha256 or compute_sha256(upload)
    compared_fields = ("submitted_by_id", "team_id", "sha256", "is_dry_run")
    if any(getattr(original, name) != getattr(retry, name) for name in compared_fields):
        raise ValidationError(_("That Idempotency-Key belongs to another upload. Use a new one."))


def _store_submission(submission: Submission, upload: File, actor: User | None) -> None:
    _clean_details(submission)
    get_current_catalog(submission.task.track)
    # Checked before the file is stored, so that most rejections are fast and write nothing.
    # `_save_submission` checks again under the lock.
    if not submission.is_exempt:
        check_eligibility(submission)
        _check_upload_rate_limit(submission)
    fill_details(submission, upload)
    submission.sha256 = compute_sha256(upload)
    submission.upload = save_file("uploads", upload)
    try:
        _save_submission(submission, actor)
    except ValidationError:
        delete_file(submission.upload)
        raise


@transaction.atomic
def _save_submission(submission: Submission, actor: User | None) -> None:
    task = submission.task = lock_task(submission.task)
    if _find_original_submission(submission):
        raise ValidationError(_("The upload has already been received."))
    check_eligibility(submission)
    _check_upload_rate_limit(submission)
    insert_row(submission)
    enqueue_job(
        validate_submission,
        {"submission": submission.pk},
        scope=task.track,
        title=_("Check %(file)s of %(team)s") % {"file": submission, "team": submission.team},
        actor=actor,
        link=submission.get_absolute_url(),
        key=submission.job_key,
    )
    if not submission.is_dry_run:
        details = {"task": task.slug, "team": submission.team.name, "sha256": submission.sha256}
        record_event(task.campaign, actor, "run.uploaded", submission, **details)


def _check_upload_rate_limit(submission: Submission) -> None:
    if submission.submitted_by and not submission.is_exempt:
        user_uploads = Submission.objects.filter(submitted_by=submission.submitted_by)
        reason = _("This file was not taken: one person uploads at most %d a minute.")
        enforce_rate_limit(user_uploads, "arrived_at", settings.UPLOADS_PER_MINUTE, reason)


def _require_upload_permission(submission: Submission, actor: User | None) -> None:
    task, team, replaces = submission.task, submission.team, submission.replaces
    if team.campaign_id != task.campaign_id or (
        actor and not task.track.is_overseen_by(actor) and team not in get_own_teams(actor, task)
    ):
        raise ValidationError({"team": _("Only members of an approved team upload its runs.")})
    if replaces and (replaces.task_id, replaces.team_id) != (task.pk, team.pk):
        raise ValidationError({"replaces": _("That is not one of the team's runs in this task.")})
    if replaces and replaces.submission_id is None:
        raise ValidationError({"replaces": _("The site made that run. Withdraw it instead.")})
    if replaces and replaces.origin != submission.origin and not submission.is_exempt:
        raise ValidationError({"replaces": _("Only a baseline can replace a baseline.")})


def _clean_details(submission: Submission) -> None:
    submission.name = submission.name.strip()
    if CONTROL_CHARACTER_PATTERN.search(submission.name):
        raise ValidationError({"name": _("A name cannot hold tabs or other control characters.")})
    submission.topic_language = _resolve_topic_language(submission.task, submission.topic_language)
    submission.clean_fields(exclude=["sha256", "task", "team", "submitted_by", "replaces"])
    if submission.query_ms is not None and not 0 <= submission.query_ms < math.inf:
        reason = _("The time per query must be finite and at least 0, got %s.")
        raise ValidationError({"query_ms": reason % submission.query_ms})
    if submission.is_under_team_rules and not submission.is_dry_run:
        _require_answers(submission.task.questions, submission.answers)


def _resolve_topic_language(task: Task, language: str) -> str:
    task_languages = task.topic_languages
    if not language and len(task_languages) == 1:
        return task_languages[0]
    if language and (code := parse_language_code(language, "topic_language")) in task_languages:
        return code
    reason = _("Say which of the task's topic languages the run used: %(codes)s.")
    raise ValidationError({"topic_language": reason % {"codes": ", ".join(task_languages)}})


def _require_answers(questions: list[str], answers: dict[str, str]) -> None:
    reasons = [
        _("Answer question %(number)d: %(question)s") % {"number": number, "question": question}
        for number, question in enumerate(questions, start=1)
        if not answers.get(question, "").strip()
    ]
    if reasons:
        raise ValidationError({"answers": reasons})
