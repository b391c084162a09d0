"""The pool of generated answers: each nugget in each answer, and each judged citation.

An item's order and sample bucket come from its answer's key. An answer's items are therefore
consecutive, are judged twice together, and reveal nothing about runs or builds.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import polars as pl
from django.db.models import Count

from assessments.models import Pool, PoolItem
from assessments.pools.items import POOL_ITEM_SCHEMA, add_pool_items
from assessments.pools.strategies import get_topic_ids
from campaign.documents.ids import locate_track_documents
from campaign.models import Track
from cranfield.qa.answers import encode_item_names
from cranfield.rag.items import ANSWER_PREFIX, ASSIGNMENT_NAME, IS_ASSIGNMENT, SUPPORT_NAME
from cranfield.rag.runs import select_judged_citations, select_sentences
from poolhouse.track_types.rag.models import PooledTexts, StoredNugget
from poolhouse.track_types.rag.pooled_texts import load_pooled_answers, write_new_texts
from poolhouse.track_types.rag.task_settings import get_task_settings
from runs.models import Run
from runs.scores.measures import load_rankings

# An answer has twice this many order values: first for its nuggets, then for its sentences.
OFFSET_COUNT = 1024
NUGGET_POSITION_SCHEMA = {"topic": pl.Int64, "nugget_key": pl.String, "position": pl.Int64}
SAMPLE_BUCKET = pl.col("answer_key").str.slice(5, 6).str.to_integer(base=16) % 100
CANDIDATE_COLUMNS = ["topic", "document", "language", "order", "sample_bucket"]


def _compute_order(index_column: str, first_offset: int) -> pl.Expr:
    """Return `PoolItem.order`, which is below 2**31."""
    answer_order = pl.col("answer_key").str.head(5).str.to_integer(base=16)
    offset = pl.col(index_column).cast(pl.Int64).clip(upper_bound=OFFSET_COUNT - 1)
    return answer_order * 2 * OFFSET_COUNT + first_offset + offset


def _build_nugget_items(answers: pl.DataFrame) -> pl.DataFrame:
    """Return CANDIDATE_COLUMNS for each accepted nugget in each of the distinct `answers`."""
    nuggets = StoredNugget.objects.accepted().filter(topic__in=answers["topic"].unique().to_list())
    rows = list(nuggets.values_list("topic", "key", "position"))
    return (
        answers.join(pl.DataFrame(rows, NUGGET_POSITION_SCHEMA, orient="row"), "topic")
        .with_columns(
            document=ASSIGNMENT_NAME,
            order=_compute_order("position", 0),
            sample_bucket=SAMPLE_BUCKET,
        )
        .select(CANDIDATE_COLUMNS)
    )


def _iterate_runs(
    track: Track, split: str, run_ids: list[int], columns: list[str]
) -> Iterator[tuple[int, pl.DataFrame, pl.DataFrame]]:
    """Yield each run's id, its sentences in `split`, and its judged citations.

    `topic` holds primary keys. A sentence has its answer's `language`, which must be one of the
    task's document languages, because those decide which unfinished topics a task leaves out.
    """
    topic_ids = get_topic_ids(track, split)
    tasks = {task.pk: task for task in track.tasks.prefetch_related("collections")}
    runs = list(Run.objects.filter(pk__in=run_ids).order_by("pk"))
    for run, table in zip(runs, load_rankings(runs, columns), strict=True):
        task = tasks[run.task_id]
        languages = task.document_languages or [run.topic_language]
        language = run.topic_language if run.topic_language in languages else languages[0]
        topic = pl.col("topic").replace_strict(topic_ids, default=None, return_dtype=pl.Int64)
        table = table.with_columns(topic.cast(pl.Int64)).drop_nulls("topic")
        yield (
            run.pk,
            select_sentences(table).with_columns(language=pl.lit(language)),
            select_judged_citations(table, get_task_settings(task).judged_citations),
        )


def list_candidates(track: Track, split: str, runs: list[Run]) -> pl.DataFrame:
    """Return `JudgingScheme.list_pool_candidates`."""
    columns = ["topic", "answer_key", "sentence_index", "sentence_key"]
    columns += ["citation_index", "document"]
    answer_tables, citation_tables, pooled_run_ids = [], [], []
    run_ids = [run.pk for run in runs]
    for run_id, sentences, citations in _iterate_runs(track, split, run_ids, columns):
        pooled_run_ids += [run_id] if sentences.height else []
        answer_tables.append(sentences.select("topic", "answer_key", "language").unique())
        citation_tables.append(citations)
    run_markers = pl.DataFrame({"run": pooled_run_ids}, {"run": pl.Int64})
    if not pooled_run_ids:
        return run_markers.with_columns(
            pl.lit(None, pl.String).alias(name) for name in CANDIDATE_COLUMNS[:3]
        )
    topic_ids = get_topic_ids(track, split)
    answers = pl.concat(answer_tables)
    # An answer that is pooled already keeps its language.
    pooled_answers = load_pooled_answers(topic_ids.values())
    pooled_answers = pooled_answers.join(answers, ["topic", "answer_key"], "semi")
    answers = pl.concat([pooled_answers, answers]).unique(["topic", "answer_key"], keep="first")
    citations = pl.concat(citation_tables)
    support_items = (
        citations.join(locate_track_documents(track, citations["document"]), "document")
        .with_columns(
            document=SUPPORT_NAME,
            order=_compute_order("sentence_index", OFFSET_COUNT),
            sample_bucket=SAMPLE_BUCKET,
        )
        .select(CANDIDATE_COLUMNS)
    )
    identifiers = {pk: identifier for identifier, pk in topic_ids.items()}
    items = pl.concat([_build_nugget_items(answers), support_items]).sort("topic", "order")
    items = items.with_columns(pl.col("topic").replace_strict(identifiers, return_dtype=pl.String))
    return pl.concat([items.cast({"topic": pl.String}), run_markers], how="diagonal")


def prepare_build(track: Track, split: str, run_ids: list[int]) -> Callable[[Pool], None]:
    """Write the runs' texts to files. Return the function that adds them to the locked pool."""
    columns = ["topic", "answer_key", "sentence_key", "text", "citation_index"]
    tables = []
    for _run_id, sentences, citations in _iterate_runs(track, split, run_ids, columns):
        answers = sentences.group_by("topic", key="answer_key").agg(
            pl.col("text").str.join("\n"), pl.col("language").first()
        )
        no_language = pl.lit(None, pl.String).alias("language")
        key = pl.col("sentence_key").alias("key")
        tables += [answers, citations.select("topic", key, "text", no_language)]
    new_rows = write_new_texts(pl.concat(tables))

    def finish_build(pool: Pool) -> None:
        topic_ids = set(get_topic_ids(track, split).values())
        PooledTexts.objects.bulk_create(row for row in new_rows if row.topic_id in topic_ids)
        # Nuggets may have changed since the candidates were listed.
        sync_nugget_items(pool, _find_unsynced_topics(track, split, topic_ids))

    return finish_build


