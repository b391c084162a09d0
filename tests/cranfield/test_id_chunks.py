"""Matching a run's ids against a streamed collection equals set membership."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranfield import document_index

ID_LISTS = st.lists(st.text("ab中", max_size=3), max_size=12)


@pytest.mark.parametrize("hashes_collide", [False, True])
@settings(max_examples=40)
@given(documents=ID_LISTS, chunks=st.lists(ID_LISTS, max_size=3))
def test_documents_match_exactly_the_ids_of_the_chunks(hashes_collide, documents, chunks):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(document_index, "MAX_CHUNK_IDS", 5)
        if hashes_collide:
            monkeypatch.setattr(pl.Series, "hash", lambda ids: ids.str.len_chars().cast(pl.UInt64))
        is_member = document_index.match_id_chunks(
            pl.Series(documents, dtype=pl.String),
            (pl.Series(chunk, dtype=pl.String) for chunk in chunks),
        )
    assert is_member.tolist() == [document in sum(chunks, []) for document in documents]
