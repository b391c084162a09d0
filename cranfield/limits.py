"""Input size limits, read from the same environment variables by commands and the site."""

import os
from dataclasses import dataclass, fields
from typing import Self

from cranfield.diagnostics import build_input_error

# A row of a PostgreSQL B-tree index holds 2,704 bytes, and a site indexes ids. This is the highest
# `id_bytes` that a site accepts, and the width of its id columns.
MAX_STORED_ID_BYTES = 2048
# The same row limit, for the index that holds a document id together with an answer.
MAX_ID_AND_ANSWER_BYTES = 2600
LONG_ID_REMEDY = (
    f"Shorten it, or raise POOLHOUSE_MAX_ID_BYTES (on a site, to at most {MAX_STORED_ID_BYTES})."
)


@dataclass(frozen=True)
class Limits:
    run_bytes: int = 2**30
    run_lines: int = 20_000_000
    document_bytes: int = 10_000_000
    id_bytes: int = 512
    table_bytes: int = 50_000_000  # topics and rosters, which are read whole
    table_items: int = 2_000_000  # the lines, JSON objects or tags of such a file
    indexed_documents: int = 2_500_000  # in one index, which is held in memory

    @staticmethod
    def get_variable_name(limit: str) -> str:
        """Return the name of the environment variable that sets the field `limit`."""
        return f"POOLHOUSE_MAX_{limit.upper()}"

    @classmethod
    def from_environment(cls) -> Self:
        overrides = {}
        for limit in fields(cls):
            name = cls.get_variable_name(limit.name)
            if value := os.environ.get(name):
                if not value.isdecimal() or len(value) > 18 or int(value) == 0:
                    remedy = "Give a positive integer of at most 18 digits, with no unit."
                    raise build_input_error(name, "bad setting", f"{value} is not a count", remedy)
                overrides[limit.name] = int(value)
        return cls(**overrides)
