"""The hooks through which this app queries and notifies the apps that import it.

`runs/hooks.py` and `assessments/hooks.py` implement them, and `AppConfig.ready()` imports those.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
from django.db.models import Model, Q, QuerySet

from campaign.models import Collection, Task, Topic, Track

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Hook[**P, R]:
    """A typed list of functions that are called with the same arguments."""

    def __init__(self) -> None:
        self._implementations: list[Callable[P, R]] = []

    def register(self, implementation: Callable[P, R]) -> Callable[P, R]:
        self._implementations.append(implementation)
        return implementation

    def call(self, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """Return the result of each implementation, in the order of registration."""
        return [implementation(*args, **kwargs) for implementation in self._implementations]


@dataclass(frozen=True)
class DeletionCategory:
    """The rows of one model that match `condition`. `name_field` gives examples of them."""

    sort_order: int
    label: StrOrPromise
    condition: Q = field(default_factory=Q)
    name_field: str = ""
    # Whether the count is part of the total that the user must type.
    counts_toward_total: bool = False


type CategoriesByModel = dict[type[Model], list[DeletionCategory]]


class DependentRelease(NamedTuple):
    name: str
    task_id: int
    is_retracted: bool


class JudgedDocuments(NamedTuple):
    ids: pl.Series
    assessor_grade_count: int
    imported_grade_count: int


# Those of the collection's documents with these ids that have a grade.
find_judged_documents = Hook[[Collection, pl.Series], JudgedDocuments]()
# Called in the transaction that replaces the content of the documents with these ids.
handle_document_changes = Hook[[Collection, pl.Series], None]()
# Chunks of the document ids that runs or judgments reference and the collection may contain.
read_used_document_ids = Hook[[Collection], Iterator[pl.Series]]()
# The distinct grades of the track's judgments.
get_used_grades = Hook[[Track], set[int]]()
# Whether an accepted run has more than `task.depth` documents for a topic.
has_runs_beyond_depth = Hook[[Task], bool]()
# The tasks whose releases the task puts under embargo.
get_withheld_tasks = Hook[[Task], list[Task]]()
# The number of the topic's graded judgments by assessors.
count_assessed_judgments = Hook[[Topic], int]()
# The number of the topic's judgments in the current imported sources of its split.
count_imported_split_judgments = Hook[[Topic], int]()
# The number of imported judgments, of either split, for these topic ids.
count_imported_judgments = Hook[[Track, list[str]], int]()
# Called in the transaction that deletes the topics with these ids, before it deletes them.
remove_imported_judgments = Hook[[Track, list[str]], None]()
# The tasks whose candidate run has one of these topic ids.
find_tasks_with_candidates = Hook[[Track, list[str]], list[Task]]()
# Called in the transaction that deletes the topics with these ids, before it deletes them.
remove_topic_candidates = Hook[[Track, list[str]], None]()
# Called in the transaction that has moved the topic to another split.
handle_topic_move = Hook[[Topic], None]()
# Enqueues the jobs that have become due. Called every `periodic.DUE_JOBS_INTERVAL_SECONDS`.
enqueue_due_jobs = Hook[[], None]()
# The releases among the rows that a deletion cascades to.
get_dependent_releases = Hook[[Mapping[type[Model], QuerySet]], list[DependentRelease]]()
# The names of the releases that pin a run among the rows that a deletion cascades to.
get_pinning_releases = Hook[[Mapping[type[Model], QuerySet]], list[str]]()
# The categories under which a deletion lists each model's rows. An empty list omits the model.
get_deletion_categories = Hook[[], CategoriesByModel]()
