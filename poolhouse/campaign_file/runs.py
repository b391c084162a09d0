"""Merging a task's runs and their teams, and warning of runs that no judgment applies to."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db.models import QuerySet

from assessments.track_types import get_judging_scheme
from campaign.common.prepared_queries import prepare_query
from campaign.common.validators import parse_language_code
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import QrelsVersion, Split, Task, Team, Track
from campaign.models.imports import LoadRecord
from campaign.storage.files import load_table
from campaign.teams.membership import (
    find_team_by_name,
    normalize_name,
    require_approved_team,
    save_team,
)
from campaign.topics.changes import compute_digest
from campaign.track_types import Feature
from cranfield.diagnostics import InputError, Report
from cranfield.validation import warn_if_nothing_judged
from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation, format_values
from poolhouse.campaign_file.schema import Section
from runs.models import Run, Score, Submission
from runs.submissions.upload import submit_run


@dataclass
class FileRun:
    """One entry of a task's `runs`. `details` has the fields of RunDetails that it sets."""

    location: KeyLocation
    team_name: str
    path: Path
    sha256: str
    details: Section
    allow_unknown_documents: bool

    @property
    def name(self) -> str:
        return str(self.details["name"])

    @property
    def record_key(self) -> str:
        return f"runs.{self.team_name.casefold()}.{self.name}"

    @property
    def values(self) -> Section:
        return {"sha256": self.sha256, **self.details}

    def get_site_values(self, run: Run) -> Section:
        """Return what `run` has for each key of `values`."""
        sha256 = run.submission.sha256 if run.submission else None
        return {"sha256": sha256} | {name: getattr(run, name) for name in self.details}

    def matches(self, run: Run | None) -> bool:
        return run is not None and self.get_site_values(run) == self.values


def load_runs(
    merge: CampaignMerge,
    record: LoadRecord,
    location: KeyLocation,
    task: Task,
    sections: list[Section],
) -> dict[int, Path]:
    """Submit the runs in which the file wins. Return the path of each new run by primary key."""
    file_runs = _read_runs(merge, location, sections)
    submissions = []
    for file_run in file_runs:
        with merge.locate_errors(file_run.location):
            if submission := _merge_run(merge, record, task, file_run):
                submissions.append((submission, file_run))
    if submissions:
        merge.print_message(f"Checking the runs of {task.slug}: {len(submissions)}")
    if merge.is_applying:
        run_jobs_to_completion(merge.campaign.jobs.unfinished().filter(queue="checks"))
    checked_submissions = Submission.objects.select_related("run").in_bulk(
        [submission.pk for submission, _file_run in submissions]
    )
    paths, rejections = {}, []
    for queued_submission, file_run in submissions:
        submission = checked_submissions[queued_submission.pk]
        report = Report.from_dict(submission.report | {"file": str(file_run.path)})
        if submission.state != Submission.State.ACCEPTED:
            rejections.append(report)
            continue
        merge.print_warnings(report)
        record.digests[file_run.record_key] = compute_digest(file_run.values)
        paths[submission.run.pk] = file_run.path
    merge.save_record(record)
    if rejections:
        raise InputError(rejections[0])
    return paths


def _read_runs(
    merge: CampaignMerge, task_location: KeyLocation, sections: list[Section]
) -> list[FileRun]:
    file_runs: dict[str, FileRun] = {}
    for index, section in enumerate(sections):
        path, team_name = section["file"], normalize_name(section["team"])
        details = {key: value for key, value in section.items() if key not in ("team", "file")}
        allow_unknown = details.pop("allow_unknown_documents", False)
        name = details["name"] = section.get("name", "").strip() or path.name.strip()
        label = task_location.extend("runs", team_name, name).label
        location = KeyLocation(label, (*task_location.keys, "runs", index))
        with merge.locate_errors(location):
            if not path.is_file():
                raise ValidationError({"file": "A run is one file, not a directory."})
            if language := details.get("topic_language"):
                details["topic_language"] = parse_language_code(language, "topic_language")
            file_run = FileRun(
                location, team_name, path, merge.get_path_digest(path), details, allow_unknown
            )
            if file_runs.setdefault(file_run.record_key, file_run) is not file_run:
                raise ValidationError(f"the team already has a run named {name}. Rename one")
    return list(file_runs.values())


@prepare_query
def _select_named_runs(task_id: int, team_id: int, name: str) -> QuerySet[Run]:
    return Run.objects.filter(task=task_id, team=team_id, name=name).select_related("submission")


@prepare_query
def _select_team(pk: int, campaign_id: int) -> QuerySet[Team]:
    return Team.objects.filter(pk=pk, campaign=campaign_id)


