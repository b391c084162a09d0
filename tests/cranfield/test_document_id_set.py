import random

import polars as pl
import pytest

from cranfield.document_index import DocumentIdSet
from cranfield.validation import find_unknown_documents

KNOWN_DOCUMENT_FORMS = {
    "list": lambda ids: ids,
    "frame": lambda ids: pl.LazyFrame({"id": ids}, {"id": pl.String}),
    "id set": lambda ids: DocumentIdSet(pl.Series(ids, dtype=pl.String)),
}


@pytest.mark.parametrize("form", KNOWN_DOCUMENT_FORMS)
@pytest.mark.parametrize(("id_count", "run_length"), [(0, 5), (5, 0), (1, 50), (20_000, 5000)])
def test_unknown_documents_are_those_that_a_python_set_lacks(form, id_count, run_length):
    rng = random.Random(id_count)
    universe = [f"{prefix}{n}" for prefix in ("", "0", "LA010194-", "é") for n in range(5000)]
    known_ids, documents = rng.choices(universe, k=id_count), rng.choices(universe, k=run_length)
    is_unknown = find_unknown_documents(
        pl.Series(documents, dtype=pl.String), KNOWN_DOCUMENT_FORMS[form](known_ids)
    )
    known_id_set = set(known_ids)
    assert is_unknown.tolist() == [document not in known_id_set for document in documents]


def test_ids_with_equal_hashes_are_told_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda ids: ids.str.len_bytes().cast(pl.UInt64))
    id_set = DocumentIdSet(pl.Series(["a", "b", "b", "cc"]))
    is_member = id_set.contains_ids(pl.Series(["b", "c", "cc", "dd", "a"]))
    assert is_member.tolist() == [True, False, True, False, True]
