"""A site's file of judgments of generated answers."""

import io

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from cranfield.formats.files import Upload
from cranfield.limits import Limits
from cranfield.rag.judgment_files import TrackContents, read_judgments, write_judgments
from cranfield.rag.nuggets import NUGGET_SCHEMA

KEYS = [digit * 20 for digit in "0ab"]
keys = st.sampled_from(KEYS)
documents = st.sampled_from(["7", "D#1", "answer:", "文書", *(f"answer:{key}" for key in KEYS)])
items = st.tuples(st.sampled_from(["1", "01"]), st.tuples(documents, keys).map(" ".join))
# Their keys are not those of their texts, as after a correction. The third key has no nugget.
NUGGETS = pl.DataFrame(
    [("1", KEYS[0], 'A "fact"', "vital"), ("1", KEYS[1], "حقيقة", "okay")],
    NUGGET_SCHEMA,
    orient="row",
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.dictionaries(items, st.integers(0, 2), min_size=1))
def test_written_judgments_are_read_back(expected):
    rows = [(*item, grade) for item, grade in expected.items()]
    table = pl.DataFrame(rows, ["topic", "document", "grade"], orient="row")
    upload = Upload("j.jsonl", io.BytesIO(write_judgments(table, NUGGETS)))
    qrels = read_judgments(upload, TrackContents(NUGGETS, {}), Limits())
    assert {
        (topic, name): grade for topic, name, grade, _line in qrels.judgments.rows()
    } == expected
    assert not qrels.report.problems
