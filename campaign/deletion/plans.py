"""Planning a deletion's cascades and side effects, and executing it after confirmation."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from django.core.cache import caches
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import QuerySet
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _

from campaign import hooks
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.deletion.cascades import RowsByModel, find_cascaded_rows, is_deletion_blocked
from campaign.deletion.categories import get_deletion_categories
from campaign.documents.retention import is_import_in_use
from campaign.models import (
    Campaign,
    Collection,
    DocumentBatch,
    Role,
    Task,
    Team,
    Topic,
    Track,
    User,
)
from campaign.slugs import reserve_slugs
from campaign.topics.deletions import count_imported_judgments, record_topic_deletions
from campaign.topics.filters import filter_topics

MAX_EXAMPLE_COUNT = 8


@dataclass
class BulkDeletionTarget:
    """Rows of one model to delete together. `name` is for the confirmation and the audit log."""

    rows: models.QuerySet
    name: str

    def __str__(self) -> str:
        return self.name


Deletable = models.Model | BulkDeletionTarget


@dataclass
class DeletedGroup:
    label: str
    count: int
    counts_toward_total: bool = False
    examples: str = ""

    def __str__(self) -> str:
        return f"{self.label}: {self.count:,}" + (f" ({self.examples})" if self.examples else "")


@dataclass
class DeletionPlan:
    """What is deleted with an object (`groups`), and what stays but changes (`effects`)."""

    groups: list[DeletedGroup] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)

    @property
    def primary_groups(self) -> list[DeletedGroup]:
        return [group for group in self.groups if group.counts_toward_total]

    @property
    def secondary_groups(self) -> list[DeletedGroup]:
        return [group for group in self.groups if not group.counts_toward_total]

    @property
    def total(self) -> int:
        """Return the number that confirms the deletion.

        It is the row count of `primary_groups`, else of all `groups`, else the number of `effects`.
        """
        return sum(group.count for group in self.primary_groups or self.groups) or len(self.effects)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]

    def format_confirmation_request(self) -> str:
        sentences = []
        if counted_groups := self.primary_groups or self.groups:
            sentences.append(_("This would also delete %s.") % ", ".join(map(str, counted_groups)))
            sentences.append(_("Confirm with their total, %d.") % self.total)
        else:
            sentences.append(_("Confirm with %d.") % self.total)
        if self.primary_groups and self.secondary_groups:
            sentences.append(
                _("It deletes these too: %s.") % ", ".join(map(str, self.secondary_groups))
            )
        return " ".join([*sentences, *self.effects])


def _get_root_rows(instance: Deletable) -> QuerySet:
    if isinstance(instance, BulkDeletionTarget):
        return instance.rows.model._base_manager.filter(pk__in=instance.rows.values("pk"))
    return type(instance)._base_manager.filter(pk=instance.pk)


def _get_releases(cascaded_rows: RowsByModel) -> list[hooks.DependentRelease]:
    return list(chain.from_iterable(hooks.get_dependent_releases.call(cascaded_rows)))


def plan_deletion(instance: Deletable) -> DeletionPlan:
    """Return what deleting `instance` would do. Raises ValidationError if it cannot be deleted."""
    root_rows = _get_root_rows(instance)
    cascaded_rows = find_cascaded_rows(root_rows)
    _require_deletable(instance, cascaded_rows)
    has_shared_documents = _has_shared_documents(cascaded_rows)
    if not isinstance(instance, BulkDeletionTarget):
        del cascaded_rows[root_rows.model]
    plan = DeletionPlan(_count_groups(cascaded_rows))
    if root_rows.model is Topic:
        _add_topic_effects(plan, root_rows)
    elif isinstance(instance, DocumentBatch):
        plan.groups.insert(0, DeletedGroup(_("documents"), instance.size, counts_toward_total=True))
        if is_import_in_use(instance):
            effect = _(
                "Runs or judgments name its documents, so their ids stay known and their grades "
                "keep counting. Assessors with open assignments will see no text for them."
            )
            plan.effects.append(effect)
    elif isinstance(instance, Team):
        _add_team_effects(plan, instance)
    if has_shared_documents:
        plan.effects.append(
            _("Another edition shares these documents. It keeps them, so they stay in storage.")
        )
    if _get_releases(cascaded_rows):
        effect = _("Short names that are in the URLs of its releases cannot be used again.")
        plan.effects.append(effect)
    return plan


def _has_shared_documents(cascaded_rows: RowsByModel) -> bool:
    if (batches := cascaded_rows.get(DocumentBatch)) is None:
        return False
    other_batches = DocumentBatch.objects.exclude(pk__in=batches.values("pk"))
    return other_batches.filter(index__in=batches.values("index")).exists()


def _require_deletable(instance: Deletable, cascaded_rows: RowsByModel) -> None:
    if isinstance(instance, Collection) and (task := instance.tasks.first()):
        raise ValidationError(
            _("The task “%(task)s” searches this collection. Change or delete the task first.")
            % {"task": task}
        )
    if releases := [
        release.name for release in _get_releases(cascaded_rows) if not release.is_retracted
    ]:
        reason = _(
            "Released results depend on “%(name)s”, and their URLs must keep working. To delete "
            "it, first retract: %(releases)s."
        )
        raise ValidationError(
            reason % {"name": instance, "releases": _format_release_names(releases)}
        )
    if is_deletion_blocked(cascaded_rows):
        reason = _("Released results depend on “%s”, so it stays.") % instance
        if releases := list(chain.from_iterable(hooks.get_pinning_releases.call(cascaded_rows))):
            reason += " " + _("Its runs are in: %s.") % _format_release_names(releases)
        raise ValidationError(reason)


def _format_release_names(releases: list[str]) -> str:
    text = "; ".join(releases[:MAX_EXAMPLE_COUNT])
    if (omitted_count := len(releases) - MAX_EXAMPLE_COUNT) > 0:
        return _("%(releases)s; and %(count)d more") % {"releases": text, "count": omitted_count}
    return text


def _join_examples(names: Iterable[object], total_count: int) -> str:
    examples = [str(name) for name in list(names)[:MAX_EXAMPLE_COUNT]]
    return ", ".join([*examples, "…"] if total_count > len(examples) else examples)


def _count_groups(cascaded_rows: RowsByModel) -> list[DeletedGroup]:
    categories = [
        (category, cascaded_rows[model])
        for model, model_categories in get_deletion_categories(cascaded_rows).items()
        for category in model_categories
    ]
    groups = []
    for category, model_rows in sorted(categories, key=lambda pair: pair[0].sort_order):
        rows = model_rows.filter(category.condition)
        if count := rows.count():
            group = DeletedGroup(str(category.label), count, category.counts_toward_total)
            if category.name_field:
                names = rows.order_by("pk").values_list(category.name_field, flat=True)
                group.examples = _join_examples(names[:MAX_EXAMPLE_COUNT], count)
            groups.append(group)
    return groups


def _add_topic_effects(plan: DeletionPlan, topics: QuerySet[Topic]) -> None:
    """Add to `plan` the data that references `topics`, all of one track, by id.

    Raises ValidationError if a task's `only_topics` would match no remaining topic.
    """
    if (track := Track.objects.filter(pk__in=topics.values("track")).first()) is None:
        return
    if imported_count := count_imported_judgments(topics):
        plan.groups.append(
            DeletedGroup(_("imported judgments"), imported_count, counts_toward_total=True)
        )
    deleted_ids = set(topics.values_list("identifier", flat=True))
    remaining_ids = set(track.topics.values_list("identifier", flat=True)) - deleted_ids
    if any(
        deleted_ids.intersection(version.topic_identifiers)
        for version in track.qrels_versions.all()
    ):
        effect = _(
            "Scores on existing qrels versions do not change. The next version omits these topics."
        )
        plan.effects.append(effect)
    for tasks in hooks.find_tasks_with_candidates.call(track, list(deleted_ids)):
        effect = _("The candidate run of “%s” loses its lines for these topics.")
        plan.effects += [effect % task for task in tasks]
    for task in track.tasks.all():
        if not (affected_ids := [topic for topic in task.only_topics if topic in deleted_ids]):
            continue
        message_params = {"task": task, "ids": _join_examples(affected_ids, len(affected_ids))}
        if remaining_ids.isdisjoint(task.only_topics):
            reason = _(
                "The task “%(task)s” would have no topic left: it has only %(ids)s. Change its "
                "setting “Only these topics”, or delete the task first."
            )
            raise ValidationError(reason % message_params)
        effect = _(
            "The task “%(task)s” loses these topics: %(ids)s. Its settings keep their ids, so a "
            "new topic with such an id becomes part of it."
        )
        plan.effects.append(effect % message_params)


def _add_team_effects(plan: DeletionPlan, team: Team) -> None:
    roles = team.campaign.roles
    coordinators = roles.filter(kind=Role.Kind.COORDINATOR, user__in=team.roles.values("user"))
    other_members = roles.filter(kind=Role.Kind.MEMBER).exclude(team=team).values("user")
    effect = _(
        "%(name)s coordinates “%(track)s”, and with no team sees all of its runs and topics."
    )
    for role in coordinators.exclude(user__in=other_members):
        plan.effects.append(effect % {"name": role.user, "track": role.track})


def _reserve_release_slugs(root_rows: QuerySet) -> None:
    """Reserve the slugs in the URLs of deleted releases, so that none shows other results later."""
    releases = _get_releases(find_cascaded_rows(root_rows))
    if releases:
        reserve_slugs(root_rows.get())
        if root_rows.model is Track:
            for task in Task.objects.filter(pk__in=[release.task_id for release in releases]):
                reserve_slugs(task)


@transaction.atomic
def delete_object(
    instance: Deletable, campaign: Campaign, *, actor: User | None, confirmed: int = 0
) -> None:
    """Delete `instance` if `confirmed` equals the `total` of its plan, or that total is 0.

    `confirmed` is a count, not a boolean, so that rows added after the preview invalidate the
    confirmation. Raises ValidationError on a mismatch, or if `instance` cannot be deleted.
    """
    lock_row(campaign)
    root_rows = _get_root_rows(instance)
    # On PostgreSQL, this blocks the insertion of rows that refer to these until the commit.
    if not list(root_rows.select_for_update().values_list("pk")):
        raise ValidationError(_("“%s” has just been deleted.") % instance)
    plan = plan_deletion(instance)
    if plan.total and confirmed != plan.total:
        raise ValidationError(plan.format_confirmation_request())
    counts = {group.label: group.count for group in plan.groups}
    record_event(campaign, actor, f"{root_rows.model._meta.model_name}.deleted", instance, **counts)
    _reserve_release_slugs(root_rows)
    if isinstance(instance, Campaign | Track):
        _relink_later_editions(instance)
    if root_rows.model is Topic:
        record_topic_deletions(root_rows)
    if isinstance(instance, BulkDeletionTarget):
        root_rows.delete()
    else:
        instance.delete()
    if plan.total:
        # Entries may hold copies of the deleted data, and their keys cannot be listed.
        transaction.on_commit(caches["derived"].clear, robust=True)


def _relink_later_editions(instance: Campaign | Track) -> None:
    """Link the copies of `instance` to its previous edition, whose embargo they inherit."""
    copies = type(instance).objects.filter(previous_edition=instance.pk)
    copies.update(previous_edition=instance.previous_edition_id)
    if isinstance(instance, Campaign):
        for track in instance.tracks.all():
            _relink_later_editions(track)


def select_topics_for_deletion(track: Track, query: MultiValueDict[str, str]) -> BulkDeletionTarget:
    """Return the topics of `track` that match `query`. Raises ValidationError if none does."""
    topics = filter_topics(track, query)
    topic_ids = list(topics.values_list("identifier", flat=True))
    if not topic_ids:
        raise ValidationError(_("No topic matches."))
    return BulkDeletionTarget(
        topics, ", ".join(topic_ids if len(topic_ids) < 5 else [*topic_ids[:3], "…", topic_ids[-1]])
    )
