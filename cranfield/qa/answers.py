"""Answer normalization, item names, question types and verdict codes."""

import unicodedata

import polars as pl

# Written in place of a document id, NIL claims that the collection contains no answer.
NIL = "NIL"
MAX_ANSWER_CHARACTERS = 500
QUESTION_TYPES = {"F": "factoid", "D": "definition", "T": "temporal"}
DEFAULT_QUESTION_TYPE = "F"
# The grade that stores each verdict. These grades are nominal, not ordered.
GRADE_BY_VERDICT = {"R": 1, "W": 0, "X": 2, "U": 3}
VERDICT_BY_GRADE = {grade: verdict for verdict, grade in GRADE_BY_VERDICT.items()}
VERDICT_LABELS = {"R": "Right", "W": "Wrong", "X": "Inexact", "U": "Unsupported"}
UNJUDGED_VERDICT = "?"
ANSWER_ITEM_COLUMNS = ["topic", "document", "answer"]


def normalize_answer(answer: str) -> str:
    """Normalize `answer` to NFC and collapse its whitespace, so that variants compare equal."""
    return " ".join(unicodedata.normalize("NFC", answer).split())


def build_item_name(document: str, answer: str) -> str:
    """Join `document` and `answer` into one item name. Ids have no spaces, so it can be split."""
    return f"{document} {answer}" if answer else document


def split_item_name(name: str) -> tuple[str, str]:
    document, _, answer = name.partition(" ")
    return document, answer


def encode_item_names(table: pl.DataFrame) -> pl.DataFrame:
    """Replace `document` and `answer` with the item name, so that answers pool like documents."""
    if "answer" not in table:
        return table
    name = pl.concat_str(
        "document", pl.col("answer").replace("", None), separator=" ", ignore_nulls=True
    )
    return table.with_columns(document=name).drop("answer")


def decode_item_names(table: pl.DataFrame) -> pl.DataFrame:
    """Reverse `encode_item_names`. An item name without an answer gets an empty one."""
    parts = pl.col("document").str.splitn(" ", 2).struct
    return table.with_columns(document=parts[0], answer=parts[1].fill_null(""))


def parse_question_type(text: str) -> str | None:
    """Return F, D or T for a question type's letter or name, or None."""
    word = text.strip().lower()
    names = {code: (code.lower(), name) for code, name in QUESTION_TYPES.items()}
    return next(
        (c for c, (letter, name) in names.items() if word == letter or word.startswith(name)), None
    )
