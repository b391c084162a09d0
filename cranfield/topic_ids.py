"""Detection of topic ids that differ only in leading zeros."""

import re
from collections.abc import Iterable

LEADING_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")


def match_ignoring_leading_zeros(ids: Iterable[str], known_ids: Iterable[str]) -> dict[str, str]:
    """Map each of `ids` that is not in `known_ids` to a known id with different zero padding.

    Every number within an id is compared without its leading zeros, so `051` matches `51` and
    `C041` matches `C41`. Ids without a match are omitted. The result has the order of `ids`.
    """
    known_id_set = set(known_ids)
    by_unpadded_id = {LEADING_ZEROS.sub("", topic): topic for topic in sorted(known_id_set)}
    return {
        topic: known_id
        for topic in ids
        if topic not in known_id_set
        and (known_id := by_unpadded_id.get(LEADING_ZEROS.sub("", topic)))
    }
