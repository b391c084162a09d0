"""The optional columns of a frame of judgments, which some measures read: stratum and subtopics.

A frame has one row per topic and document. With subtopics, `grade` is the highest of their grades.
"""

from collections.abc import Iterable
from typing import Literal

import polars as pl

type DetailName = Literal["subtopics", "stratum"]

DETAIL_SCHEMA = pl.Schema(
    {
        "stratum": pl.Int64(),
        "subtopics": pl.List(pl.Struct({"subtopic": pl.String, "grade": pl.Int64})),
    }
)
# The subtopic of a judgment that names none, as for the Web track's topics with a single facet.
DEFAULT_SUBTOPIC = "0"
# The subtopic of a relevant document that covers none. Diversity measures give it no gain.
NO_SUBTOPIC = "none"


def select_judgment_columns(judgments: pl.DataFrame) -> pl.DataFrame:
    """Return topic, document, grade, and the columns of DETAIL_SCHEMA that have a value."""
    return judgments.select("topic", "document", "grade", *list_detail_columns(judgments))


def list_detail_columns(judgments: pl.DataFrame) -> list[str]:
    return [
        name
        for name in DETAIL_SCHEMA
        if name in judgments and judgments[name].null_count() < judgments.height
    ]


def explode_subtopics(judgments: pl.DataFrame, keys: Iterable[str]) -> pl.DataFrame:
    """Return the columns `keys`, subtopic and grade, with a row per subtopic of each judgment."""
    default = pl.concat_list(pl.struct(subtopic=pl.lit(DEFAULT_SUBTOPIC), grade=pl.col("grade")))
    subtopics = pl.when(pl.col("subtopics").list.len() > 0).then("subtopics").otherwise(default)
    return (
        judgments.cast({"grade": pl.Int64})
        .select(*keys, subtopics=subtopics)
        .explode("subtopics")
        .unnest("subtopics")
    )