def _merge_run(
    merge: CampaignMerge, record: LoadRecord, task: Task, file_run: FileRun
) -> Submission | None:
    """Submit `file_run` if the file wins. Its digest is recorded only once it is accepted."""
    team_record = merge.get_record("team", file_run.team_name.casefold())
    team = _find_team(merge, team_record, file_run.team_name)
    runs = _select_named_runs(task.pk, team.pk, file_run.name) if team else []
    active_run = next((run for run in runs if run.state == Run.State.STANDING), None)
    is_submitted = not file_run.matches(active_run) and _should_submit(
        merge, record, file_run, runs, team
    )
    with merge.locate_errors(file_run.location.join("team")):
        if is_submitted and team:
            require_approved_team(team)
        elif is_submitted and merge.is_applying:
            team = save_team(Team(campaign=merge.campaign, name=file_run.team_name), actor=None)
    if team and team_record.team_id != team.pk:
        team_record.team = team
        merge.save_record(team_record)
    if not (is_submitted and team and merge.is_applying):
        record.digests[file_run.record_key] = compute_digest(file_run.values)
        return None
    with file_run.path.open("rb") as stream:
        return submit_run(
            task=task,
            team=team,
            upload=File(stream, file_run.path.name),
            details=file_run.details
            | {"allow_unknown_documents": file_run.allow_unknown_documents},
            replaces=active_run,
            exempt=True,
            actor=None,
        )


def _find_team(merge: CampaignMerge, record: LoadRecord, name: str) -> Team | None:
    """Return the team that the file calls `name`, even if it was renamed on the site."""
    teams = merge.campaign.teams
    if record.team_id and (recorded_teams := _select_team(record.team_id, merge.campaign.pk)):
        return recorded_teams[0]
    if name.casefold() == normalize_name(merge.file.content.get("organizers_team", "")).casefold():
        return teams.filter(is_organizers=True).first()
    if team := find_team_by_name(merge.campaign, name):
        return team
    if not merge.is_legacy:
        return None
    return find_team_by_name(merge.campaign, merge.history.follow_renames("team", "name", name))


def _should_submit(
    merge: CampaignMerge, record: LoadRecord, file_run: FileRun, runs: list[Run], team: Team | None
) -> bool:
    """Return whether to submit `file_run`, which matches no active run.

    `runs` are the team's runs with the same name, in any state.
    """
    base_digest = record.digests.get(file_run.record_key)
    # Only `load` makes exempt submissions, so they show what it last loaded, also under 0.1.0.
    loaded_runs = [run for run in runs if run.submission and run.submission.is_exempt]
    last_loaded_run = loaded_runs[-1] if loaded_runs else None
    file_changed = base_digest != compute_digest(file_run.values) and not file_run.matches(
        last_loaded_run
    )
    if not runs:
        is_added = (team is not None and base_digest is None) or merge.resolve_absent(
            file_run.location,
            was_loaded=base_digest is not None,
            file_changed=file_changed,
            deletion_action="team.deleted",
        )
        if is_added:
            merge.list_action("add", file_run.location, file_run.path.name)
        return is_added
    latest_run = next((run for run in runs if run.state == Run.State.STANDING), runs[-1])
    if latest_run.state == Run.State.STANDING:
        site_values = file_run.get_site_values(latest_run)
        names = [name for name in site_values if site_values[name] != file_run.values[name]]
        texts = [_describe_values(values, names) for values in (file_run.values, site_values)]
    else:
        texts = [file_run.path.name, f"a {latest_run.state} run"]
    return merge.resolve(
        file_run.location,
        *texts,
        file_changed=file_changed,
        site_changed=latest_run != last_loaded_run or latest_run.state != Run.State.STANDING,
    )


def _describe_values(values: Section, names: list[str]) -> str:
    return ", ".join(
        f"a file with SHA-256 {str(values[name])[:12]}"
        if name == "sha256"
        else f"{name} {format_values(values[name])[0]}"
        for name in names
    )


def warn_about_unjudged_runs(
    merge: CampaignMerge, track: Track, paths: dict[int, Path], all_runs: bool
) -> None:
    """Warn of each run that has no judged document: those in `paths`, or all if `all_runs`."""
    # An upload is checked against imported items, so its ids cannot be foreign to the qrels.
    if track.type.item_import_tab:
        return
    runs = Run.objects.active().filter(task__track=track).select_related("task", "team")
    versions = [
        version
        for split in Split
        if (version := QrelsVersion.objects.get_latest_frozen(track, split))
    ]
    if Feature.RANKED_RUNS in track.type.features or not get_judging_scheme(track).pools_by_rank:
        # A score can show that a run has a judged document, which saves reading the run.
        scores = Score.objects.filter(scoring__version__in=versions, judged__gt=0)
        runs = runs.exclude(pk__in=scores.values("run"))
    checked_runs = [run for run in runs if all_runs or run.pk in paths]
    if not (checked_runs and versions):
        return
    qrels = pl.concat(
        load_table(version.file, ["topic", "document", "grade"]) for version in versions
    )
    judgments = qrels.filter(pl.col("grade") >= 0)
    topics = track.topics.filter(split__in=[version.split for version in versions])
    identifiers = list(topics.values_list("identifier", flat=True))
    for run in checked_runs:
        ranking = get_judging_scheme(track).extract_pool_items(
            load_table(run.ranking, get_judging_scheme(track).pooled_columns)
        )
        report = Report(str(paths.get(run.pk, f"{run.task.slug}/{run.team}/{run}")))
        # Topics of a split with no qrels yet say nothing about the run's document ids.
        ranking = ranking.filter(pl.col("topic").cast(pl.String).is_in(identifiers))
        warn_if_nothing_judged(report, ranking, judgments)
        merge.print_warnings(report)
