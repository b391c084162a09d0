"""Release plans, which validate and preview a release without publishing it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.models import QrelsVersion, Split, Task, Track
from runs.leaderboards.embargo import Embargo, find_embargo, get_embargoed_tasks
from runs.models import Release, Scoring, Submission
from runs.scores.estimates import find_pinned_estimates
from runs.scores.jobs import (
    compute_fingerprint,
    get_active_runs,
    get_current_scoring,
    request_scores,
)
from runs.submissions.deadlines import get_latest_submission_window

Audience = Release.Audience


@dataclass(frozen=True)
class Visibility:
    """The settings of a release. None means the value of the task's last release."""

    audience: str | None = None
    is_anonymous: bool | None = None
    with_qrels: bool | None = None
    with_estimates: bool | None = None


@dataclass
class ReleasePlan:
    task: Task
    scoring: Scoring
    run_ids: list[int]
    audience: str
    is_anonymous: bool
    with_qrels: bool
    # False if the version pins no estimates for `scoring`.
    with_estimates: bool
    # Set if the release will be withheld until tasks of other tracks are released.
    embargo: Embargo | None = None

    @property
    def split(self) -> str:
        return self.scoring.version.split

    @property
    def run_count(self) -> int:
        return len(self.run_ids)

    @property
    def audience_label(self) -> str:
        return str(Audience(self.audience).label)

    @property
    def closes_task(self) -> bool:
        return self.split == Split.TEST and self.task.deadline is None

    @cached_property
    def earlier_releases(self) -> list[Release]:
        """The task's active releases of both splits, newest first."""
        releases = Release.objects.active().filter(task=self.task)
        return list(releases.select_related("scoring__version"))

    @property
    def previous_release(self) -> Release | None:
        return next(
            (release for release in self.earlier_releases if release.split == self.split), None
        )

    @cached_property
    def warnings(self) -> list[str]:
        warnings = [*self._get_audience_warnings(), *self._get_anonymity_warnings()]
        if self.scoring.version.is_adaptive and not find_pinned_estimates(self.scoring):
            warnings.append(
                _(
                    "The pool was judged adaptively, but this version has no estimates for the "
                    "task's current settings. Freeze a new version to release estimates."
                )
            )
        if self.embargo:
            message = _("This release will be withheld from teams and the public: %s")
            warnings.insert(0, f"{message % self.embargo.reason} {self.embargo.remedy}")
        return warnings

    def _get_audience_warnings(self) -> list[str]:
        """Return a warning for each audience that would stay on an earlier release."""
        messages = {
            Audience.PUBLIC: _(
                "The public stays on release %(number)d (%(version)s), marked as superseded. "
                "Release to the public too, or retract release %(number)d."
            ),
            Audience.PARTICIPANTS: _(
                "The newest whole table for participants stays that of release %(number)d "
                "(%(version)s), marked as superseded."
            ),
        }
        releases = [earlier for earlier in self.earlier_releases if earlier.split == self.split]
        warnings = []
        for audience, message in messages.items():
            audiences = Release.get_audiences_including(audience)
            release = next((earlier for earlier in releases if earlier.audience in audiences), None)
            if release and release.audience == audience and self.audience not in audiences:
                warnings.append(
                    message % {"number": release.number, "version": release.scoring.version}
                )
        if self.audience == Audience.PUBLIC and not self.task.campaign.is_public:
            warnings.append(_("The public sees nothing until the campaign is public."))
        return warnings

    def _get_anonymity_warnings(self) -> list[str]:
        numbers = [
            str(release.number)
            for release in reversed(self.earlier_releases)
            if release.audience != Audience.TEAM and release.is_anonymous != self.is_anonymous
        ]
        if not numbers or self.audience == Audience.TEAM:
            return []
        if self.is_anonymous:
            message = _(
                "The teams are named in release %(numbers)s, whose readers can match the runs by "
                "their scores."
            )
        else:
            message = _("This names the teams that are anonymous in release %(numbers)s.")
        return [message % {"numbers": ", ".join(numbers)}]


def get_last_visibility(task: Task, split: str) -> Visibility:
    """Return the settings of the task's last release of `split`, retracted or not.

    Anonymity also carries over from the other split, and from the last active release.
    """
    releases = Release.objects.filter(task=task)
    last_release = releases.filter(split=split).first()
    sources = [last_release or releases.first(), releases.active().filter(split=split).first()]
    return Visibility(
        audience=last_release.audience if last_release else None,
        is_anonymous=any(release.is_anonymous for release in sources if release),
        with_qrels=last_release.with_qrels if last_release else False,
        with_estimates=_were_estimates_included(
            releases.filter(split=split, scoring__version__is_adaptive=True)
        ),
    )


def _were_estimates_included(releases: Iterable[Release]) -> bool:
    """Return the choice of the first release that could show estimates, or True without one."""
    choices = (
        release.with_estimates for release in releases if find_pinned_estimates(release.scoring)
    )
    return next(choices, True)


