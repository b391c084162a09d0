"""Storage of generated runs. They belong to the organizers' team, which has no members."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.jobs import CommitCallback, JobContext
from campaign.models import Campaign, RequestUser, Task, Team
from campaign.models.tracks import TaskQuerySet
from campaign.storage.files import discard_file
from campaign.teams.membership import save_team
from campaign.topics.withdrawals import get_withdrawn_topic_splits
from campaign.track_types import Feature, get_kinds_with_feature
from cranfield.diagnostics import Report
from cranfield.registry import MethodError
from runs.models import Recipe, Run
from runs.models.submissions import RunQuerySet
from runs.scores.jobs import compute_fingerprint, rescore_task
from runs.submissions import deadlines
from runs.submissions.candidates import restrict_to_candidates
from runs.submissions.organizers_team import get_or_create_organizers_team
from runs.submissions.run_names import find_unused_name
from runs.submissions.storage import get_next_priority, store_ranking


@contextmanager
def convert_method_errors() -> Iterator[None]:
    """Re-raise cranfield's MethodError as ValidationError."""
    try:
        yield
    except MethodError as error:
        raise ValidationError(str(error)) from error


def get_overseen_ranking_tasks(user: RequestUser) -> TaskQuerySet:
    """Return the tasks with ranked runs that `user` oversees, and so may generate runs for."""
    return Task.objects.overseen_by(user).filter(
        track__kind__in=get_kinds_with_feature(Feature.RANKED_RUNS)
    )


def get_generated_runs(task: Task) -> RunQuerySet:
    """Return the generated runs of `task`. Show them only to its overseers."""
    return Run.objects.filter(task=task, recipe__isnull=False).select_related("recipe", "team")


def get_job_task(pk: int) -> Task:
    if task := Task.objects.select_related("campaign", "track__campaign").filter(pk=pk).first():
        return task
    raise ValidationError(_("The task has been deleted."))


@dataclass
class GeneratedRun:
    """An unsaved run. `details` holds Run fields, which leaderboards may show."""

    ranking: pl.DataFrame
    details: dict[str, Any]
    settings: dict[str, Any]
    parts: list[dict[str, Any]] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """A hash of the settings, inputs and ranking. Editing the task can change the ranking."""
        ranking_hash = sha256(
            self.ranking.select("topic", "document").write_csv().encode()
        ).hexdigest()
        input_ids = [record["id"] for record in self.parts]
        return compute_fingerprint(
            {"settings": self.settings, "parts": input_ids, "order": ranking_hash}
        )


@transaction.atomic
def rename_organizers_team(campaign: Campaign, name: str) -> None:
    """Rename the organizers' team, for `load`. A competing team's `name` is rejected."""
    team = get_or_create_organizers_team(campaign)
    if team.name != name:
        team.name = name
        save_team(team, actor=None)


def store_generated_runs(
    context: JobContext, task: Task, runs: Sequence[GeneratedRun], report: Report
) -> CommitCallback:
    """Store the rankings, and return a commit callback that creates the runs that are new.

    Raises ValidationError if every ranking is empty.
    """
    for generated_run in runs if task.candidate_file else ():
        generated_run.ranking = restrict_to_candidates(task, generated_run.ranking)
    if task.candidate_file:
        reason = _("this is a re-ranking task, so only documents of its candidate run are kept")
        report.warn("candidates only", reason, _("A candidate that was not retrieved is omitted."))
    nonempty_runs = [generated_run for generated_run in runs if generated_run.ranking.height]
    if not nonempty_runs:
        raise ValidationError(
            _("No document was found for any topic. Check the languages, or choose n-grams.")
        )
    task_topics = set(task.get_topics().values_list("identifier", flat=True))
    for generated_run in runs:
        if missing_topics := sorted(task_topics - set(generated_run.ranking["topic"].unique())):
            reason = _("%(run)s has no document for %(count)d of the topics, such as %(topic)s")
            reason %= {
                "run": generated_run.details["name"],
                "count": len(missing_topics),
                "topic": missing_topics[0],
            }
            report.warn("no match", reason, _("Such a topic scores 0."))
    if withdrawn_ids := _get_withdrawn_topic_ids(task):
        reason = _("generated runs omit the withdrawn topics %s") % ", ".join(withdrawn_ids)
        report.warn("withdrawn topic", reason, _("They score 0 on qrels that still have them."))
    stored_runs = [
        (generated_run, generated_run.fingerprint, store_ranking(generated_run.ranking))
        for generated_run in nonempty_runs
    ]

    def commit() -> dict[str, Any]:
        team = get_or_create_organizers_team(task.campaign)
        deadlines.lock_task(task)
        saved_runs = [
            _get_or_create_run(context, task, team, *stored_run) for stored_run in stored_runs
        ]
        rescore_task(task)
        new_names = [run.name for run, is_new in saved_runs if is_new]
        existing_names = [run.name for run, is_new in saved_runs if not is_new]
        summary = [_("Made %s.") % ", ".join(new_names)] if new_names else []
        summary += (
            [_("Made earlier in the same way: %s.") % ", ".join(existing_names)]
            if existing_names
            else []
        )
        result = {"summary": " ".join(summary), "runs": [run.pk for run, _is_new in saved_runs]}
        return result | ({"report": report.to_dict()} if report.problems else {})

    return commit


def _get_withdrawn_topic_ids(task: Task) -> list[str]:
    current_ids = set(task.get_topics().values_list("identifier", flat=True))
    return sorted(get_withdrawn_topic_splits(task).keys() - current_ids)


def _get_or_create_run(
    context: JobContext,
    task: Task,
    team: Team,
    generated_run: GeneratedRun,
    fingerprint: str,
    ranking_file: str,
) -> tuple[Run, bool]:
    team_runs = Run.objects.active().filter(task=task, team=team)
    if existing_run := team_runs.filter(recipe__fingerprint=fingerprint).first():
        discard_file(ranking_file)
        return existing_run, False
    name = find_unused_name(
        [generated_run.details["name"]], set(team_runs.values_list("name", flat=True))
    )
    topics = set(generated_run.ranking["topic"].unique())
    released_topics = set(task.get_topics().released().values_list("identifier", flat=True))
    run = Run.objects.create(
        task=task,
        team=team,
        priority=get_next_priority(task, team),
        ranking=ranking_file,
        lines=generated_run.ranking.height,
        topics=len(topics),
        names_secret_topics=not topics <= released_topics,
        withdrawn_topics=_get_withdrawn_topic_ids(task),
        **generated_run.details | {"name": name, "tag": name},
    )
    Recipe.objects.create(
        run=run, settings=generated_run.settings, parts=generated_run.parts, fingerprint=fingerprint
    )
    record_event(
        task.campaign, context.job.actor, "run.made", run, task=task.slug, origin=run.origin
    )
    return run, True
