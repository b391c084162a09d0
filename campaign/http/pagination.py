"""Pagination of Polars DataFrames."""

from typing import Any

import polars as pl


class DataFrameRows:
    """Adapts a DataFrame to Django's Paginator, converting only the requested rows to dicts."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, row_slice: slice) -> list[dict[str, Any]]:
        return self.table[row_slice].to_dicts()
