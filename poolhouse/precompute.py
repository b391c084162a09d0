"""Fills `caches["derived"]` after data changes, so that no page has to read whole pools or runs.

Each step calls the functions that pages call and discards the results. A step that is late or
fails therefore makes a page slower, and never makes it wrong.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import product

from django.core.exceptions import ValidationError
from django.db.models import Exists, Max, OuterRef
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from assessments.judgments.ids import get_judgment_ids
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import JudgmentImport, PoolItem
from assessments.pools.preview import preview_pool
from assessments.progress.counts import get_pool_statistics
from assessments.qrels.aggregation import (
    count_topic_coverage,
    count_ungraded_items,
    select_sources,
    summarize_topics,
)
from assessments.qrels.diff import diff_against_snapshot
from assessments.quality.adjudication import find_disagreements
from assessments.quality.agreement import precompute_comparisons
from campaign.common.errors import NotFoundError
from campaign.documents.catalogs import find_pinned_catalog
from campaign.models import AuditEvent, Campaign, Job, QrelsVersion, Split, Track
from campaign.models.audit import JUDGMENT_ACTION
from runs.analysis.selection import AnalysisSelection
from runs.analysis.significance import SignificanceAnalysis, get_test_names
from runs.baselines.fusion_comparison import compare_fused_run
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.queries import get_full_release_leaderboard
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import Release, Run
from runs.plots.registry import render_plot
from runs.plots.style import FIGURE_WIDTHS, THEMES
from runs.scores.jobs import get_active_runs, get_current_scoring

# After a step, its campaign's next one waits this many times its duration.
COOLDOWN_FACTOR = 9
# The first step waits this much longer while changes keep arriving. The others wait for a pause.
BUSY_DELAY_SECONDS = 60
# All campaigns are due this often, because recent judgments age and unused entries are evicted.
REFRESH_SECONDS = 3600
# Disagreements with further imported sources are computed on request.
MAX_SOURCE_COUNT = 3

type Step = Callable[[Track], None]

logger = logging.getLogger(__name__)


def precompute_judgment_tables(track: Track) -> None:
    get_judgment_ids(track)
    pooled_topics = track.topics.filter(Exists(PoolItem.objects.filter(topic=OuterRef("pk"))))
    pooled_splits = set(pooled_topics.values_list("split", flat=True))
    for split in Split.values:
        # Imported judgments need no pool, and pages compare them with the latest version.
        if not (split in pooled_splits or JudgmentImport.objects.current(track, split)):
            continue
        get_pool_statistics(track, split)
        snapshot = get_cached_snapshot(track, split)
        summarize_topics(snapshot)
        sources = select_sources(track, split)
        count_ungraded_items(snapshot, sources)
        count_topic_coverage(snapshot, sources)
        precompute_comparisons(track, split)
        for source in [None, *JudgmentImport.objects.current(track, split)[:MAX_SOURCE_COUNT]]:
            find_disagreements(snapshot, source)
        if version := QrelsVersion.objects.get_latest_frozen(track, split):
            diff_against_snapshot(version, snapshot)


def precompute_pool_previews(track: Track) -> None:
    for split in set(track.topics.accepted().values_list("split", flat=True)):
        # A track without runs has no preview.
        with suppress(ValidationError):
            preview_pool(track, split=split)


def precompute_leaderboards(track: Track) -> None:
    for leaderboard in _get_scored_leaderboards(track):
        _ = leaderboard.embargo, LeaderboardStatistics(leaderboard).lines
        # `compare_fused_run` would enqueue a job for a run that has no score yet.
        if not leaderboard.release and len(leaderboard.scores) == leaderboard.runs.count():
            for run in leaderboard.runs.filter(origin=Run.Origin.FUSED):
                compare_fused_run(run, leaderboard.split)


def precompute_significance_tests(track: Track) -> None:
    for leaderboard in _get_scored_leaderboards(track):
        for test in get_test_names(leaderboard) if len(leaderboard.all_rows) > 1 else ():
            query = MultiValueDict({"test": [test]})
            _ = SignificanceAnalysis(AnalysisSelection(leaderboard), query).run_results


def precompute_main_plots(track: Track) -> None:
    """Render the plot on each leaderboard's page, in every theme and layout."""
    if (plot_name := track.type.main_plot) is None:
        return
    for leaderboard in _get_scored_leaderboards(track):
        for layout, theme in product(FIGURE_WIDTHS, THEMES):
            # The plot may not apply to this task's runs.
            with suppress(NotFoundError):
                selection = AnalysisSelection(leaderboard)
                render_plot(plot_name, selection, theme, "svg", layout)


