"""The stratified sample of a pool: which documents could be drawn, and which were."""

import polars as pl

from assessments.models import Pool
from assessments.pools.strategies import Strategy
from campaign.documents.id_mappings import get_id_mapping
from campaign.models import Track
from campaign.storage.files import load_table, save_table
from cranfield.pooling import MAX_POOL_DEPTH
from cranfield.sampling import ITEM_COLUMNS, UNSAMPLED_GRADE, parse_strata, sample_pool

SAMPLE_SCHEMA = pl.Schema(
    {"topic": pl.Int64, "document": pl.String, "stratum": pl.Int64, "is_sampled": pl.Boolean}
)


def load_sample(track: Track, split: str) -> pl.DataFrame:
    """Return the sample of the split's topics, in SAMPLE_SCHEMA. `topic` is a primary key."""
    sample = pl.DataFrame(schema=SAMPLE_SCHEMA)
    pools = Pool.objects.filter(track=track).exclude(sample="")
    # A topic that was moved to this split brings its items, but its rows stay in the other file.
    for pool in sorted(pools, key=lambda pool: pool.split != split):
        sample = pl.concat([sample, load_table(pool.sample).join(sample, "topic", "anti")])
    if sample.is_empty():
        return sample
    topic_ids = track.topics.filter(split=split).values_list("pk", flat=True)
    return sample.filter(pl.col("topic").is_in(list(topic_ids)))


def map_sample(track: Track, sample: pl.DataFrame) -> pl.DataFrame:
    """Return `sample` with a row per class. A class is sampled if any of its members is."""
    grade = pl.when("is_sampled").then(0).otherwise(UNSAMPLED_GRADE)
    return get_id_mapping(track).map_judgments(sample.with_columns(grade=grade)).drop("grade")


def draw_sample(
    track: Track,
    split: str,
    strategy: Strategy,
    candidates: pl.DataFrame,
    existing_items: pl.DataFrame,
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Return the `candidates` to pool, and the sample after the build, or None if it is unchanged.

    A build to a depth on top of a sample takes all of its candidates, so they leave their strata.
    """
    previous = load_sample(track, split)
    if not strategy.strata and (previous.is_empty() or strategy.budget):
        return candidates, None
    # Items that no sample drew were pooled with certainty, and form a stratum of their own.
    certain_items = existing_items.join(previous, ITEM_COLUMNS, "anti").select(
        *ITEM_COLUMNS, stratum=0, is_sampled=True
    )
    previous = pl.concat([previous, certain_items.cast(SAMPLE_SCHEMA)])
    # The draw uses identifiers, so that it equals that of `poolhouse pool` on the same runs.
    topic_ids = dict(track.topics.filter(split=split).values_list("identifier", "pk"))
    identifiers = {pk: identifier for identifier, pk in topic_ids.items()}
    identifier = pl.col("topic").replace_strict(identifiers, return_dtype=pl.String).cast(pl.String)
    members = candidates.drop_nulls("language")
    classes = members.with_columns(get_id_mapping(track).map_judged_ids(members["document"]))
    sample = sample_pool(
        classes.select(identifier, "document", "best_rank"),
        parse_strata(strategy.strata) if strategy.strata else [(MAX_POOL_DEPTH, 1.0)],
        strategy.seed,
        map_sample(track, previous).with_columns(identifier),
    )
    sample = sample.with_columns(pl.col("topic").replace_strict(topic_ids, return_dtype=pl.Int64))
    sample = sample.select(SAMPLE_SCHEMA.names()).cast(SAMPLE_SCHEMA)
    if track.id_mapping_file:
        sample = _expand_classes(track, sample, previous, members)
    unsampled = sample.filter(~pl.col("is_sampled"))
    return candidates.join(unsampled, ITEM_COLUMNS, "anti", maintain_order="left"), sample


def _expand_classes(
    track: Track, class_sample: pl.DataFrame, previous: pl.DataFrame, candidates: pl.DataFrame
) -> pl.DataFrame:
    """Return the documents of `previous` and `candidates`, each in the stratum of its class.

    Members keep their own rows, so that they stay in the sample if the mapping changes again.
    """
    rows = previous.select(*ITEM_COLUMNS, was_sampled="is_sampled").join(
        candidates.select(*ITEM_COLUMNS, is_candidate=True),
        ITEM_COLUMNS,
        "full",
        coalesce=True,
        maintain_order="left_right",
    )
    rows = rows.with_columns(
        get_id_mapping(track).map_judged_ids(rows["document"]), member="document"
    ).join(class_sample, ITEM_COLUMNS, maintain_order="left")
    is_sampled = pl.col("was_sampled") | (pl.col("is_candidate") & pl.col("is_sampled"))
    return rows.select(
        "topic", document="member", stratum="stratum", is_sampled=is_sampled.fill_null(False)
    )


def save_sample(pool: Pool, sample: pl.DataFrame) -> None:
    # The earlier file becomes an orphan. A freezing job may still be reading it.
    pool.sample = save_table("pools", sample)
    pool.save(update_fields=["sample"])
