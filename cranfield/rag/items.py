"""The names of pool items: a nugget in an answer, or a sentence beside a cited document."""

import polars as pl

from cranfield.qa.answers import decode_item_names

ANSWER_PREFIX = "answer:"
ANSWER_ID_PATTERN = f"{ANSWER_PREFIX}[0-9a-f]{{20}}"
IS_ASSIGNMENT = pl.col("document").cast(pl.String).str.contains(f"^{ANSWER_ID_PATTERN} ")
# The item names of rows with the columns that the functions below return.
ASSIGNMENT_NAME = pl.format(f"{ANSWER_PREFIX}{{}} {{}}", "answer_key", "nugget_key")
SUPPORT_NAME = pl.format("{} {}", "document", "sentence_key")


def decode_assignments(qrels: pl.DataFrame) -> pl.DataFrame:
    """Return the columns topic, answer_key, nugget_key and grade of the assignments in `qrels`."""
    return decode_item_names(qrels.filter(IS_ASSIGNMENT)).select(
        "topic",
        answer_key=pl.col("document").str.strip_prefix(ANSWER_PREFIX),
        nugget_key="answer",
        grade="grade",
    )


def decode_support(qrels: pl.DataFrame) -> pl.DataFrame:
    """Return the columns topic, sentence_key, document and grade of the support judgments."""
    return decode_item_names(qrels.filter(~IS_ASSIGNMENT)).select(
        "topic", sentence_key="answer", document="document", grade="grade"
    )
