"""The embargo: no score is shown from judgments that an open or unreleased task shares.

`find_embargo` reads only the current state, so the order of earlier events does not matter. It is
called both when a release is made and whenever scores are read.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any, cast

import polars as pl
from django.core.cache import caches
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from campaign.common.prepared_queries import prepare_query
from campaign.documents.catalogs import Catalog, build_catalog
from campaign.models import QrelsVersion, Split, Task, Track
from campaign.models.tracks import filter_track_collections
from campaign.storage.files import load_table
from campaign.topics.matching import match_topics
from runs.models import Release, Run, Scoring, Submission
from runs.scores.estimates import find_pinned_estimates
from runs.scores.jobs import compute_fingerprint, get_active_runs
from runs.submissions.deadlines import get_latest_submission_window
from runs.track_types import get_scorer


@dataclass(frozen=True)
class Embargo:
    """The reason for withholding the scores of one split."""

    split: str
    # The open or unreleased tasks whose test judgments the scores are computed from.
    tasks: Sequence[Task]
    # Whether these are training scores on topics that were test topics of the same track.
    has_moved_topics: bool = False
    # Whether `tasks` belong to an earlier edition, from which the training topics were copied.
    is_inherited: bool = False

    @property
    def reason(self) -> str:
        if self.is_inherited:
            # The tasks are not named, because the reader may not see their campaign.
            return _(
                "These training topics are from an earlier edition that is open or unreleased."
            )
        if self.has_moved_topics:
            message = _("Some of these training topics are still scored as test topics in %s.")
            return message % format_tasks(self.tasks)
        return ngettext(
            "%(tasks)s shares the judgments behind these scores, and is open or unreleased.",
            "%(tasks)s share the judgments behind these scores, and are open or unreleased.",
            len(self.tasks),
        ) % {"tasks": format_tasks(self.tasks)}

    @property
    def remedy(self) -> str:
        """The instruction that tells an overseer how to lift the embargo."""
        if self.is_inherited:
            return _("Its organizers must first release the tasks that have these topics.")
        if self.has_moved_topics:
            return _(
                "A topic was moved between the training and the test topics after it was judged. "
                "Freeze a new qrels version of each split, and release again any task whose "
                "release scores that topic."
            )
        remedy = _("Release %s too, or give the tasks separate topics or collections.")
        return remedy % format_tasks(self.tasks)


def format_tasks(tasks: Sequence[Task]) -> str:
    return ", ".join(f"“{task}”" for task in tasks)


def get_embargoed_tasks(track: Track, *, retracting: Release | None = None) -> list[Task]:
    """Return the tasks with no active test release that accept runs or have teams' runs.

    They are the tasks of `track`, and those of other tracks on a collection that `track` searches
    or has released scores on. The release `retracting` counts as already retracted.
    """
    collection_ids = set(chain.from_iterable(_select_released_collection_ids(track.pk)))
    retracted_ids = [retracting.pk] if retracting else []
    tasks = _select_unreleased_tasks(track.campaign_id, track.pk, collection_ids, retracted_ids)
    return [task for task in tasks if _accepts_runs(task) or _has_team_runs(task)]


@prepare_query
def _select_released_collection_ids(track_id: int) -> QuerySet[Any, list[int]]:
    releases = Release.objects.active().filter(task__track=track_id)
    return releases.values_list("scoring__settings__collections", flat=True)


@prepare_query
def _select_unreleased_tasks(
    campaign_id: int, track_id: int, collection_ids: set[int], retracted_ids: list[int]
) -> QuerySet[Task]:
    """Select the track's tasks, and those that search its collections or `collection_ids`."""
    releases = Release.objects.active().filter(task__campaign=campaign_id, split=Split.TEST)
    released_task_ids = releases.exclude(pk__in=retracted_ids).values("task")
    tasks = Task.objects.filter(
        Q(track=track_id)
        | Q(collections__in=filter_track_collections(track_id))
        | Q(collections__in=collection_ids)
    )
    return tasks.exclude(pk__in=released_task_ids).select_related("track").distinct()


