"""Pooling strategies: the selection of runs and of their documents."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assessments.models import PoolItem
from assessments.track_types import get_judging_scheme
from campaign.documents.id_mappings import get_id_mapping
from campaign.documents.ids import locate_track_items
from campaign.models import Track
from campaign.track_types import Feature
from cranfield import languages, pooling, sampling
from cranfield.pooling import DEFAULT_POOLING_METHOD, MAX_POOL_DEPTH, POOLING_METHODS
from runs.models import Run
from runs.scores.measures import load_rankings


def get_pooling_method_choices() -> list[tuple[str, str]]:
    return [(name, _(method.label)) for name, method in POOLING_METHODS.items()]


class JudgingOrder(models.TextChoices):
    SHUFFLED = "shuffled", gettext_lazy("Shuffled")
    LIKELY_FIRST = "likely_first", gettext_lazy("Likely relevant first")


@dataclass(frozen=True)
class Strategy:
    depth: int | None = None
    depth_by_language: dict[str, int] = field(default_factory=dict)
    # The maximum item count per topic, including items from earlier builds.
    budget: int | None = None
    # A key of POOLING_METHODS.
    weighting: str = DEFAULT_POOLING_METHOD
    order: str = JudgingOrder.SHUFFLED
    # The ids of the selected runs. None means all runs that are active at build time.
    runs: list[int] | None = None
    runs_per_team: int | None = None
    include_late: bool = False
    # Whether the items become candidates of adaptive judging, instead of being issued at once.
    adaptive: bool = False
    # The last rank and sampling rate of each stratum, as in "10:1,100:0.2". Empty for no sampling.
    strata: str = ""
    seed: int = 0

    @property
    def complete_depth(self) -> int:
        """The depth down to which every document is pooled, apart from depths by language."""
        if not self.strata:
            return self.depth or 0
        full_strata = takewhile(lambda stratum: stratum[1] == 1, sampling.parse_strata(self.strata))
        return max((depth for depth, _rate in full_strata), default=0)

    @property
    def max_depth(self) -> int | None:
        return max([self.depth, *self.depth_by_language.values()]) if self.depth else None

    def __str__(self) -> str:
        parts = [_("adaptive")] if self.adaptive else []
        parts += [_("depth %d") % self.depth] if self.depth else []
        parts += [
            f"{languages.get_language_name(code)} {language_depth}"
            for code, language_depth in self.depth_by_language.items()
        ]
        if self.strata:
            parts.append(
                _("strata %(strata)s, seed %(seed)d") % {"strata": self.strata, "seed": self.seed}
            )
        if self.budget:
            weighting = _(POOLING_METHODS[self.weighting].label)
            parts.append(
                _("budget %(budget)d (%(weighting)s)")
                % {"budget": self.budget, "weighting": weighting}
            )
        if self.runs is not None:
            parts.append(_("chosen runs"))
        if self.runs_per_team:
            parts.append(_("each team's top %d") % self.runs_per_team)
        if self.include_late:
            parts.append(_("with late runs"))
        return capfirst(", ".join([*parts, JudgingOrder(self.order).label.lower()]))


def build_strategy(track: Track, **options: Any) -> Strategy:
    """Return a validated `Strategy`, or raise ValidationError.

    `depth` defaults to `track.pool_depth`, unless `budget` is the only limit in `options`.
    """
    strategy = Strategy(**options)
    if strategy.strata:
        strategy = _apply_strata(track, strategy)
    numbers = [strategy.depth, strategy.budget, strategy.runs_per_team]
    numbers += strategy.depth_by_language.values()
    for number in numbers:
        if number is not None and not 1 <= number <= MAX_POOL_DEPTH:
            message = _(
                "Depths, the budget and the runs per team must be at least 1 and at most "
                "%(maximum)d, got %(value)s."
            )
            raise ValidationError(message % {"maximum": MAX_POOL_DEPTH, "value": number})
    if strategy.weighting not in POOLING_METHODS or strategy.order not in JudgingOrder.values:
        message = _(
            "Choose one of the listed weightings and orders, got weighting “%(weighting)s” "
            "and order “%(order)s”."
        )
        raise ValidationError(message % {"weighting": strategy.weighting, "order": strategy.order})
    if strategy.runs is not None and strategy.runs_per_team:
        raise ValidationError(_("Choose runs, or a number of runs per team, but not both."))
    if strategy.depth_by_language:
        track_languages = track.document_languages
        if unknown_languages := sorted(strategy.depth_by_language.keys() - set(track_languages)):
            raise ValidationError(
                _("The track has no documents in %(unknown)s. Its languages are %(languages)s.")
                % {"unknown": ", ".join(unknown_languages), "languages": ", ".join(track_languages)}
            )
    if not get_judging_scheme(track).pools_by_rank:
        if strategy.budget or strategy.depth_by_language:
            raise ValidationError(
                _("This kind of track pools whole runs. Omit the budget and the depths.")
            )
        return replace(strategy, depth=None, order=JudgingOrder.SHUFFLED)
    if strategy.depth is None and (strategy.depth_by_language or not strategy.budget):
        return replace(strategy, depth=track.pool_depth)
    return strategy


def _apply_strata(track: Track, strategy: Strategy) -> Strategy:
    """Return `strategy` with normalized strata, and the depth of the last one."""
    if Feature.RANKED_RUNS not in track.type.features:
        raise ValidationError(_("A stratified sample needs a track whose runs rank documents."))
    try:
        strata = sampling.parse_strata(strategy.strata)
        sampling.validate_seed(strategy.seed)
    except ValueError as error:
        raise ValidationError(str(error)) from error
    depth = strata[-1][0]
    if strategy.budget or strategy.depth_by_language or strategy.depth not in (None, depth):
        raise ValidationError(_("The strata set the depth. Omit the budget and the depths."))
    return replace(strategy, strata=sampling.format_strata(strata), depth=depth)


def get_active_track_runs(track: Track) -> models.QuerySet[Run]:
    return Run.objects.filter(task__track=track).active()


def select_pool_runs(strategy: Strategy, track: Track) -> list[Run]:
    if track.type.item_import_tab:
        raise ValidationError(_("This track's items are imported, so no pool is built from runs."))
    active_runs = (
        get_active_track_runs(track).only("task", "team", "ranking").order_by("priority", "pk")
    )
    if strategy.runs is not None:
        selected_runs = list(active_runs.filter(pk__in=strategy.runs))
        if len(selected_runs) < len(set(strategy.runs)):
            raise ValidationError(
                _("A chosen run is withdrawn, replaced or not of this track. Choose again.")
            )
        return selected_runs
    # A fused run would pool its input runs again, and hide their unique contributions.
    active_runs = active_runs.exclude(origin=Run.Origin.FUSED)
    selected_runs = []
    run_counts: Counter[tuple[int, int]] = Counter()
    for run in active_runs if strategy.include_late else active_runs.filter(is_late=False):
        run_counts[run.task_id, run.team_id] += 1
        if run_counts[run.task_id, run.team_id] <= (strategy.runs_per_team or MAX_POOL_DEPTH):
            selected_runs.append(run)
    return selected_runs


def get_topic_ids(track: Track, split: str) -> dict[str, int]:
    return dict(track.topics.accepted().filter(split=split).values_list("identifier", "pk"))


def compute_pool_candidates(
    track: Track, split: str, strategy: Strategy, runs: list[Run]
) -> tuple[pl.DataFrame, list[int]]:
    """Return the candidate items of `runs`, and the ids of the runs that cover a split topic.

    The columns are topic (primary key), document, language and best_rank. Within a topic, the most
    likely relevant item is first. `language` is null if the document is in none of the track's
    collections.
    """
    topic_ids = get_topic_ids(track, split)
    scheme = get_judging_scheme(track)
    topic = pl.col("topic").replace_strict(topic_ids, return_dtype=pl.Int64).cast(pl.Int64)
    if not scheme.pools_by_rank:
        items = scheme.list_pool_candidates(track, split, runs)
        run_ids = sorted(items["run"].drop_nulls().unique())
        items = items.drop("run").drop_nulls("document")
        items = items.unique(["topic", "document"], keep="first", maintain_order=True)
        return items.with_columns(topic, best_rank=1), run_ids
    is_in_split = pl.col("topic").is_in(list(topic_ids))
    is_candidate = is_in_split & (pl.col("rank") <= (strategy.max_depth or MAX_POOL_DEPTH))
    contributing_run_ids = set()

    def iter_candidate_items() -> Iterator[pl.DataFrame]:
        rankings = load_rankings(runs, scheme.pooled_columns, get_id_mapping(track))
        for run, ranking in zip(runs, rankings, strict=True):
            items = scheme.extract_pool_items(ranking).filter(is_candidate)
            # A run may cover the split's topics and still have no item to judge.
            if items.height or ranking.select(is_in_split.any()).item():
                contributing_run_ids.add(run.pk)
            if items.height:
                yield items

    document_languages = None
    if strategy.depth_by_language:
        documents = pooling.pool_rankings(iter_candidate_items(), depth=strategy.max_depth)[
            "document"
        ]
        document_languages = locate_track_items(track, documents).select(
            "document", pl.col("language").fill_null("?")
        )
    candidates = pooling.pool_rankings(
        iter_candidate_items(),
        depth=strategy.depth,
        depth_by_language=strategy.depth_by_language,
        budget=strategy.budget,
        order=strategy.weighting,
        languages=document_languages,
    )
    candidates = candidates.join(
        locate_track_items(track, candidates["document"]), "document", "left", maintain_order="left"
    )
    candidates = candidates.select(topic, "document", "language", "best_rank")
    if track.id_mapping_file:
        candidates = substitute_pooled_members(
            track, PoolItem.objects.in_split(track, split), candidates
        )
    return candidates, sorted(contributing_run_ids)


def substitute_pooled_members(
    track: Track, pool_items: models.QuerySet[PoolItem], candidates: pl.DataFrame
) -> pl.DataFrame:
    """Replace each class by its member that is in `pool_items`, so that it is judged once."""
    rows = pool_items.values_list("topic", "document")
    items = pl.DataFrame(list(rows), {"topic": pl.Int64, "member": pl.String}, orient="row")
    items = items.with_columns(document=get_id_mapping(track).map_judged_ids(items["member"]))
    members = items.group_by("topic", "document").agg(pl.min("member"))
    candidates = candidates.join(members, ["topic", "document"], "left", maintain_order="left")
    return candidates.with_columns(document=pl.coalesce("member", "document")).drop("member")


def select_new_items(
    candidates: pl.DataFrame, existing_items: pl.DataFrame, budget: int | None
) -> pl.DataFrame:
    """Return the `candidates` that are not in `existing_items` and fit within `budget`.

    The column `position` is each candidate's index within its topic.
    """
    position = pl.int_range(pl.len()).over("topic")
    new_items = (
        candidates.drop_nulls("language")
        .with_columns(position=position)
        .join(existing_items, ["topic", "document"], "anti", maintain_order="left")
    )
    if budget is None:
        return new_items
    existing_count = existing_items.group_by("topic").len("existing_count")
    new_items = new_items.join(existing_count, "topic", "left", maintain_order="left")
    return new_items.filter(position + pl.col("existing_count").fill_null(0) < budget).drop(
        "existing_count"
    )
