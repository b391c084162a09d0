"""The candidate run of a re-ranking task: storing it, serving it, and checking runs against it."""

import hashlib
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.confirmation import require_confirmation
from campaign.common.errors import NotFoundError
from campaign.models import RequestUser, Task, Track, User
from campaign.storage.files import compute_sha256, load_table, open_table
from campaign.topics.downloads import get_downloadable_topics
from cranfield.formats import runs as run_format
from cranfield.formats.files import Upload
from cranfield.formats.row_diagnostics import DiagnosticTemplate
from cranfield.id_mapping import renumber_ranks
from cranfield.validation import MISSING_TOPIC, check_run
from runs.models import Run
from runs.submissions.deadlines import lock_task
from runs.submissions.run_names import strip_control_characters
from runs.submissions.storage import store_ranking

PAIR_COLUMNS = ["topic", "document"]
NOT_A_CANDIDATE = DiagnosticTemplate(
    "not a candidate",
    "error",
    "document {document} is not a candidate for topic {topic}",
    "This is a re-ranking task: list only documents of its candidate run.",
)


def set_candidate_run(
    task: Task, file: File, *, is_confirmed: bool = False, actor: User | None
) -> list[str]:
    """Make `file` the candidate run of `task`, and return warnings about it.

    Raises InputError for an invalid file, and ConfirmationRequired if it replaces a candidate run
    or the task has runs, unless `is_confirmed`.
    """
    if not task.track.type.has_ranked_runs:
        raise ValidationError(_("Only a task of ranked runs can have a candidate run."))
    sha256 = compute_sha256(file)
    if sha256 == task.candidate_details.get("sha256"):
        return []
    name = strip_control_characters(PurePath(file.name or "").name)[-255:] or "candidates"
    topics = list(task.get_topics().values_list("identifier", flat=True))
    if not topics:
        raise ValidationError(_("The task has no topics yet. Import them before the candidates."))
    result = check_run(Upload(name, file), topics=topics, limits=settings.LIMITS)
    result.report.raise_errors()
    assert result.run
    for problem in result.report.problems:
        if problem.kind == MISSING_TOPIC.kind:
            problem.remedy = _("No upload can list a document for a topic without candidates.")
    ranking = result.run.ranking
    if not is_confirmed:
        require_confirmation(_describe_replacement(task, ranking))
    details = {
        "file_name": name,
        "sha256": sha256,
        "line_count": ranking.height,
        "topic_count": len(result.run.lists.topics),
    }
    _save_candidates(task, store_ranking(ranking), details, actor)
    return result.report.lines()


def remove_candidate_run(task: Task, *, is_confirmed: bool = False, actor: User | None) -> None:
    """Make `task` a task of full retrieval. Raises ConfirmationRequired unless `is_confirmed`."""
    if not task.candidate_file:
        return
    if not is_confirmed:
        change = _("The candidate run %s is deleted, and uploads may then list any document.")
        require_confirmation([change % task.candidate_details["file_name"]])
    _save_candidates(task, "", {}, actor)


def find_tasks_with_candidates(track: Track, topics: list[str]) -> list[Task]:
    """Return the tasks of `track` whose candidate run has one of the ids `topics`."""
    return [
        task
        for task in track.tasks.exclude(candidate_file="").order_by("pk")
        if load_table(task.candidate_file, ["topic"])["topic"].is_in(topics).any()
    ]


def remove_topic_candidates(track: Track, topics: list[str]) -> None:
    """Remove the candidates of `topics`, so that a topic that reuses an id inherits none."""
    for task in find_tasks_with_candidates(track, topics):
        ranking = load_table(task.candidate_file).filter(~pl.col("topic").is_in(topics))
        # A new digest lets the original file be set again.
        digest_input = repr((task.candidate_details["sha256"], sorted(topics))).encode()
        details = task.candidate_details | {
            "sha256": hashlib.sha256(digest_input).hexdigest(),
            "line_count": ranking.height,
            "topic_count": ranking["topic"].n_unique(),
        }
        Task.objects.filter(pk=task.pk).update(
            candidate_file=store_ranking(ranking), candidate_details=details
        )


@transaction.atomic
def _save_candidates(task: Task, file_name: str, details: dict, actor: User | None) -> None:
    lock_task(task)
    # The earlier file becomes an orphan. A validation job may still be reading it.
    Task.objects.filter(pk=task.pk).update(candidate_file=file_name, candidate_details=details)
    task.candidate_file, task.candidate_details = file_name, details
    action = "candidates.set" if file_name else "candidates.removed"
    record_event(task.campaign, actor, action, task, **details)


def _describe_replacement(task: Task, candidates: pl.DataFrame) -> list[str]:
    changes = []
    if task.candidate_file:
        change = _("The candidate run %s is replaced. Teams may have downloaded it.")
        changes.append(change % task.candidate_details["file_name"])
    if ranking_files := list(Run.objects.active().filter(task=task).values_list("ranking")):
        outside_count = sum(
            not load_table(name, PAIR_COLUMNS).join(candidates, PAIR_COLUMNS, "anti").is_empty()
            for (name,) in ranking_files
        )
        change = _(
            "Accepted runs keep their scores and are not checked again. Runs that list a document "
            "outside the new candidates: %(outside)d of %(total)d."
        )
        changes.append(change % {"outside": outside_count, "total": len(ranking_files)})
    return changes


def report_non_candidates(
    task: Task, run: run_format.Run, exempt_topics: set[str], *, is_error: bool
) -> None:
    """Add each row of `run` that the candidate run lacks to its report."""
    rows = run.get_rows(np.arange(len(run.lists)))
    rows = rows.filter(~pl.col("topic").is_in(list(exempt_topics)))
    template = NOT_A_CANDIDATE if is_error else replace(NOT_A_CANDIDATE, severity="warning")
    candidates = load_table(task.candidate_file, PAIR_COLUMNS)
    template.report(run.report, rows.join(candidates, PAIR_COLUMNS, "anti"))


def restrict_to_candidates(task: Task, ranking: pl.DataFrame) -> pl.DataFrame:
    candidates = load_table(task.candidate_file, PAIR_COLUMNS)
    rows = ranking.with_columns(pl.col(PAIR_COLUMNS).cast(pl.String)).sort("topic", "rank")
    return renumber_ranks(rows.join(candidates, PAIR_COLUMNS, "semi", maintain_order="left"))


def write_candidates(task: Task, topics: list[str]) -> bytes:
    """Return the candidates of `topics` in TREC's six columns."""
    with open_table(task.candidate_file) as file:
        ranking = pl.scan_parquet(file).filter(pl.col("topic").is_in(topics)).collect()
    return run_format.write_run(ranking, "candidates") if ranking.height else b""


def get_candidate_topics(task: Task, user: RequestUser) -> list[str]:
    """Return the ids of the task's topics whose candidates `user` may download."""
    topics = get_downloadable_topics(task.track, user).filter(pk__in=task.get_topics())
    return list(topics.values_list("identifier", flat=True))


def build_candidate_download(task: Task, user: RequestUser) -> tuple[bytes, str]:
    """Return the content and name of the file, with only the topics that `user` may download.

    Raises NotFoundError if it would be empty. The caller checks the data-use agreement.
    """
    content = task.candidate_file and write_candidates(task, get_candidate_topics(task, user))
    if not content:
        raise NotFoundError
    return content, f"{task.slug}-candidates.txt"
