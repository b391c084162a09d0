"""Content keys, by which equal answers, sentences and nuggets share their judgments.

Sites store these keys, so their definition must never change.
"""

import unicodedata
from collections.abc import Iterable
from hashlib import blake2b

KEY_BYTES = 10


def normalize_text(text: str) -> str:
    """Return `text` in NFC, with each sequence of whitespace or NUL replaced by one space."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())


def compute_key(text: str) -> str:
    """Return the key of a nugget or a sentence, as 20 hexadecimal digits."""
    return blake2b(normalize_text(text).encode(), digest_size=KEY_BYTES).hexdigest()


def compute_answer_key(sentences: Iterable[str]) -> str:
    """Return the key of an answer. It depends on neither citations nor sentence boundaries."""
    return compute_key(" ".join(sentences))