def find_embargo(scoring: Scoring, embargoed_tasks: Sequence[Task]) -> Embargo | None:
    """Return the embargo on `scoring`, or None if it reveals nothing about another task."""
    version = scoring.version
    is_training = version.split == Split.TRAINING
    if not (embargoed_tasks or is_training):
        return None
    judged_topics = _get_judged_topics_by_collection(scoring)
    other_tracks = {task.track for task in embargoed_tasks if task.track_id != version.track_id}
    judged_by_track = {version.track_id: judged_topics} | {
        track.pk: _translate_topics(judged_topics, match_topics(version, track))
        for track in other_tracks
    }
    tasks = [
        task
        for task in embargoed_tasks
        if _shares_judgments(task, scoring, judged_by_track[task.track_id])
    ]
    if is_training and not tasks:
        tasks = _get_released_tasks_scoring(version, judged_topics)
    if is_training and not tasks and (tasks := _get_earlier_edition_tasks(scoring, judged_topics)):
        return Embargo(version.split, tasks, is_inherited=True)
    has_moved_topics = is_training and all(task.track_id == version.track_id for task in tasks)
    return Embargo(version.split, tasks, has_moved_topics) if tasks else None


def _get_earlier_edition_tasks(scoring: Scoring, judged_topics: dict[int, set[str]]) -> list[Task]:
    """Return earlier editions' embargoed tasks that have one of `judged_topics` as a test topic."""
    tasks, track = [], scoring.version.track.previous_edition
    while track:
        tasks += get_embargoed_tasks(track)
        track = track.previous_edition
    training_topics = set().union(*judged_topics.values())
    return _filter_origin_tasks(
        tasks, scoring.version, training_topics, scoring.settings["languages"]
    )


def _filter_origin_tasks(
    tasks: Sequence[Task], version: QrelsVersion, topics: set[str], languages: Sequence[str]
) -> list[Task]:
    """Return the `tasks` that have one of a later edition's training `topics` as a test topic.

    A copied topic keeps its id. Each edition has its own collections, so `languages` are compared.
    """
    tasks = [task for task in tasks if set(languages) & set(task.document_languages)]
    topics_by_track = {
        track: {
            other_id
            for own_id, other_id in match_topics(version, track)
            if own_id == other_id and own_id in topics
        }
        for track in {task.track for task in tasks}
    }
    return [task for task in tasks if topics_by_track[task.track] & _get_test_topics(task)]


def _translate_topics(
    judged_topics: dict[int, set[str]], id_pairs: set[tuple[str, str]]
) -> dict[int, set[str]]:
    return {
        collection_id: {other_id for own_id, other_id in id_pairs if own_id in topics}
        for collection_id, topics in judged_topics.items()
    }


def _get_released_tasks_scoring(
    version: QrelsVersion, judged_topics: dict[int, set[str]]
) -> list[Task]:
    """Return the tasks whose newest test release scores one of the training `judged_topics`.

    A release that gives all participants its table and its qrels has nothing left to reveal.
    """
    releases = Release.objects.active().filter(task__track=version.track_id, split=Split.TEST)
    releases = releases.select_related("task", "scoring__version").reverse()
    training_topics = set().union(*judged_topics.values())
    return [
        release.task
        for release in {release.task_id: release for release in releases}.values()
        if (release.audience == Release.Audience.TEAM or not release.with_qrels)
        and not training_topics.isdisjoint(release.scoring.settings["topics"])
        and any(
            topics & judged_topics.get(collection_id, set())
            for collection_id, topics in _get_judged_topics_by_collection(release.scoring).items()
        )
    ]


def get_tasks_withheld_by(task: Task, *, retracting: Release | None = None) -> list[Task]:
    """Return the other tasks whose visible scores `task` puts under embargo.

    They are tasks of its campaign with an active release, and then tasks of later editions with
    live or released training scores.
    """
    releases = Release.objects.active().filter(task__campaign=task.campaign_id).exclude(task=task)
    releases = releases.select_related("task", "scoring__version").order_by("task")
    later_tasks = _get_later_edition_tasks(task, retracting)
    if not releases or task not in get_embargoed_tasks(task.track, retracting=retracting):
        return later_tasks
    released_tasks = dict.fromkeys(
        release.task
        for release in releases
        if (embargo := find_embargo(release.scoring, [task])) and task in embargo.tasks
    )
    return [*released_tasks, *later_tasks]