def request_release_scores(track: Track, tasks: Sequence[Task], split: str) -> QrelsVersion:
    """Queue any missing scores on the newest qrels version of `split`, and return that version."""
    version = QrelsVersion.objects.get_latest_frozen(track, split)
    if version is None:
        raise ValidationError(_("Freeze a qrels version first: a release pins one."))
    for task in tasks:
        request_scores(task, version)
    return version


def plan_releases(
    version: QrelsVersion, tasks: Sequence[Task], visibility: Visibility
) -> list[ReleasePlan]:
    """Return a plan for each task, or raise ValidationError if any cannot be released."""
    embargoed_tasks = get_embargoed_tasks(version.track)
    if version.split == Split.TEST:
        for task in tasks:
            _require_closed(task)
        embargoed_tasks = [task for task in embargoed_tasks if task not in tasks]
    plans = [_plan_release(task, version, visibility) for task in tasks]
    # Tracks are released one at a time, so two of them must not block each other's release.
    blocking_tasks = [task for task in embargoed_tasks if task.track_id == version.track_id]
    for plan in plans:
        plan.embargo = find_embargo(plan.scoring, embargoed_tasks)
        if plan.embargo and (embargo := find_embargo(plan.scoring, blocking_tasks)):
            message = _("“%(task)s” cannot be released: %(reason)s %(remedy)s")
            raise ValidationError(
                message % {"task": plan.task, "reason": embargo.reason, "remedy": embargo.remedy}
            )
    return plans


def group_warnings(plans: Sequence[ReleasePlan]) -> list[tuple[str, list[Task]]]:
    """Return each distinct warning of `plans` with the tasks that it applies to."""
    tasks_by_warning: dict[str, list[Task]] = {}
    for plan in plans:
        for warning in plan.warnings:
            tasks_by_warning.setdefault(warning, []).append(plan.task)
    return list(tasks_by_warning.items())


def compute_digest(plans: Sequence[ReleasePlan]) -> str:
    """Return a hash of all that `plans` would publish, to detect a change after a preview."""
    return compute_fingerprint(
        {
            str(plan.task.pk): [
                plan.scoring.pk,
                plan.run_ids,
                [plan.audience, plan.is_anonymous, plan.with_qrels, plan.with_estimates],
                [release.pk for release in plan.earlier_releases],
            ]
            for plan in plans
        }
    )


def get_outdated_releases(version: QrelsVersion, tasks: Sequence[Task]) -> list[Release]:
    """Return the newest release of each task outside `tasks`, if it pins an older version."""
    releases = (
        Release.objects.active()
        .filter(task__track=version.track, split=version.split)
        .exclude(task__in=tasks)
        .select_related("task", "scoring__version")
    )
    newest = {release.task_id: release for release in releases.reverse()}
    return [release for release in newest.values() if release.scoring.version != version]


def _plan_release(task: Task, version: QrelsVersion, visibility: Visibility) -> ReleasePlan:
    last_visibility = get_last_visibility(task, version.split)
    audience = visibility.audience or last_visibility.audience
    if audience is None:
        message = _("“%(task)s” has no earlier release to take the audience from. Choose one.")
        raise ValidationError({"audience": message % {"task": task}})
    is_anonymous = (
        last_visibility.is_anonymous if visibility.is_anonymous is None else visibility.is_anonymous
    )
    with_qrels = (
        last_visibility.with_qrels if visibility.with_qrels is None else visibility.with_qrels
    )
    scoring = _get_complete_scoring(task, version)
    run_ids = list(
        get_active_runs(task).filter(scores__scoring=scoring).values_list("pk", flat=True)
    )
    with_estimates = (
        last_visibility.with_estimates
        if visibility.with_estimates is None
        else visibility.with_estimates
    )
    return ReleasePlan(
        task,
        scoring,
        run_ids,
        audience,
        bool(is_anonymous),
        bool(with_qrels),
        bool(with_estimates and find_pinned_estimates(scoring)),
    )


def _require_closed(task: Task) -> None:
    window = get_latest_submission_window(task)
    if window.deadline and not window.is_over(timezone.now()):
        raise ValidationError(
            _("“%(task)s” takes runs until %(when)s. Wait, or move its deadline and extensions.")
            % {"task": task, "when": window.zoned_deadline}
        )
    if Submission.objects.pending_validation().filter(task=task, is_late=False).exists():
        raise ValidationError(
            _("An upload to “%(task)s” is still being checked. Try again in a moment.")
            % {"task": task}
        )


def _get_complete_scoring(task: Task, version: QrelsVersion) -> Scoring:
    scoring = get_current_scoring(task, version)
    if scoring and not scoring.topics:
        raise ValidationError(
            _("%(version)s has no judgments for “%(task)s”, so there is nothing to release.")
            % {"version": str(version).capitalize(), "task": task}
        )
    if scoring is None or get_active_runs(task).exclude(scores__scoring=scoring).exists():
        raise ValidationError(
            _("“%(task)s” is not fully scored yet. Its leaderboard shows how far that is.")
            % {"task": task}
        )
    return scoring
