"""`write_run` and `write_qrels` for runs and qrels in any form that `evaluate` accepts."""

from typing import TYPE_CHECKING

import polars as pl

from cranfield.formats import qrels as qrels_format
from cranfield.formats import runs as run_format
from cranfield.formats.argument_conversion import coerce_qrels, coerce_ranking

if TYPE_CHECKING:
    from cranfield.api import QrelsLike, RunLike


def write_run(ranking: RunLike, tag: str) -> bytes:
    """Return `ranking` in TREC's six columns, keeping its order under trec_eval 9."""
    return run_format.write_run(coerce_ranking(ranking, "run"), tag)


def write_qrels(qrels: QrelsLike) -> bytes:
    """Return `qrels` in TREC's four columns."""
    if isinstance(qrels, pl.DataFrame) and {"topic", "document", "grade"} <= {*qrels.columns}:
        return qrels_format.write_qrels(qrels)
    return qrels_format.write_qrels(coerce_qrels(qrels, allow_empty=True))
