"""Loading the id mapping that a track has now, or that a qrels version pins."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import cast

import polars as pl
from django.core.cache import caches
from django.utils.translation import gettext as _

from campaign.models.id_mappings import IdMappingFields
from campaign.storage.files import open_table
from cranfield.id_mapping import IdMapping, find_classes

# The result of scanning a table with more ids than this is kept in the derived cache.
MAX_UNCACHED_IDS = 200_000
BATCH_ROWS = 500_000


def get_id_mapping(owner: IdMappingFields) -> IdMapping:
    """Return the mapping of a track or qrels version. This runs no query and opens no file."""
    separator = owner.id_mapping_details.get("passage_separator", "")
    if not owner.id_mapping_file:
        return IdMapping(separator)
    is_large = owner.id_mapping_details["id_count"] > MAX_UNCACHED_IDS
    lookup = _find_cached_classes if is_large else _find_stored_classes
    return IdMapping(separator, partial(lookup, str(owner.id_mapping_file)))


def _find_stored_classes(file_name: str, ids: pl.Series) -> pl.DataFrame:
    with open_table(file_name) as file:
        return find_classes(pl.scan_parquet(file), ids)


def _find_cached_classes(file_name: str, ids: pl.Series) -> pl.DataFrame:
    digest = hashlib.sha256(ids.hash().sort().to_numpy().tobytes()).hexdigest()
    key = f"id-classes:{file_name}:{pl.__version__}:{digest}"
    return cast(
        pl.DataFrame,
        caches["derived"].get_or_set(key, partial(_find_stored_classes, file_name, ids)),
    )


def iter_id_table_lines(file_name: str) -> Iterator[bytes]:
    """Yield the stored table as a TSV file that `open_id_table` reads."""
    yield b"class\tmember\n"
    with open_table(file_name) as file:
        rows = pl.scan_parquet(file)
        for offset in range(0, rows.select(pl.len()).collect().item(), BATCH_ROWS):
            batch = rows.slice(offset, BATCH_ROWS).select("class", "id").collect()
            yield batch.write_csv(
                separator="\t", include_header=False, quote_style="never"
            ).encode()


def describe_id_mapping(owner: IdMappingFields) -> str:
    details, parts = owner.id_mapping_details, []
    if separator := details.get("passage_separator"):
        parts.append(_("passages to documents at “%s”") % separator)
    if owner.id_mapping_file:
        parts.append(
            _("%(count)s ids to their classes, from %(file)s")
            % {"count": f"{details['id_count']:,}", "file": details["file_name"]}
        )
    return "; ".join(parts) or _("none")
