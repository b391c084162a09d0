"""The organizer's checklist: the steps required before each phase of a campaign."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.translation import gettext as _

from assessments.models import Assignment, PoolItem, Seat
from assessments.pools.preview import get_open_tasks
from assessments.progress.counts import get_pool_statistics
from assessments.progress.queries import SlotCounts
from campaign.models import Campaign, QrelsVersion, Role, Split, Team, TopicText, Track
from runs.models import Release, Run


@dataclass
class ChecklistStep:
    label: str
    is_done: bool
    url: str
    # Details shown beside the label, such as a count or the missing items.
    note: str = ""
    is_optional: bool = False


def build_campaign_steps(campaign: Campaign) -> list[ChecklistStep]:
    def build_url(url_name: str) -> str:
        return reverse(url_name, args=[campaign.slug])

    collections = list(campaign.collections.all())
    empty_slugs = [collection.slug for collection in collections if not collection.size]
    pending_team_count = campaign.teams.filter(state=Team.State.PENDING).count()
    return [
        ChecklistStep(
            _("Add a collection"),
            bool(collections),
            build_url("collections" if collections else "collection-new"),
        ),
        ChecklistStep(
            _("Import documents"),
            bool(collections) and not empty_slugs,
            build_url("collections"),
            _format_name_list(_("None yet in %s"), empty_slugs),
            is_optional=len(empty_slugs) == 1,
        ),
        ChecklistStep(_("Create a track"), campaign.tracks.exists(), build_url("track-new")),
        ChecklistStep(
            _("Invite or approve teams"),
            campaign.teams.approved().exists() and not pending_team_count,
            build_url("people"),
            _("%d waiting for approval") % pending_team_count if pending_team_count else "",
        ),
        ChecklistStep(
            _("Invite assessors"),
            campaign.roles.filter(kind=Role.Kind.ASSESSOR).exists(),
            build_url("people"),
            is_optional=True,
        ),
        ChecklistStep(
            _("Write guidelines"),
            bool(campaign.guidelines),
            build_url("campaign-settings"),
            "",
            True,
        ),
        ChecklistStep(
            _("Make the campaign public"),
            campaign.is_public,
            build_url("campaign-settings"),
            "",
            True,
        ),
    ]


def build_track_phases(track: Track) -> dict[str, list[ChecklistStep]]:
    counts: dict[str, SlotCounts] = {split: {} for split in Split}
    pooled_topics = track.topics.filter(Exists(PoolItem.objects.filter(topic=OuterRef("pk"))))
    for split in set(pooled_topics.values_list("split", flat=True)):
        counts[split] = get_pool_statistics(track, split).counts
    has_qrels = QrelsVersion.objects.get_latest_frozen(track, Split.TEST) is not None
    return {
        _("Before teams upload"): _build_submission_steps(track),
        _("Before judging"): _build_judging_steps(
            track, counts[Split.TEST] | counts[Split.TRAINING], has_qrels
        ),
        _("Before results"): _build_result_steps(track, counts[Split.TEST], has_qrels),
    }


def _format_name_list(template: str, names: list[str]) -> str:
    names_text = ", ".join(names[:6]) + (", …" if len(names) > 6 else "")
    return template % names_text if names else ""


def _build_submission_steps(track: Track) -> list[ChecklistStep]:
    tasks, topics = list(track.tasks.all()), track.topics.accepted()
    topic_count, training_count = topics.count(), topics.filter(split=Split.TRAINING).count()
    topics_note = _("%d accepted") % topic_count if topic_count else ""
    if training_count:
        counts = {"test": topic_count - training_count, "training": training_count}
        topics_note = _("%(test)d test, %(training)d training") % counts
    final_texts = TopicText.objects.filter(topic__in=topics, state=TopicText.State.FINAL)
    languages = sorted({code for task in tasks for code in task.topic_languages})
    incomplete_languages = [
        code for code in languages if final_texts.filter(language=code).count() < topic_count
    ]
    slugs_without_deadline = [task.slug for task in tasks if task.deadline is None]
    topics_url, import_tab = reverse("topics", args=track.url_args), track.type.item_import_tab
    steps = [
        ChecklistStep(_("Create a task"), bool(tasks), reverse("task-new", args=track.url_args)),
        ChecklistStep(
            _("Import the items") if import_tab else _("Add topics"),
            topic_count > training_count,
            reverse(import_tab, args=track.url_args) if import_tab else topics_url,
            topics_note,
        ),
        ChecklistStep(
            _("Translate the topics"),
            bool(topic_count and tasks) and not incomplete_languages,
            reverse("translations", args=[track.campaign.slug])
            if incomplete_languages
            else topics_url,
            _format_name_list(_("Missing, draft or stale in %s"), incomplete_languages),
        ),
        ChecklistStep(
            _("Set deadlines"),
            bool(tasks) and not slugs_without_deadline,
            track.get_absolute_url(),
            _format_name_list(_("None for %s"), slugs_without_deadline),
            is_optional=True,
        ),
        ChecklistStep(
            _("Release the topics, or set when"), bool(track.topics_release_at), topics_url
        ),
    ]
    if training_count:
        is_released = bool(track.training_release_at)
        label = _("Release the training topics")
        steps.append(ChecklistStep(label, is_released, topics_url, is_optional=True))
        if QrelsVersion.objects.get_latest_frozen(track, Split.TRAINING):
            steps.append(_build_training_qrels_step(track))
    return steps


def _build_training_qrels_step(track: Track) -> ChecklistStep:
    releases = Release.objects.active().filter(task__track=track, split=Split.TRAINING)
    return ChecklistStep(
        _("Release the training qrels"),
        releases.filter(with_qrels=True).exists(),
        reverse("releases", args=track.url_args, query={"training_qrels": "1"}),
        is_optional=True,
    )


def _build_judging_steps(track: Track, counts: SlotCounts, has_qrels: bool) -> list[ChecklistStep]:
    run_count = Run.objects.active().filter(task__track=track).count()
    topic_languages = {(topic, language) for topic, language, _seat in counts}
    assignments = Assignment.objects.current().filter(topic__track=track, seat=Seat.PRIMARY)
    # As on the Assignments tab, a seat with nothing left to judge needs no assessor.
    unfinished_pairs = {
        (topic, language)
        for (topic, language, seat), (total, judged) in counts.items()
        if seat == Seat.PRIMARY and judged < total
    }
    unassigned_count = len(unfinished_pairs - set(assignments.values_list("topic", "language")))
    return [
        ChecklistStep(
            _("Wait for the runs"),
            run_count > 0 and not any(task.deadline for task in get_open_tasks(track)),
            track.get_absolute_url(),
            _("%d so far") % run_count,
        ),
        # A pool is optional if qrels were imported.
        ChecklistStep(
            _("Build the pool"),
            bool(topic_languages),
            reverse("pool", args=track.url_args),
            "",
            has_qrels,
        ),
        ChecklistStep(
            _("Assign topics to assessors"),
            bool(topic_languages) and not unassigned_count,
            reverse("assignments", args=track.url_args),
            _("%d unassigned") % unassigned_count if unassigned_count else "",
            is_optional=has_qrels and not topic_languages,
        ),
    ]


def _build_result_steps(track: Track, counts: SlotCounts, has_qrels: bool) -> list[ChecklistStep]:
    unfinished_topic_ids = [
        topic
        for (topic, _language, seat), (total, judged) in counts.items()
        if seat == Seat.PRIMARY and judged < total
    ]
    unfinished_identifiers = list(
        track.topics.filter(pk__in=unfinished_topic_ids).values_list("identifier", flat=True)
    )
    releases = Release.objects.active().filter(task__track=track, split=Split.TEST)
    released_task_ids = set(releases.values_list("task", flat=True))
    unreleased_slugs = [task.slug for task in track.tasks.all() if task.pk not in released_task_ids]
    return [
        ChecklistStep(
            _("Judge the pool"),
            bool(counts) and not unfinished_identifiers,
            reverse("progress", args=track.url_args),
            _format_name_list(_("Unfinished topics: %s"), unfinished_identifiers),
            is_optional=has_qrels,
        ),
        ChecklistStep(
            _("Freeze a qrels version"), has_qrels, reverse("qrels", args=track.url_args)
        ),
        ChecklistStep(
            _("Release the results"),
            bool(released_task_ids) and not unreleased_slugs,
            reverse("releases", args=track.url_args),
            _format_name_list(_("Not yet for %s"), unreleased_slugs) if released_task_ids else "",
        ),
    ]


def find_next_step(campaign: Campaign) -> tuple[Track | None, ChecklistStep] | None:
    """Return the first required step that is not done, and its track. Skip released tracks."""
    for step in build_campaign_steps(campaign):
        if not (step.is_done or step.is_optional):
            return None, step
    return find_next_track_step(campaign.tracks.all())


def find_next_track_step(tracks: Iterable[Track]) -> tuple[Track, ChecklistStep] | None:
    """Return the first unreleased one of `tracks`, and its first required step that is not done."""
    for track in tracks:
        phases = list(build_track_phases(track).values())
        if not phases[-1][-1].is_done:
            steps = (step for phase in phases for step in phase)
            return track, next(step for step in steps if not (step.is_done or step.is_optional))
    return None