def _get_scored_leaderboards(track: Track) -> list[Leaderboard]:
    """Return the live and the released leaderboards that have scores. Writes no row."""
    releases = Release.objects.active().filter(task__track=track).order_by("pk")
    latest_releases = {(release.task_id, release.split): release for release in releases}
    leaderboards = list(map(get_full_release_leaderboard, latest_releases.values()))
    for split in Split:
        if version := QrelsVersion.objects.get_latest_frozen(track, split):
            for task in track.tasks.all():
                # Building the settings would pin a catalog, perhaps of a still empty collection.
                collection_ids = list(task.collections.values_list("pk", flat=True))
                if find_pinned_catalog(version, collection_ids) is None:
                    continue
                scoring = get_current_scoring(task, version)
                leaderboards.append(Leaderboard(task, split, scoring, get_active_runs(task)))
    return [leaderboard for leaderboard in leaderboards if leaderboard.all_rows]


# In order of priority. Only the first depends on judgments.
STEPS: list[Step] = [
    precompute_judgment_tables,
    precompute_leaderboards,
    precompute_pool_previews,
    precompute_significance_tests,
    precompute_main_plots,
]


class Precomputer:
    """Runs the STEPS of campaigns that have new audit events or finished jobs, at first of all."""

    def __init__(self) -> None:
        self.last_event_id = AuditEvent.objects.aggregate(last=Max("pk", default=0))["last"]
        self.polled_at = timezone.now()
        self.next_refresh_time = -math.inf
        self.due_steps: set[tuple[Step, int]] = set()
        self.cooldown_end_times: dict[tuple[Step, int], float] = defaultdict(lambda: -math.inf)

    def run_due_steps(self) -> None:
        judging_ids, changing_ids = self._mark_due_steps()
        for step, campaign_id in sorted(
            self.due_steps, key=lambda entry: (STEPS.index(entry[0]), -entry[1])
        ):
            start = time.monotonic()
            earliest_start = self.cooldown_end_times[step, campaign_id]
            # During a burst of changes, each result would be outdated before it is read.
            if step is STEPS[0] and campaign_id in judging_ids | changing_ids:
                earliest_start += BUSY_DELAY_SECONDS
            elif campaign_id in changing_ids:
                continue
            if start < earliest_start:
                continue
            self.due_steps.remove((step, campaign_id))
            for track in Track.objects.filter(campaign=campaign_id):
                try:
                    step(track)
                except Exception:
                    logger.warning("%s failed for %s", step.__name__, track, exc_info=True)
            end = time.monotonic()
            self.cooldown_end_times[step, campaign_id] = end + COOLDOWN_FACTOR * (end - start)

    def _mark_due_steps(self) -> tuple[set[int], set[int]]:
        """Add to `due_steps`. Return the campaigns with new judgments, and with other changes."""
        now = timezone.now()
        jobs = Job.objects.filter(finished_at__gte=self.polled_at).exclude(campaign=None)
        changed_ids = set(jobs.values_list("campaign", flat=True))
        judging_ids = set()
        events = AuditEvent.objects.filter(pk__gt=self.last_event_id).order_by("pk")
        for event_id, campaign_id, action in events.values_list("pk", "campaign", "action"):
            self.last_event_id = event_id
            if campaign_id and action == JUDGMENT_ACTION:
                judging_ids.add(campaign_id)
            elif campaign_id:
                changed_ids.add(campaign_id)
        self.polled_at, due_ids = now, changed_ids
        if time.monotonic() >= self.next_refresh_time:
            self.next_refresh_time = time.monotonic() + REFRESH_SECONDS
            due_ids = set(Campaign.objects.values_list("pk", flat=True))
        self.due_steps |= {(step, campaign_id) for step in STEPS for campaign_id in due_ids}
        self.due_steps |= {(STEPS[0], campaign_id) for campaign_id in judging_ids}
        return judging_ids, changed_ids
