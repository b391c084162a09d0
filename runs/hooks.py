"""This app's implementations of `campaign.hooks`."""

from collections.abc import Iterator, Mapping

import polars as pl
from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from campaign import hooks
from campaign.documents.id_mappings import get_id_mapping
from campaign.hooks import CategoriesByModel, DeletionCategory, DependentRelease
from campaign.models import Collection, Task
from campaign.storage.files import load_table
from cranfield.qa.answers import NIL
from runs.leaderboards.embargo import get_tasks_withheld_by
from runs.models import (
    Dictionary,
    Entry,
    Export,
    PinnedEstimates,
    Recipe,
    Release,
    ReleasedRun,
    Run,
    Score,
    ScoreSheet,
    Scoring,
    StoredIndex,
    Submission,
)
from runs.submissions import candidates

hooks.find_tasks_with_candidates.register(candidates.find_tasks_with_candidates)
hooks.remove_topic_candidates.register(candidates.remove_topic_candidates)


@hooks.read_used_document_ids.register
def read_retrieved_ids(collection: Collection) -> Iterator[pl.Series]:
    runs = Run.objects.active()
    for task in collection.tasks.select_related("track"):
        mapping = get_id_mapping(task.track)
        ranking_files = runs.filter(task=task).values_list("ranking", flat=True)
        for ranking_file in filter(None, [str(task.candidate_file), *ranking_files]):
            documents = load_table(ranking_file, ["document"])["document"].drop_nulls()
            yield documents.filter(documents != NIL)
            if mapping:
                yield mapping.map_retrieved_ids(documents)


@hooks.has_runs_beyond_depth.register
def has_runs_beyond_depth(task: Task) -> bool:
    return any(
        (load_table(run.ranking, ["topic"])["topic"].unique_counts() > task.depth).any()
        for run in Run.objects.active().filter(task=task, lines__gt=task.depth)
    )


@hooks.get_withheld_tasks.register
def get_withheld_tasks(task: Task) -> list[Task]:
    return get_tasks_withheld_by(task)


@hooks.get_dependent_releases.register
def get_dependent_releases(cascaded_rows: Mapping[type[Model], QuerySet]) -> list[DependentRelease]:
    return [
        DependentRelease(str(release), release.task_id, release.retracted_at is not None)
        for release in cascaded_rows.get(Release, [])
    ]


@hooks.get_pinning_releases.register
def get_pinning_releases(cascaded_rows: Mapping[type[Model], QuerySet]) -> list[str]:
    releases = Release.objects.filter(runs__in=cascaded_rows.get(Run, [])).select_related("task")
    return [str(release) for release in releases.distinct()]


@hooks.get_deletion_categories.register
def get_deletion_categories() -> CategoriesByModel:
    return {
        Run: [DeletionCategory(10, _("runs"), counts_toward_total=True)],
        Release: [DeletionCategory(70, _("retracted releases"), counts_toward_total=True)],
        Entry: [DeletionCategory(210, _("deadline extensions"), Q(extended_to__isnull=False))],
        Submission: [DeletionCategory(220, _("run uploads"))],
        Dictionary: [DeletionCategory(230, _("dictionaries"))],
        Export: [DeletionCategory(240, _("exports"))],
        # Derived rows, which are not listed separately from the rows above.
        PinnedEstimates: [],
        Recipe: [],
        ReleasedRun: [],
        Score: [],
        ScoreSheet: [],
        Scoring: [],
        StoredIndex.batches.through: [],
    }
