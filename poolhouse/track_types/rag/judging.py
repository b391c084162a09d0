"""Pooling and judging generated answers, and freezing their judgments."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from django.conf import settings
from django.urls import reverse

from assessments.models import Pool, PoolItem
from assessments.track_types import ItemContent, JudgingScheme, VersionData, WorkLink
from campaign.models import Campaign, QrelsVersion, Topic, Track, User
from cranfield.formats.files import Source
from cranfield.formats.qrels import Qrels
from cranfield.rag.items import IS_ASSIGNMENT, SUPPORT_NAME
from poolhouse.track_types.rag.judging_text import WRITE_NUGGETS
from poolhouse.track_types.rag.scorer import load_pinned_nuggets
from runs.models import Run
lazy from assessments.pools.strategies import get_active_track_runs
lazy from cranfield.rag import judgment_files
lazy from poolhouse.track_types.rag import item_contents, nugget_briefs, pool_items
lazy from poolhouse.track_types.rag.frozen_nuggets import pin_nuggets
lazy from poolhouse.track_types.rag.nugget_store import load_nugget_table
lazy from runs.scores.measures import load_rankings


class RagJudgingScheme(JudgingScheme):
    pooled_columns = ["topic", "answer_key", "sentence_key", "document", "rank"]
    item_list_script = "js/track-types/rag/item-list.js"
    pools_by_rank = False
    judges_statements = True
    is_collection_item = ~IS_ASSIGNMENT

    def extract_pool_items(self, run: pl.DataFrame) -> pl.DataFrame:
        """Return the run's citations. Its other items depend on the nuggets."""
        citations = run.drop_nulls("document").select("topic", document=SUPPORT_NAME, rank="rank")
        return citations.unique(["topic", "document"])

    def list_pool_candidates(self, track: Track, split: str, runs: list[Run]) -> pl.DataFrame:
        return pool_items.list_candidates(track, split, runs)

    def get_pool_inputs(self, track: Track, split: str) -> Any:
        task_settings = list(track.tasks.order_by("pk").values_list("type_settings", flat=True))
        return [pool_items.get_nugget_keys(track, split), task_settings]

    def prepare_pool_build(
        self, track: Track, split: str, run_ids: list[int]
    ) -> Callable[[Pool], None]:
        return pool_items.prepare_build(track, split, run_ids)

    def get_item_contents(self, topic: Topic, items: Sequence[PoolItem]) -> dict[str, ItemContent]:
        return item_contents.get_item_contents(topic, items)

    def list_work_links(self, user: User, campaign: Campaign) -> list[WorkLink]:
        return [
            WorkLink(track, str(WRITE_NUGGETS), reverse("my-nuggets", args=track.url_args))
            for track in nugget_briefs.list_writer_tracks(user, campaign)
        ]

    def get_judging_context(self, user: User, topic: Topic, language: str) -> dict[str, Any]:
        editable_topics = nugget_briefs.get_editable_topics(user, topic.track)
        return {"can_edit_nuggets": editable_topics.contains(topic)}

    def compute_hints(
        self, user: User, topic: Topic, language: str, answers: Sequence[str]
    ) -> list[str]:
        return item_contents.list_item_titles(topic, answers)

    def read_judgments(self, track: Track, source: Source) -> Qrels:
        runs, answer_keys = list(get_active_track_runs(track)), defaultdict(set)
        for run, table in zip(runs, load_rankings(runs, ["topic", "answer_key"]), strict=True):
            for topic, key in table.unique().iter_rows():
                for name in {run.name, run.tag} - {""}:
                    answer_keys[name, topic].add(key)
        contents = judgment_files.TrackContents(load_nugget_table(track), answer_keys)
        return judgment_files.read_judgments(source, contents, settings.LIMITS)

    def write_qrels(self, judgments: pl.DataFrame, track: Track) -> bytes:
        return judgment_files.write_judgments(judgments, load_nugget_table(track))

    def write_version_qrels(self, judgments: pl.DataFrame, version: QrelsVersion) -> bytes:
        return judgment_files.write_judgments(judgments, load_pinned_nuggets(version))

    def compute_version_data(self, track: Track, split: str, qrels: pl.DataFrame) -> VersionData:
        return pin_nuggets(track, split, qrels)

    def has_outdated_version_data(self, version: QrelsVersion) -> bool:
        current_nuggets = load_nugget_table(version.track, version.split)
        return set(current_nuggets.rows()) != set(load_pinned_nuggets(version).rows())