def _get_later_edition_tasks(task: Task, retracting: Release | None) -> list[Task]:
    """Return the tasks of later editions whose training scores `task` puts under embargo."""
    copies = Track.objects.filter(previous_edition__campaign=task.campaign_id)
    tracks = [
        track
        for track in copies.select_related("previous_edition")
        if track.previous_edition
        and task in get_embargoed_tasks(track.previous_edition, retracting=retracting)
    ]
    later_tasks = []
    while tracks:
        later_tasks += [
            later_task
            for later_task in Task.objects.filter(track__in=tracks).select_related("track")
            if any(
                _filter_origin_tasks([task], *scope) for scope in _list_training_scopes(later_task)
            )
        ]
        tracks = list(Track.objects.filter(previous_edition__in=tracks))
    return later_tasks


def _list_training_scopes(task: Task) -> list[tuple[QrelsVersion, set[str], list[str]]]:
    """Return the (version, topics, languages) of the task's released and live training scores."""
    releases = Release.objects.active().filter(task=task, split=Split.TRAINING)
    scorings = [release.scoring for release in releases.select_related("scoring__version")]
    scopes = [
        (scoring.version, set(scoring.settings["topics"]), scoring.settings["languages"])
        for scoring in scorings
    ]
    if task.live_training_scores and (
        version := QrelsVersion.objects.get_latest_frozen(task.track, Split.TRAINING)
    ):
        scopes.append((version, _get_pinned_topics(task, version), task.document_languages))
    return scopes


def _accepts_runs(task: Task) -> bool:
    deadline = get_latest_submission_window(task).deadline
    return task.stays_open or deadline is None or timezone.now() <= deadline


def _has_team_runs(task: Task) -> bool:
    return (
        get_active_runs(task).filter(origin=Run.Origin.SUBMITTED).exists()
        or Submission.objects.pending_validation().filter(task=task).exists()
    )


def _shares_judgments(task: Task, scoring: Scoring, judged_topics: dict[int, set[str]]) -> bool:
    collection_ids = {collection.pk for collection in task.collections.all()}
    scorer = get_scorer(task.track)
    if (scorer.shares_judgments_by_topic and task.track_id == scoring.version.track_id) or (
        scorer.shares_judgments_by_language
        and set(task.document_languages) & set(scoring.settings["languages"])
    ):
        collection_ids.update(judged_topics)
    topics = {topic for pk in collection_ids for topic in judged_topics.get(pk, ())}
    return bool(topics) and not topics.isdisjoint(_get_test_topics(task))


def _get_test_topics(task: Task) -> set[str]:
    """Return the task's test topics, with those that the newest test version still pins."""
    topics = set(task.get_topics().filter(split=Split.TEST).values_list("identifier", flat=True))
    if version := QrelsVersion.objects.get_latest_frozen(task.track, Split.TEST):
        topics |= _get_pinned_topics(task, version)
    return topics


def _get_pinned_topics(task: Task, version: QrelsVersion) -> set[str]:
    pinned_topics = set(version.topic_identifiers)
    return pinned_topics & set(task.only_topics) if task.only_topics else pinned_topics


def _get_judged_topics_by_collection(scoring: Scoring) -> dict[int, set[str]]:
    """Map collection ids to the topics for which `scoring` has a judgment in that collection.

    A document counts in the collection that the version pins, and in the one that holds it now.
    """
    version = scoring.version
    catalogs = [*version.catalogs, asdict(build_catalog(version.track.get_collections()))]

    def locate_judgments() -> dict[int, set[str]]:
        qrels = load_table(scoring.qrels, ["topic", "document"]).cast(pl.String)
        located = pl.concat(
            Catalog.from_dict(catalog).locate_documents(qrels["document"]) for catalog in catalogs
        )
        pairs = qrels.join(located.drop_nulls("collection"), on="document", how="left")
        topics = defaultdict(set)
        for topic, collection_id in pairs.select("topic", "collection").unique().iter_rows():
            # A document that no catalog locates may be in any of the scored collections.
            for pk in [collection_id] if collection_id else scoring.settings["collections"]:
                topics[pk].add(topic)
        # Estimates also use the judgments of topics that the plain scores drop.
        if pinned := find_pinned_estimates(scoring):
            for pk in scoring.settings["collections"]:
                topics[pk] |= set(pinned.topics).difference(qrels["topic"].unique())
        return dict(topics)

    key = f"judged-topics:{scoring.qrels.name}:{compute_fingerprint({'catalogs': catalogs})}"
    return cast(dict[int, set[str]], caches["derived"].get_or_set(key, locate_judgments))
