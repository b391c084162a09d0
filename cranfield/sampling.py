"""Stratified random sampling of a pool, for xinfAP and infNDCG."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import pairwise

import polars as pl

from cranfield.pooling import MAX_POOL_DEPTH

# Each stratum's last rank, and the share of its documents that is sampled.
type Strata = Sequence[tuple[int, float]]

ITEM_COLUMNS = ["topic", "document"]
UNSAMPLED_GRADE = -1
MAX_STRATUM_COUNT = 20
MAX_SEED = 2**31 - 1
STRATA_REMEDY = "Write each stratum's last rank and sampling rate, as in 10:1,100:0.2."


def parse_strata(strata: str | Iterable[Sequence[float]]) -> list[tuple[int, float]]:
    """Return the strata of text such as `10:1,100:0.2`, or of pairs. Raises ValueError."""
    pairs = [part.split(":") for part in strata.split(",")] if isinstance(strata, str) else strata
    try:
        parsed = [(int(str(depth)), float(rate)) for depth, rate in pairs]
    except TypeError, ValueError:
        raise ValueError(f"strata are not valid, got {strata!r}. {STRATA_REMEDY}") from None
    if not 1 <= len(parsed) <= MAX_STRATUM_COUNT:
        raise ValueError(f"strata must number from 1 to {MAX_STRATUM_COUNT}, got {len(parsed)}.")
    depths = [0, *(depth for depth, _ in parsed), MAX_POOL_DEPTH + 1]
    if any(depth >= next_depth for depth, next_depth in pairwise(depths)):
        raise ValueError(
            f"The last ranks of strata must increase from 1 to at most {MAX_POOL_DEPTH:,}, "
            f"got {format_strata(parsed)}."
        )
    if not all(0 < rate <= 1 for _, rate in parsed):
        raise ValueError(
            f"The rates of strata must be above 0 and at most 1, got {format_strata(parsed)}."
        )
    return parsed


def validate_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise ValueError(f"seed must be from 0 to {MAX_SEED}, got {seed}.")


def format_strata(strata: Strata) -> str:
    return ",".join(f"{depth}:{rate:.15g}" for depth, rate in strata)


def sample_pool(
    candidates: pl.DataFrame, strata: Strata, seed: int = 0, previous: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Return `candidates` (topic, document, best_rank) with the columns stratum and is_sampled.

    In each topic and stratum, the rate's share of the documents is sampled, rounded up. The draw
    depends only on `seed` and the ids, so a higher rate keeps the sample of a lower one.

    `previous` is an earlier result. Its documents and its sample are kept, and each of its strata
    is divided by the new ones, so that every stratum is still sampled uniformly.
    """
    validate_seed(seed)
    depths, rates = zip(*strata, strict=True)
    items = candidates.filter(pl.col("best_rank") <= depths[-1])
    indexes = pl.Series(depths).search_sorted(items["best_rank"].cast(pl.Int64), side="left")
    items = items.with_columns(
        stratum=indexes.cast(pl.Int64) + 1, rate=pl.Series(rates, dtype=pl.Float64).gather(indexes)
    )
    if previous is None or previous.is_empty():
        items = items.with_columns(is_sampled=False)
    else:
        earlier = previous.select(*ITEM_COLUMNS, "is_sampled", previous_stratum="stratum")
        items = items.join(
            earlier, ITEM_COLUMNS, "full", coalesce=True, maintain_order="left_right"
        )
        strata_pair = pl.struct(pl.col("previous_stratum", "stratum").fill_null(MAX_POOL_DEPTH))
        items = items.with_columns(
            pl.col("is_sampled").fill_null(False),
            pl.col("rate").fill_null(0),
            stratum=strata_pair.rank("dense").cast(pl.Int64),
        ).drop("previous_stratum")
    # Documents that are already sampled come first, so they count towards the sample's size.
    order = pl.struct(~pl.col("is_sampled"), "key").rank("ordinal").over("topic", "stratum")
    sample_size = (pl.col("rate") * pl.len().over("topic", "stratum") - 1e-9).ceil()
    return (
        items.with_columns(key=_draw_keys(items, seed))
        .with_columns(is_sampled=pl.col("is_sampled") | (order <= sample_size))
        .drop("rate", "key")
    )


def _draw_keys(items: pl.DataFrame, seed: int) -> pl.Series:
    """Return a random key for each item. Polars' own hashes change between its versions."""
    names = items.select(pl.format("{} {} {}", pl.lit(seed), *ITEM_COLUMNS)).to_series()
    keys = [hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names.to_list()]
    return pl.Series(keys, dtype=pl.Binary)


def build_stratified_qrels(sample: pl.DataFrame, judgments: pl.DataFrame) -> pl.DataFrame:
    """Return `judgments` with a column stratum, then the other documents of `sample` as unjudged.

    Judged documents that were not sampled form a last stratum, where each stands only for itself.
    A topic without judgments is omitted.
    """
    sample = sample.select(*ITEM_COLUMNS, "stratum", "is_sampled").join(judgments, "topic", "semi")
    last_stratum = sample.select(pl.col("stratum").max().fill_null(0) + 1).item()
    rows = judgments.drop("stratum", strict=False).join(
        sample, ITEM_COLUMNS, "full", coalesce=True, maintain_order="left_right"
    )
    grade = pl.col("grade").fill_null(UNSAMPLED_GRADE)
    stratum = pl.when(pl.col("is_sampled") | (grade < 0)).then("stratum")
    return rows.with_columns(grade, stratum=stratum.fill_null(last_stratum)).drop("is_sampled")


def describe_sample_deviations(sample: pl.DataFrame, judgments: pl.DataFrame) -> list[str]:
    """Return a sentence for each way in which `judgments` are not exactly those of `sample`."""
    judged = judgments.filter(pl.col("grade") >= 0).select(ITEM_COLUMNS)
    counts = {
        "Sampled documents without a grade, which count as not sampled": (
            sample.filter("is_sampled").join(judged, ITEM_COLUMNS, "anti").height
        ),
        "Judged documents that were not sampled, which can bias the estimates": (
            sample.filter(~pl.col("is_sampled")).join(judged, ITEM_COLUMNS, "semi").height
        ),
    }
    return [f"{description}: {count:,}." for description, count in counts.items() if count]
