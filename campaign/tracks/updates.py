"""Creating and changing campaigns, tracks and tasks."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from campaign.audit.log import record_event, save_and_record
from campaign.common.concurrent_edits import get_initial_related, merge_concurrent_changes
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_codes
from campaign.documents.ids import require_distinct_ids
from campaign.models import Campaign, Collection, Role, Task, Track, User
from campaign.models.tracks import get_binary_grades
from campaign.teams.conflicts_of_interest import (
    require_independent_assessors,
    require_neutral_changes,
)
from campaign.topics.workflow import RELEASE_FIELDS
from campaign.track_types import TRACK_TYPES, can_rank_runs
from campaign.tracks.citation_fields import CITATION_FIELD_NORMALIZERS
from campaign.tracks.constraints import (
    validate_depth_against_runs,
    validate_removed_grades,
)
from campaign.tracks.embargo_confirmation import require_withholding_confirmation

# Each grade's keyboard shortcut on the judging screen is its digit.
ALLOWED_GRADES = [str(digit) for digit in range(10)]
MAX_SETTING_VALUE = 1_000_000_000


@transaction.atomic
def save_campaign(campaign: Campaign, *, actor: User | None) -> Campaign:
    is_new = campaign.pk is None
    for name, normalize in CITATION_FIELD_NORMALIZERS.items():
        setattr(campaign, name, normalize(getattr(campaign, name)))
    if not is_new:
        lock_row(campaign)
        merge_concurrent_changes(campaign)
        require_independent_assessors(campaign)
    save_and_record(campaign, campaign, actor)
    if is_new and actor:
        Role.objects.create(campaign=campaign, user=actor, kind=Role.Kind.ORGANIZER)
    return campaign


@transaction.atomic
def save_track(track: Track, *, actor: User | None) -> Track:
    merge_concurrent_changes(track)
    require_neutral_changes(track, actor=actor)
    _apply_track_kind(track)
    track.type.validate_track(track)
    grades, has_digit_grades = track.grades, not track.type.grading.has_opaque_grades
    if has_digit_grades and (
        len(grades) < 2 or not set(grades) <= set(ALLOWED_GRADES) or not all(grades.values())
    ):
        reason = _("Give at least two grades between 0 and 9, each with a label.")
        raise ValidationError({"grades": reason})
    if track.campaign.tracks.filter(slug=track.slug).exclude(pk=track.pk).exists():
        reason = _("Another track has this short name: %s. Choose a different one.")
        raise ValidationError({"slug": reason % track.slug})
    if has_digit_grades:
        validate_removed_grades(track)
    save_and_record(track, track.campaign, actor)
    return track


def _apply_track_kind(track: Track) -> None:
    if track.kind not in TRACK_TYPES:
        raise ValidationError({"kind": _("Choose %s.") % get_text_list(list(TRACK_TYPES))})
    if stored_track := Track.objects.filter(pk=track.pk).exclude(kind=track.kind).first():
        if stored_track.topics.exists() or stored_track.tasks.exists():
            reason = _(
                "A track's kind cannot change once it has topics or tasks. Make a new track."
            )
            raise ValidationError({"kind": reason})
        if track.grades == stored_track.grades:
            track.grades = get_binary_grades()
    if fixed_labels := track.type.grading.fixed_labels:
        if track.grades not in (fixed_labels, get_binary_grades()):
            raise ValidationError({"grades": track.type.wording.fixed_grades_error})
        track.grades = dict(fixed_labels)
    elif track.type.grading.has_opaque_grades and track.grades == get_binary_grades():
        track.grades = {}


def save_task(
    task: Task,
    collections: Iterable[Collection],
    *,
    withhold_results: bool = False,
    actor: User | None,
) -> Task:
    """Validate and save `task`. If that embargoes a release, `withhold_results` must confirm it."""
    merge_concurrent_changes(task)
    task.campaign = task.track.campaign
    task.topic_languages = parse_language_codes(task.topic_languages, "topic_languages")
    task.measures = _normalize_measure_names(task)
    new_collections = set(collections)
    require_neutral_changes(task, new_collections, actor=actor)
    _validate_task_settings(task, new_collections)
    validate_depth_against_runs(task)
    task.track.type.validate_task(task)
    old_collections = set(task.collections.all()) if task.pk else set()
    is_collections_edit = new_collections != get_initial_related(
        task, "collections", old_collections
    )
    checked_batch_ids = (
        require_distinct_ids(_get_track_collections(task, new_collections))
        if is_collections_edit and new_collections - old_collections
        else None
    )
    with transaction.atomic():
        if checked_batch_ids is not None:
            # An import or another task may have been saved meanwhile.
            lock_row(task.campaign)
            require_distinct_ids(_get_track_collections(task, new_collections), checked_batch_ids)
        if merge_concurrent_changes(task):
            _validate_task_settings(task, new_collections)
        with require_withholding_confirmation(task, withhold_results):
            save_and_record(task, task.campaign, actor)
            old_collections = set(task.collections.all())
            if is_collections_edit and new_collections != old_collections:
                task.collections.set(new_collections)
                slugs = [
                    sorted(collection.slug for collection in group)
                    for group in (old_collections, new_collections)
                ]
                record_event(task.campaign, actor, "task.changed", task, collections=slugs)
    return task


def _get_track_collections(task: Task, task_collections: set[Collection]) -> set[Collection]:
    other_collection_ids = task.track.tasks.exclude(pk=task.pk).values("collections")
    return task_collections | set(Collection.objects.filter(pk__in=other_collection_ids))


def _normalize_measure_names(task: Task) -> list[str]:
    try:
        measures = task.track.type.parse_measures(task.measures)
    except ValueError as error:
        raise ValidationError({"measures": str(error)}) from error
    if measures and not can_rank_runs(measures[0]):
        message = _("The first measure ranks the runs, which %s cannot do. Put another before it.")
        raise ValidationError({"measures": message % measures[0].name})
    return [measure.name for measure in measures]


def _validate_task_settings(task: Task, collections: set[Collection]) -> None:
    errors = {}
    if task.campaign.tasks.filter(slug=task.slug).exclude(pk=task.pk).exists():
        reason = _("Another task of this campaign has this short name: %s. Choose a different one.")
        errors["slug"] = reason % task.slug
    if not collections or any(
        collection.campaign_id != task.campaign_id for collection in collections
    ):
        errors["collections"] = _("Choose at least one of the campaign's collections.")
    is_ordered = task.track.type.grading.is_ordered
    if is_ordered and task.relevance_level > task.track.grade_scale[-1][0]:
        reason = _("No grade is that high: relevance level must be at most %(max)d, got %(level)d.")
        message_params = {"max": task.track.grade_scale[-1][0], "level": task.relevance_level}
        errors["relevance_level"] = reason % message_params
    for name in task.track.type.unused_task_fields:
        if getattr(task, name) != getattr(Task(), name):
            errors[name] = _("This kind of track has no such setting.")
    errors |= _find_type_setting_errors(task)
    if task.opens_at and task.deadline and task.deadline <= task.opens_at:
        errors["deadline"] = _("The deadline must come after uploads open.")
    valid_ids = set(task.track.topics.values_list("identifier", flat=True))
    # An id that the task already lists stays valid after its topic has been deleted.
    valid_ids.update(*Task.objects.filter(pk=task.pk).values_list("only_topics", flat=True))
    if unknown_ids := [topic_id for topic_id in task.only_topics if topic_id not in valid_ids]:
        errors["only_topics"] = _("The track has no topic %(id)s.") % {"id": unknown_ids[0]}
    if errors:
        raise ValidationError(errors)


def _find_type_setting_errors(task: Task) -> dict[str, str]:
    errors = {}
    for name, value in task.type_settings.items():
        if (setting := task.track.type.task_settings.get(name)) is None:
            errors[name] = _("This kind of track has no such setting.")
        elif value != setting.default and not (value and 1 <= value <= MAX_SETTING_VALUE):
            reason = _("%(name)s must be from 1 to %(max)d, got %(value)s.")
            errors[name] = reason % {"name": name, "max": MAX_SETTING_VALUE, "value": value}
    return errors


@transaction.atomic
def release_topics(track: Track, split: str, *, actor: User | None) -> Track:
    """Set the release time of the topics of `split` to now, unless it is already in the past."""
    if split not in RELEASE_FIELDS:
        raise ValidationError({"split": _("split must be test or training, got “%s”.") % split})
    lock_row(track)
    track.refresh_from_db()
    now = timezone.now()
    setattr(track, RELEASE_FIELDS[split], min(getattr(track, RELEASE_FIELDS[split]) or now, now))
    return save_track(track, actor=actor)
