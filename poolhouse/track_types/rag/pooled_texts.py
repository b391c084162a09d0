"""The texts of a topic's pooled answers and sentences, by content key."""

from collections.abc import Iterable
from functools import lru_cache

import polars as pl

from campaign.storage.files import load_table, save_table
from cranfield.parallel import map_in_threads
from poolhouse.track_types.rag.models import PooledTexts

# An answer has one sentence on each line. `language` is null for a sentence.
TEXT_SCHEMA = pl.Schema(dict.fromkeys(["key", "text", "language"], pl.String))
ANSWER_SCHEMA = pl.Schema({"topic": pl.Int64, "answer_key": pl.String, "language": pl.String})
MAX_CACHED_FILES = 32


@lru_cache(maxsize=MAX_CACHED_FILES)
def load_file_texts(file_name: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the answers and the sentences of one file, each by key. Do not modify them."""
    answers: dict[str, str] = {}
    sentences: dict[str, str] = {}
    for key, text, language in load_table(file_name).iter_rows():
        (answers if language else sentences)[key] = text
    return answers, sentences


def load_topic_texts(topic_id: int) -> tuple[dict[str, str], dict[str, str]]:
    """Return the topic's pooled answers and its pooled sentences, each by key."""
    answers: dict[str, str] = {}
    sentences: dict[str, str] = {}
    for file_name in PooledTexts.objects.filter(topic=topic_id).values_list("file", flat=True):
        file_answers, file_sentences = load_file_texts(file_name)
        answers |= file_answers
        sentences |= file_sentences
    return answers, sentences


def _load_keys(topic_ids: Iterable[int]) -> pl.DataFrame:
    """Return the columns key, language and topic of the topics' texts, oldest first."""
    rows = PooledTexts.objects.filter(topic__in=list(topic_ids)).order_by("pk")
    tables = map_in_threads(
        lambda row: load_table(row[1], ["key", "language"]).with_columns(
            topic=pl.lit(row[0], pl.Int64)
        ),
        list(rows.values_list("topic", "file")),
    )
    empty = pl.DataFrame(schema={"key": pl.String, "language": pl.String, "topic": pl.Int64})
    return pl.concat([empty, *tables])


def load_pooled_answers(topic_ids: Iterable[int]) -> pl.DataFrame:
    """Return the distinct pooled answers of the topics, with ANSWER_SCHEMA."""
    answers = _load_keys(topic_ids).drop_nulls("language").rename({"key": "answer_key"})
    answers = answers.unique(["topic", "answer_key"], keep="first", maintain_order=True)
    return answers.select(*ANSWER_SCHEMA)


def write_new_texts(texts: pl.DataFrame) -> list[PooledTexts]:
    """Write the `texts` that their topics lack to files, and return the unsaved rows.

    `texts` has TEXT_SCHEMA and a column topic, which holds primary keys.
    """
    identity = ["topic", "key", "is_sentence"]
    is_sentence = pl.col("language").is_null()
    stored_keys = _load_keys(texts["topic"].unique()).with_columns(is_sentence=is_sentence)
    new_texts = (
        texts.with_columns(is_sentence=is_sentence)
        .unique(identity, keep="first", maintain_order=True)
        .join(stored_keys, identity, "anti")
        .sort("key")
    )
    return [
        PooledTexts(topic_id=topic_id, file=save_table("pools", table.select(*TEXT_SCHEMA)))
        for (topic_id,), table in new_texts.partition_by("topic", as_dict=True).items()
    ]
