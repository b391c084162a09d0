"""Merging a campaign file into the site, through the functions that pages and the API call."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from campaign.documents.collections import describe_departing_ids, save_collection
from campaign.documents.imports import import_documents
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import Campaign, Collection, Task, Track
from campaign.models.imports import LoadRecord
from campaign.teams.membership import normalize_name
from campaign.topics.changes import compute_digest
from campaign.tracks.updates import save_campaign, save_task, save_track
from cranfield.diagnostics import Report
from poolhouse.campaign_file.history import find_campaign
from poolhouse.campaign_file.large_collections import load_candidates, load_id_mapping
from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation, MergeSide
from poolhouse.campaign_file.qrels import QrelsLoader
from poolhouse.campaign_file.runs import load_runs, warn_about_unjudged_runs
from poolhouse.campaign_file.schema import SPLIT_KEYS, CampaignFile, Section
from poolhouse.campaign_file.structure import (
    find_object,
    merge_settings,
    merge_type_settings,
    record_object,
    should_create,
    was_field_edited,
)
from poolhouse.campaign_file.topics import TopicLoader
from poolhouse.campaign_file.track_types import CAMPAIGN_FILE_EXTENSIONS
from runs.baselines.system_runs import rename_organizers_team
from runs.scores.jobs import rescore_track


def load_campaign_file(
    path: Path,
    print_message: Callable[[str], None] = lambda line: None,
    *,
    overrides: Mapping[str, MergeSide] | None = None,
    dry_run: bool = False,
) -> Campaign:
    """Create the file's campaign, or apply what the file changed since it was last loaded.

    A value that both the file and the site changed raises InputError before anything is stored,
    unless `overrides` chooses a side for its key. With `dry_run`, the changes are only listed.

    A new campaign is deleted if loading fails. In an existing one, each import and each run is
    stored atomically, and the next load resumes after the last one that was stored.
    """
    file, overrides = CampaignFile(path), overrides or {}
    slug = file.content["slug"]
    for line in file.report.lines():
        print_message(line)
    if existing_campaign := find_campaign(slug):
        _preview_changes(
            CampaignMerge(file, existing_campaign, overrides, print_message, is_applying=False)
        )
        existing_campaign.refresh_from_db()
    elif dry_run:
        print_message(f"add {slug}: a new campaign")
    campaign = existing_campaign or Campaign(slug=slug, title=slug)
    if dry_run:
        return campaign
    try:
        _load_campaign(CampaignMerge(file, campaign, overrides, print_message, is_applying=True))
    except BaseException:
        if existing_campaign is None and campaign.pk:
            campaign.delete()
        raise
    return campaign


def _preview_changes(merge: CampaignMerge) -> None:
    """Run the pass that stores nothing. Raises InputError if there are conflicts."""
    _load_campaign(merge)
    merge.conflicts.raise_errors()
    for line in merge.change_lines:
        merge.print_message(line)
    for key in merge.overrides.keys() - merge.used_overrides:
        merge.print_message(
            f"warning: the file and the site do not differ in {key}. Check the key."
        )


def _report_rename(
    merge: CampaignMerge, location: KeyLocation, file_slug: str, site_slug: str
) -> None:
    if file_slug != site_slug:
        merge.list_action("keep", location, f"renamed to {site_slug} on the site")


def _load_campaign(merge: CampaignMerge) -> None:
    campaign, content, root = merge.campaign, merge.file.content, KeyLocation()
    record = merge.get_record("campaign")
    _report_rename(merge, root.join("slug"), content["slug"], campaign.slug)
    with merge.locate_errors(root):
        if merge_settings(merge, record, root, campaign, content, Campaign(title=content["slug"])):
            save_campaign(campaign, actor=None)
    if "organizers_team" in content:
        _load_organizers_team(merge, record, normalize_name(content["organizers_team"]))
    merge.save_record(record)
    for slug, section in content.get("collections", {}).items():
        with merge.locate_errors(location := root.join("collections", slug)):
            _load_collection(merge, location, slug, section)
    for slug, section in content.get("tracks", {}).items():
        with merge.locate_errors(location := root.join("tracks", slug)):
            _load_track(merge, location, slug, section)
    record.digests["complete"] = compute_digest(True)
    merge.save_record(record)


def _load_organizers_team(merge: CampaignMerge, record: LoadRecord, name: str) -> None:
    location = KeyLocation().join("organizers_team")
    team = merge.campaign.teams.filter(is_organizers=True).first()
    was_renamed = partial(merge.history.has_field_change, "team", "name")
    site_name = team.name if team else None
    file_wins = merge.compare(
        record,
        "organizers_team",
        location,
        name,
        site_name,
        # The site creates this team under a name of its own, which is nobody's choice.
        default=None if was_renamed() else site_name,
        was_edited=lambda: was_renamed() or (not team and merge.history.has_action("team.deleted")),
    )
    if file_wins and merge.is_applying:
        with merge.locate_errors(location):
            rename_organizers_team(merge.campaign, name)


def _load_collection(
    merge: CampaignMerge, location: KeyLocation, slug: str, section: Section
) -> None:
    record, campaign = merge.get_record("collection", slug), merge.campaign
    collection = _find_collection(merge, slug)
    if collection is None and not should_create(merge, record, location, section):
        return
    collection = collection or Collection(campaign=campaign, slug=slug)
    _report_rename(merge, location, slug, collection.slug)
    is_new = collection.pk is None
    was_partial = collection.is_partial
    if merge_settings(merge, record, location, collection, section, Collection()):
        save_collection(collection, confirm_complete=True, actor=None)
        merge.has_changed_qrels_inputs = True
    elif was_partial != collection.is_partial and not is_new:
        merge.has_changed_qrels_inputs = True
        if effect := describe_departing_ids(collection):
            merge.list_action("remove", location.join("is_partial"), effect)
    record_object(merge, record, collection, section)
    for path in section.get("files", []):
        digest = merge.get_path_digest(path)
        key = f"files.{digest}"
        is_imported = is_new or (
            not collection.batches.filter(sha256=digest).exists()
            and merge.resolve_absent(
                location.join("files").extend(path.name),
                was_loaded=key in record.digests,
                file_changed=key not in record.digests,
                deletion_action="documentbatch.deleted",
            )
        )
        if is_imported:
            merge.list_additions(location.join("files"), [path.name])
            merge.has_changed_qrels_inputs = True
            if merge.is_applying:
                _import_documents(merge, collection, path, section.get("encoding"))
        record.digests[key] = compute_digest(True)
        merge.save_record(record)


def _find_collection(merge: CampaignMerge, slug: str) -> Collection | None:
    record, file_slugs = merge.get_record("collection", slug), merge.file.content.get("collections")
    return find_object(merge, record, merge.campaign.collections.all(), file_slugs or {})


def _import_documents(
    merge: CampaignMerge, collection: Collection, path: Path, encoding: str | None
) -> None:
    if job := import_documents(collection, path, encoding=encoding, actor=None):
        merge.print_message(f"Importing {path}")
        (job,) = run_jobs_to_completion([job])
        if "report" in job.result:
            merge.print_warnings(Report.from_dict(job.result["report"]))


def _load_track(merge: CampaignMerge, location: KeyLocation, slug: str, section: Section) -> None:
    record, campaign = merge.get_record("track", slug), merge.campaign
    track = find_object(merge, record, campaign.tracks.all(), merge.file.content["tracks"])
    if track is None and not should_create(merge, record, location, section):
        return
    track = track or Track(campaign=campaign, slug=slug, title=slug)
    _report_rename(merge, location, slug, track.slug)
    is_changed = merge_settings(merge, record, location, track, section, Track(title=slug))
    extension = CAMPAIGN_FILE_EXTENSIONS.get(track.kind)
    if extension and extension.configure:
        is_changed |= extension.configure(merge, record, location, track, section)
    if is_changed and merge.is_applying:
        save_track(track, actor=None)
    record_object(merge, record, track, section)
    topic_loader = TopicLoader(merge, record, location, track, section)
    topic_loader.load_topics()
    topic_loader.load_images()
    # Load all tasks before answer keys and runs: they determine the track's collections.
    task_sections = section.get("tasks", {})
    tasks = {
        name: _load_task(merge, location.join("tasks", name), track, name, task_sections)
        for name in task_sections
    }
    topic_loader.load_keys()
    if "id_mapping" in section:
        load_id_mapping(merge, record, location.join("id_mapping"), track, section["id_mapping"])
    run_paths: dict[int, Path] = {}
    for name, task in tasks.items():
        if task:
            task_record, runs = merge.get_record("task", name), task_sections[name].get("runs", [])
            if path := task_sections[name].get("candidates"):
                candidates_location = location.join("tasks", name, "candidates")
                load_candidates(merge, task_record, candidates_location, task, path)
            run_paths |= load_runs(merge, task_record, location.join("tasks", name), task, runs)
    is_frozen = False
    for split, (_topics_key, key) in SPLIT_KEYS.items():
        if key in section:
            with merge.locate_errors(location.join(key)):
                is_frozen |= QrelsLoader(topic_loader, split).load_qrels()
    if merge.is_applying:
        run_jobs_to_completion(rescore_track(track))
        warn_about_unjudged_runs(merge, track, run_paths, all_runs=is_frozen)


def _load_task(
    merge: CampaignMerge, location: KeyLocation, track: Track, slug: str, task_sections: Section
) -> Task | None:
    """Return the task, or None if it stays deleted or if this pass does not create it."""
    record, section = merge.get_record("task", slug), task_sections[slug]
    task = find_object(merge, record, track.tasks.all(), task_sections)
    if task is None and not should_create(merge, record, location, section):
        return None
    task = task or track.build_task(slug=slug, title=slug)
    _report_rename(merge, location, slug, task.slug)
    with merge.locate_errors(location):
        defaults = track.build_task(title=slug)
        is_changed = merge_settings(merge, record, location, task, section, defaults)
        is_changed |= merge_type_settings(merge, record, location, task, section)
        collections = _merge_collections(merge, record, location, task, section["collections"])
        if merge.is_applying and (is_changed or collections is not None):
            save_task(
                task, task.collections.all() if collections is None else collections, actor=None
            )
        merge.has_changed_qrels_inputs |= collections is not None
    record_object(merge, record, task, section)
    return task


def _merge_collections(
    merge: CampaignMerge, record: LoadRecord, location: KeyLocation, task: Task, slugs: list[str]
) -> list[Collection] | None:
    """Return the task's collections if the file wins, and otherwise None."""
    file_slugs = merge.file.content.get("collections", {})
    collections_by_slug = {slug: _find_collection(merge, slug) for slug in [*file_slugs, *slugs]}
    location, file_value = location.join("collections"), sorted(set(slugs))
    if task.pk is None:
        record.digests["collections"] = compute_digest(file_value)
    else:
        # Compare by the file's slugs, so that a renamed collection does not count as a change.
        slugs_by_id = {
            collection.pk: slug for slug, collection in collections_by_slug.items() if collection
        }
        site_value = sorted(
            slugs_by_id.get(collection.pk, collection.slug) for collection in task.collections.all()
        )
        was_edited = partial(was_field_edited, merge, "task", "collections", True)
        if not merge.compare(
            record, "collections", location, file_value, site_value, was_edited=was_edited
        ):
            return None
    for slug in slugs:
        if collections_by_slug[slug] is None and slug not in file_slugs:
            reason = f"there is no collection {slug}. Add [collections.{slug}]"
            raise merge.file.build_error(location.keys, reason)
        if collections_by_slug[slug] is None and merge.is_applying:
            reason = f"collection {slug} was deleted. Load with --use-file collections.{slug}"
            raise merge.file.build_error(location.keys, reason)
    return [collection for slug in slugs if (collection := collections_by_slug[slug])]
