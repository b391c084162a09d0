"""File names built from user-supplied text, for downloads and archive members."""

import re
from pathlib import PurePosixPath

# Path separators, characters that Windows rejects, control characters and bidi overrides.
UNSAFE_CHARACTERS = re.compile(
    '[/\\\\:*?"<>|\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+'
)
RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
# Below the usual limit of 255 bytes, which leaves room for the suffix that a browser may add.
MAX_STEM_BYTES = 200
MAX_SUFFIX_LENGTH = 8


def sanitize_file_name(name: str) -> str:
    """Return `name` as one path component that is valid on Linux, macOS and Windows.

    The result is not hidden, does not start like a command-line option, and keeps its suffix.
    """
    name = UNSAFE_CHARACTERS.sub("_", name).rstrip(". ")
    suffix = PurePosixPath(f"_{name}").suffix
    if len(suffix) > MAX_SUFFIX_LENGTH:
        suffix = ""
    stem = name.removesuffix(suffix).lstrip("._- ")
    stem = stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore").rstrip(". ") or "file"
    return f"_{stem}{suffix}" if RESERVED_ON_WINDOWS.match(stem) else f"{stem}{suffix}"
