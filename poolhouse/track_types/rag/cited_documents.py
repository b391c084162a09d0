"""Adding the documents that answers cite to the pool of a track that judges documents."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.models import AdaptivePlan
from campaign.audit.log import record_event
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, TopicText, Track, User
from campaign.track_types import Feature, get_kinds_with_feature
lazy from assessments.pools import build as pool_build
lazy from assessments.pools.items import add_pool_items, load_pool_items
lazy from assessments.pools.strategies import (
    Strategy,
    get_topic_ids,
    select_new_items,
    select_pool_runs,
)
lazy from assessments.pools.task_pools import add_plan_candidates
lazy from campaign.documents.ids import locate_track_items
lazy from runs.scores.measures import load_rankings


@dataclass(frozen=True)
class TargetTrack:
    track: Track
    # The topics that have the same id in both tracks, and how many of them share a title too.
    common_topics: int
    equal_titles: int


def list_target_tracks(track: Track, split: str, user: User | None) -> list[TargetTrack]:
    """Return the tracks that `user` oversees, and that can take the citations of `track`."""
    tracks = (Track.objects.overseen_by(user) if user else Track.objects.all()).filter(
        campaign=track.campaign_id,
        kind__in=get_kinds_with_feature(Feature.DOCUMENT_JUDGMENTS),
        tasks__collections__in=track.get_collections(),
    )
    titles: dict[Track, set[tuple[str, str]]] = {
        other_track: set() for other_track in [track, *tracks.distinct()]
    }
    tracks_by_id = {other_track.pk: other_track for other_track in titles}
    texts = TopicText.objects.filter(
        topic__track__in=tracks_by_id, topic__split=split, topic__state="accepted"
    )
    for track_id, topic, title in texts.values_list("topic__track", "topic__identifier", "title"):
        titles[tracks_by_id[track_id]].add((topic, title))
    own_titles = titles.pop(track)
    targets = (
        TargetTrack(
            other_track,
            len(dict(own_titles).keys() & dict(other_titles).keys()),
            len(dict(own_titles & other_titles)),
        )
        for other_track, other_titles in titles.items()
    )
    return [target for target in targets if target.common_topics]


def load_cited_documents(track: Track, split: str) -> pl.DataFrame:
    """Return the distinct pairs of topic and document that the on-time runs cite, sorted."""
    runs = select_pool_runs(Strategy(), track)
    tables = [table.unique() for table in load_rankings(runs, ["topic", "document"])]
    empty_table = pl.DataFrame(schema={"topic": pl.String, "document": pl.String})
    citations = pl.concat([empty_table, *tables]).drop_nulls().unique()
    is_in_split = pl.col("topic").is_in(list(get_topic_ids(track, split)))
    return citations.filter(is_in_split).sort("topic", "document")


def export_cited_documents(track: Track, split: str) -> tuple[str, str, str]:
    """Return the content, name and content type of a file in the format of `poolhouse pool`."""
    rows = load_cited_documents(track, split).iter_rows()
    content = "".join(f"{topic}\t{document}\n" for topic, document in rows)
    return content, f"{track.slug}-{split}-cited.tsv", "text/tab-separated-values; charset=utf-8"


@transaction.atomic
def request_cited_pooling(track: Track, split: str, target_slug: str, *, actor: User | None) -> Job:
    """Enqueue the job that adds the citations of `track` to the pool of track `target_slug`."""
    targets = {entry.track.slug: entry.track for entry in list_target_tracks(track, split, actor)}
    if (target := targets.get(target_slug)) is None:
        message = _(
            "“%s” is not a track of yours that judges documents, and shares a collection and a "
            "topic id with this one."
        )
        raise ValidationError(message % target_slug)
    record_event(track.campaign, actor, "pool.requested", target, split=split, cited_in=track.slug)
    return enqueue_job(
        pool_cited_documents,
        {"source": track.pk, "split": split},
        scope=target,
        title=_("Pool the documents cited in %(source)s") % {"source": track},
        actor=actor,
        link=pool_build.build_split_url("pool", target, split),
    )


@register_job_handler("rag.pool_cited_documents", Queue.BULK)
def pool_cited_documents(context: JobContext, source: int, split: str) -> CommitCallback:
    target, actor = context.job.track, context.job.actor
    assert target is not None
    if (track := Track.objects.filter(pk=source).first()) is None:
        raise ValidationError(_("The track of generated answers has been deleted."))
    pool_build.wait_for_uploads(track, Strategy())
    citations = load_cited_documents(track, split)
    citations = citations.join(
        locate_track_items(target, citations["document"]), "document", "left"
    )

    def commit() -> dict[str, Any]:
        pool = pool_build.lock_and_configure_pool(target, split)
        topic_ids = get_topic_ids(target, split)
        candidates = citations.filter(pl.col("topic").is_in(list(topic_ids))).select(
            pl.col("topic").replace_strict(topic_ids, return_dtype=pl.Int64).cast(pl.Int64),
            "document",
            "language",
        )
        existing_items = load_pool_items(target, split)
        new_items = select_new_items(candidates, existing_items, None)
        imported_count = add_pool_items(pool, new_items, existing_items, shuffled=True)
        if plan := AdaptivePlan.objects.in_split(target, split).first():
            add_plan_candidates(plan, new_items)
            plan.save(update_fields=["candidates"])
        counts = {"added": new_items.height, "size": existing_items.height + new_items.height}
        record_event(
            target.campaign, actor, "pool.built", target, split=split, cited_in=track.slug, **counts
        )
        summary = _("Cited documents added: %(added)d. In the pool now: %(size)d.") % counts
        omissions = pool_build.describe_omissions(candidates, imported_count)
        return {"summary": " ".join([summary, *omissions]), **counts}

    return commit
