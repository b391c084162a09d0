"""Copying a campaign's settings, agreement, collections, tracks and tasks."""

import re

from django.db import transaction
from django.utils.translation import gettext as _

from campaign.audit.log import record_event, save_and_record
from campaign.common.locks import lock_row
from campaign.models import Campaign, Collection, DocumentFile, DocumentUpload, Track, User
from campaign.teams.agreements import get_current_agreement, set_agreement
from campaign.tracks.updates import save_campaign
from poolhouse.editions.rows import clone_row

YEAR_PATTERN = re.compile(r"(?<![0-9])(?:19|2[0-9])[0-9]{2}(?![0-9])")


def increment_year(text: str) -> str:
    """Return `text` with each year increased by 1, or an empty string if it has no year."""
    new_text = YEAR_PATTERN.sub(lambda match: str(int(match[0]) + 1), text)
    return new_text if new_text != text else ""


def list_structure_omissions(source: Campaign) -> list[str]:
    """Return a sentence for each setting or import that the copy unexpectedly lacks."""
    notes = []
    if task_slugs := [task.slug for task in source.tasks.all() if task.only_topics]:
        note = _("“Only these topics” is not copied, so these tasks get all topics: %s.")
        notes.append(note % ", ".join(task_slugs))
    if task_slugs := [task.slug for task in source.tasks.all() if task.candidate_file]:
        note = _("Candidate runs belong to their topics, so upload new ones for: %s.")
        notes.append(note % ", ".join(task_slugs))
    uploads = DocumentUpload.objects.filter(collection__campaign=source)
    if collection_slugs := sorted(set(uploads.values_list("collection__slug", flat=True))):
        note = _("Documents whose import has not finished are not copied, in: %s.")
        notes.append(note % ", ".join(collection_slugs))
    return notes


@transaction.atomic
def copy_structure(source: Campaign, *, slug: str, title: str, actor: User) -> Campaign:
    """Create a private copy of `source` that `actor` organizes, with no topics, people or dates."""
    # Deletions take this lock too, so no file is deleted before the copy's rows name it.
    lock_row(source)
    source.refresh_from_db()
    title_year = YEAR_PATTERN.search(title)
    campaign = clone_row(
        source,
        slug=slug,
        title=title,
        year=int(title_year[0]) if title_year else source.year and source.year + 1,
        doi="",
        is_public=False,
        previous_edition=source,
    )
    save_campaign(campaign, actor=actor)
    if agreement := get_current_agreement(source):
        set_agreement(campaign, agreement.text, actor=actor)
    collections = {
        collection.pk: _copy_collection(collection, campaign, actor)
        for collection in source.collections.all()
    }
    for track in source.tracks.prefetch_related("tasks__collections"):
        _copy_track(track, campaign, collections, actor)
    record_event(source, actor, "campaign.copied", campaign, slug=campaign.slug)
    record_event(campaign, actor, "campaign.copied_from", source, slug=source.slug)
    return campaign


def _copy_collection(source: Collection, campaign: Campaign, actor: User) -> Collection:
    collection = clone_row(source, campaign=campaign)
    save_and_record(collection, campaign, actor)
    batches = {batch.pk: clone_row(batch, collection=collection) for batch in source.batches.all()}
    for batch in batches.values():
        batch.save()
    for batch in batches.values():
        if batch.overlaps:
            batch.overlaps = {
                str(batches[int(pk)].pk): sizes
                for pk, sizes in batch.overlaps.items()
                if int(pk) in batches
            }
            batch.save(update_fields=["overlaps"])
    files = DocumentFile.objects.filter(batch__in=list(batches)).order_by("pk")
    DocumentFile.objects.bulk_create(
        clone_row(file, batch=batches[file.batch_id]) for file in files
    )
    collection.update_sizes()
    return collection


def _copy_track(
    source: Track, campaign: Campaign, collections: dict[int, Collection], actor: User
) -> None:
    track = clone_row(source, campaign=campaign, previous_edition=source)
    save_and_record(track, campaign, actor)
    for source_task in source.tasks.all():
        task = clone_row(
            source_task,
            campaign=campaign,
            track=track,
            only_topics=[],
            candidate_file="",
            candidate_details={},
        )
        save_and_record(task, campaign, actor)
        task.collections.set(
            collections[collection.pk] for collection in source_task.collections.all()
        )
