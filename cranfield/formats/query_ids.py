"""Topic ids for files in which a query's text is its key, as Quepid and OpenSearch write them."""

import hashlib
import re
import unicodedata

# The normalized names of a column that holds a query's text.
QUERY_COLUMN_NAMES = ("query", "query_text", "querytext")
MAX_QUERY_ID_BYTES = 200
DIGEST_CHARACTERS = 12


def is_query_column(name: object) -> bool:
    return re.sub(r"[\W_]", "", str(name).lower()) in QUERY_COLUMN_NAMES


def normalize_query(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def build_query_id(text: str) -> str:
    """Return the topic id of the query `text`: "star_wars" for "star wars". It is idempotent.

    A leading # becomes %23, because it would start a comment. A long id ends in a digest.
    """
    query_id = normalize_query(text).replace(" ", "_")
    if query_id.startswith("#"):
        query_id = f"%23{query_id[1:]}"
    if len(encoded_id := query_id.encode()) <= MAX_QUERY_ID_BYTES:
        return query_id
    prefix = encoded_id[: MAX_QUERY_ID_BYTES - DIGEST_CHARACTERS - 1].decode(errors="ignore")
    return f"{prefix}_{hashlib.sha256(encoded_id).hexdigest()[:DIGEST_CHARACTERS]}"
