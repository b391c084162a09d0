"""Releasing results and qrels, and retracting a release."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event, save_and_record
from campaign.mail.outbox import build_absolute_url, enqueue_mail
from campaign.models import Campaign, Split, Task, Track, User
from campaign.tracks.embargo_confirmation import format_withheld_scores
from runs.leaderboards.embargo import get_tasks_withheld_by
from runs.leaderboards.pseudonyms import pin_runs
from runs.leaderboards.queries import get_full_release_leaderboard
from runs.leaderboards.reference_run import find_monolingual_reference
from runs.models import Release, Run
from runs.releases.plans import (
    ReleasePlan,
    Visibility,
    compute_digest,
    plan_releases,
    request_release_scores,
)
from runs.scores.jobs import rescore_task
from runs.submissions.deadlines import get_latest_submission_window, lock_task


def release_results(
    track: Track,
    tasks: Sequence[Task],
    *,
    split: str = Split.TEST,
    audience: str | None = None,
    is_anonymous: bool | None = None,
    with_qrels: bool | None = None,
    with_estimates: bool | None = None,
    note: str = "",
    expected_digest: str | None = None,
    actor: User | None,
) -> list[Release]:
    """Release the tasks' tables on the newest qrels version, all of them or none.

    `audience`, `is_anonymous`, `with_qrels` and `with_estimates` default to those of each task's
    last release. `expected_digest` is that of the previewed plans. A task with no deadline gets
    this moment as its deadline.
    """
    # Outside the transaction, so that a ValidationError below does not roll back the scoring jobs.
    version = request_release_scores(track, tasks, split)
    with transaction.atomic():
        locked_tasks = list(map(lock_task, track.tasks.filter(pk__in=[task.pk for task in tasks])))
        visibility = Visibility(audience, is_anonymous, with_qrels, with_estimates)
        plans = plan_releases(version, locked_tasks, visibility)
        if expected_digest not in (None, compute_digest(plans)):
            raise ValidationError(
                _("The runs, qrels, settings or releases changed after the review. Review again.")
            )
        now = timezone.now()
        releases = [_create_release(plan, note, now, actor) for plan in plans]
        for release in releases:
            _pin_reference(release)
        _announce_releases(track, releases, any(plan.embargo for plan in plans))
        return releases


@transaction.atomic
def retract_release(release: Release, *, reason: str = "", actor: User | None) -> Release:
    """Hide the scores and qrels of `release` from all but overseers. Its URL shows `reason`."""
    task = lock_task(release.task)
    release.refresh_from_db()
    if release.retracted_at:
        raise ValidationError(_("Release %d is already retracted.") % release.number)
    release.retracted_at, release.retraction_reason = timezone.now(), reason
    release.save(update_fields=["retracted_at", "retraction_reason"])
    record_event(task.campaign, actor, "release.retracted", release, reason=reason)
    # If the task stays open, its late runs now need scores on the previous release's scoring.
    rescore_task(task)
    body = f"{_format_link(release)}\n\n{release.retraction_notice}"
    _mail_teams(task.campaign, _("Retracted: %s") % release, body)
    return release


def describe_retraction(release: Release) -> list[str]:
    """Return sentences that say what readers will see once `release` is retracted."""
    other_releases = Release.objects.active().filter(task=release.task, split=release.split)
    other_releases = other_releases.exclude(pk=release.pk)
    readers = [(_("Participants"), other_releases.first())]
    if release.audience == Release.Audience.PUBLIC:
        readers.append(
            (_("Visitors"), other_releases.filter(audience=Release.Audience.PUBLIC).first())
        )
    sentences = [
        _("%(readers)s will see release %(number)d (%(version)s) on the task's page.")
        % {
            "readers": label,
            "number": visible_release.number,
            "version": visible_release.scoring.version,
        }
        if visible_release
        else _("%s will see no released results of this task until you release again.") % label
        for label, visible_release in readers
    ]
    withheld_after = set(get_tasks_withheld_by(release.task, retracting=release))
    if tasks := withheld_after.difference(get_tasks_withheld_by(release.task)):
        message = _(
            "This task will be unreleased, so %s, which come from the same judgments, will be "
            "withheld until you release it again."
        )
        sentences.append(message % format_withheld_scores(release.task, tasks))
    if release.split == Split.TEST and not other_releases.exists():
        sentences += _describe_reopening(release.task)
    return sentences


def _describe_reopening(task: Task) -> list[str]:
    deadline = get_latest_submission_window(task).zoned_deadline
    if deadline is None:
        return [_("This task will accept runs again, also from teams that have seen its scores.")]
    if deadline.instant < timezone.now():
        return []
    message = _(
        "This task will accept runs again until %s, also from teams that have seen its scores."
    )
    return [message % deadline]


def _create_release(plan: ReleasePlan, note: str, now: datetime, actor: User | None) -> Release:
    task = plan.task
    if plan.closes_task:
        task.deadline = now
        save_and_record(task, task.campaign, actor)
    details = {
        "audience": plan.audience,
        "is_anonymous": plan.is_anonymous,
        "with_qrels": plan.with_qrels,
        "with_estimates": plan.with_estimates,
        "note": note,
    }
    last_number = Release.objects.filter(task=task).aggregate(last=Max("number", default=0))["last"]
    release = Release.objects.create(
        task=task,
        number=last_number + 1,
        split=plan.split,
        scoring=plan.scoring,
        created_by=actor,
        **details,
    )
    pin_runs(release, Run.objects.filter(pk__in=plan.run_ids))
    version_number = plan.scoring.version.number
    record_event(
        task.campaign, actor, "release.created", release, version=version_number, **details
    )
    return release


def _pin_reference(release: Release) -> None:
    """Store the monolingual reference, taken from releases fully visible to the same audience."""
    source_releases = release.get_reference_sources().select_related("task", "scoring")
    newest_by_task = {source.task_id: source for source in source_releases.reverse()}
    if reference := find_monolingual_reference(
        get_full_release_leaderboard(release),
        map(get_full_release_leaderboard, newest_by_task.values()),
    ):
        release.reference = asdict(reference)
        release.save(update_fields=["reference"])


def _format_link(release: Release) -> str:
    if not settings.PUBLIC_URL:
        return str(release)
    return f"{release}: {build_absolute_url(release.get_absolute_url())}"


def _announce_releases(track: Track, releases: list[Release], is_withheld: bool) -> None:
    if not releases:
        return
    names = {"campaign": track.campaign, "track": track}
    if releases[0].split == Split.TRAINING:
        subject = _("Training release of %(track)s")
        intro = _("The organizers of %(campaign)s have made a training release of %(track)s:")
    else:
        subject = _("Results of %(track)s")
        intro = _("The organizers of %(campaign)s have released results of %(track)s:")
    lines = [intro % names, ""]
    lines += map(_format_link, releases)
    if is_withheld:
        lines += ["", _("Some scores are withheld until another track's results are released.")]
    if all(release.with_qrels for release in releases):
        lines += ["", _("The qrels can be downloaded below each leaderboard.")]
    if note := releases[0].note:
        lines += ["", note]
    _mail_teams(track.campaign, subject % names, "\n".join(lines))


def _mail_teams(campaign: Campaign, subject: str, body: str) -> None:
    members = User.objects.filter(roles__team__in=campaign.teams.approved(), is_active=True)
    enqueue_mail(campaign, members, subject, body)