def _find_unsynced_topics(track: Track, split: str, topic_ids: set[int]) -> set[int]:
    """Return the topics that `sync_nugget_items` would change, without loading their items."""
    answer_counts = Counter(load_pooled_answers(topic_ids)["topic"])
    expected_counts = {
        (topic_id, key, answer_counts[topic_id])
        for topic_id, key in get_nugget_keys(track, split)
        if answer_counts[topic_id]
    }
    items = PoolItem.objects.filter(topic__in=topic_ids, document__startswith=ANSWER_PREFIX)
    counts = set(items.values_list("topic", "answer").annotate(Count("pk")))
    return {topic_id for topic_id, _key, _count in counts ^ expected_counts}


def get_nugget_keys(track: Track, split: str) -> list[tuple[int, str]]:
    nuggets = StoredNugget.objects.accepted().filter(topic__track=track, topic__split=split)
    return list(nuggets.values_list("topic", "key"))


def sync_nugget_items(pool: Pool, topic_ids: Iterable[int]) -> None:
    """Give each pooled answer of the topics one item per accepted nugget. `pool` must be locked.

    The items of any other nugget are deleted, with their judgments.
    """
    answers = load_pooled_answers(topic_ids)
    rows = PoolItem.objects.filter(topic__in=answers["topic"].unique().to_list())
    existing_items = encode_item_names(
        pl.DataFrame(list(rows.values_list(*POOL_ITEM_SCHEMA)), POOL_ITEM_SCHEMA, orient="row")
    )
    expected_items, identity = _build_nugget_items(answers), ["topic", "document"]
    stale_items = existing_items.filter(IS_ASSIGNMENT).join(expected_items, identity, "anti")
    PoolItem.objects.filter(pk__in=stale_items["id"].to_list()).delete()
    new_items = expected_items.join(existing_items, identity, "anti")
    add_pool_items(pool, new_items, existing_items, shuffled=True)
