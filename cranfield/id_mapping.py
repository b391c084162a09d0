"""Mapping retrieved ids to judged ids: passages to documents, duplicates to a class."""

from dataclasses import dataclass
from typing import Protocol

import polars as pl

from cranfield.judgment_details import explode_subtopics
from cranfield.rankings import RankedLists

MAX_SEPARATOR_LENGTH = 10
# Longer digit strings are not passage numbers: the last group of a UUID can be 12 digits.
PASSAGE_NUMBER_PATTERN = "[0-9]{1,6}$"


class ClassLookup(Protocol):
    def __call__(self, ids: pl.Series, /) -> pl.DataFrame:
        """Return the columns `id` and `class` for those of the distinct `ids` that are listed."""


def find_classes(table: pl.LazyFrame, ids: pl.Series) -> pl.DataFrame:
    """Return the rows of `table` (id, class) for `ids`. Memory does not grow with `table`."""
    return table.join(ids.to_frame("id").lazy(), "id", "semi").collect(engine="streaming")


def validate_separator(separator: str) -> str:
    """Return `separator`. Raises ValueError if it cannot precede a passage number in an id."""
    if separator and (
        len(separator) > MAX_SEPARATOR_LENGTH
        or separator.split() != [separator]
        or not separator.isprintable()
        or separator[-1].isdigit()
    ):
        raise ValueError(
            f"The passage separator must have at most {MAX_SEPARATOR_LENGTH} characters, no blank "
            f"and no final digit, got {separator[:40]!r}."
        )
    return separator


def build_passage_pattern(separator: str) -> str:
    """Return the regular expression of a passage id, whose group 1 is the document id."""
    return f"^(.+){pl.escape_regex(separator)}{PASSAGE_NUMBER_PATTERN}"


@dataclass(frozen=True)
class IdMapping:
    """Removes `separator` and a passage number from a retrieved id, and then looks up its class.

    The default instance changes nothing, and is false.
    """

    separator: str = ""
    lookup: ClassLookup | None = None

    def __bool__(self) -> bool:
        return bool(self.separator or self.lookup)

    def map_judged_ids(self, ids: pl.Series) -> pl.Series:
        """Return the class of each id. A judged id is a document's, so it is not shortened."""
        if self.lookup is None:
            return ids
        ids = ids.cast(pl.String)
        classes = self.lookup(ids.unique())
        rows = ids.to_frame("id").join(classes, "id", "left", maintain_order="left")
        return rows.select(pl.coalesce("class", "id").alias(ids.name)).to_series()

    def map_retrieved_ids(self, ids: pl.Series) -> pl.Series:
        if self.separator:
            ids = ids.cast(pl.String)
            documents = ids.str.replace(
                pl.escape_regex(self.separator) + PASSAGE_NUMBER_PATTERN, ""
            )
            ids = documents.zip_with(documents != "", ids)
        return self.map_judged_ids(ids)

    def map_ranking(self, ranking: pl.DataFrame) -> pl.DataFrame:
        """Return the first hit of each class, with its score and with ranks renumbered from 1.

        `ranking` must be in rank order within each topic. Ties stay as its own ids broke them.
        """
        if not self:
            return ranking
        mapped = ranking.with_columns(self.map_retrieved_ids(ranking["document"]))
        first_hits = mapped.unique(["topic", "document"], keep="first", maintain_order=True)
        return renumber_ranks(first_hits).cast(ranking.schema)

    def map_lists(self, lists: RankedLists) -> RankedLists:
        return RankedLists.from_frame(self.map_ranking(lists.to_frame())) if self else lists

    def map_judgments(self, judgments: pl.DataFrame) -> pl.DataFrame:
        """Return one row per topic and class: that of its member with the highest grade.

        The class has the subtopics of all its members, each with its highest grade. Its stratum is
        that of its member with the highest sampling rate, because a stratum that depended on the
        grades would bias the estimates.
        """
        if self.lookup is None:
            return judgments
        keys = ["topic", "document"]
        mapped = judgments.with_columns(self.map_judged_ids(judgments["document"]))
        if "stratum" in judgments:
            rate = (pl.col("grade") >= 0).mean().over("topic", "stratum")
            stratum = pl.col("stratum").sort_by(-pl.col("_rate"), "stratum").first().over(keys)
            mapped = mapped.with_columns(_rate=rate).with_columns(stratum)
        best_rows = mapped.with_row_index("_row").sort(
            "grade", descending=True, maintain_order=True
        )
        classes = best_rows.unique(keys, keep="first").sort("_row")
        if "subtopics" in judgments and classes.height < judgments.height:
            subtopics = (
                explode_subtopics(mapped.drop_nulls("subtopics"), keys)
                .group_by(*keys, "subtopic", maintain_order=True)
                .agg(pl.max("grade"))
                .group_by(keys)
                .agg(subtopics=pl.struct("subtopic", "grade"))
            )
            classes = classes.drop("subtopics").join(subtopics, keys, "left", maintain_order="left")
        return classes.select(judgments.columns).cast(judgments.schema)

    def add_class_judgments(self, judgments: pl.DataFrame) -> pl.DataFrame:
        """Return `map_judgments`, and then the rows of members, which may be pool items too."""
        if self.lookup is None:
            return judgments
        rows = pl.concat([self.map_judgments(judgments), judgments])
        return rows.unique(["topic", "document"], keep="first", maintain_order=True)

    def restore_retrieved_ids(
        self, ranking: pl.DataFrame, originals: list[pl.DataFrame]
    ) -> pl.DataFrame:
        """Replace each class in `ranking` by its best-ranked member among `originals`.

        `map_ranking` of the result is `ranking`.
        """
        if not self:
            return ranking
        keys = pl.col("topic", "document").cast(pl.String)
        members = pl.concat(original.select(keys, "rank") for original in originals).sort(
            "rank", maintain_order=True
        )
        members = members.select(
            "topic", self.map_retrieved_ids(members["document"]), member="document"
        ).unique(["topic", "document"], keep="first")
        rows = ranking.with_columns(keys).join(
            members, ["topic", "document"], maintain_order="left"
        )
        return rows.with_columns(document="member").select(ranking.columns).cast(ranking.schema)


def renumber_ranks(ranking: pl.DataFrame) -> pl.DataFrame:
    """Return `ranking`, which is in rank order within each topic, with ranks 1, 2, ..."""
    return ranking.with_columns(rank=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("topic"))
