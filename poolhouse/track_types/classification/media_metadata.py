"""Removing captions, comments and tags from media files, without decoding them.

Pixels and samples stay byte-identical, which re-encoding with an imaging library cannot ensure.
"""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Literal

from campaign.storage.media_types import detect_content_type

ORIENTATION_TAG = 0x0112
EXIF_PREFIX = b"Exif\0\0"
# The chunks that affect how a file is displayed or played.
PNG_CHUNKS = set(
    b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT bKGD pHYs acTL fcTL fdAT".split()
)
WEBP_CHUNKS = {b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
WAVE_CHUNKS = {b"fmt ", b"fact", b"data"}
WEBP_EXIF_FLAG, WEBP_XMP_FLAG = 0x08, 0x04
JPEG_APPLICATION_PREFIXES = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
# Excludes stuffed bytes, restart markers and fill bytes.
JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
GIF_CONTROL_EXTENSION, GIF_LOOP_EXTENSION = b"\x21\xf9", b"\x21\xff\x0bNETSCAPE2.0"
ID3V1_BYTES = 128


def remove_metadata(content: bytes, field: str) -> bytes | None:
    """Return `content` without metadata, or None if it is malformed or its format has no filter.

    `field` is "image" or "audio". An image keeps its orientation and its colour profile.
    """
    if (filter_content := FILTERS.get(detect_content_type(content, field) or "")) is None:
        return None
    try:
        return b"".join(filter_content(content))
    except IndexError, ValueError, struct.error:
        return None


def _build_orientation_exif(exif: bytes) -> bytes:
    """Return an EXIF block with only the orientation of `exif`, or b"" if it has none."""
    exif = exif.removeprefix(EXIF_PREFIX)
    byte_order: Literal["little", "big"] = "little" if exif.startswith(b"II") else "big"

    def read_integer(offset: int, size: int) -> int:
        return int.from_bytes(exif[offset : offset + size], byte_order)

    start = read_integer(4, 4) + 2
    for offset in range(start, min(start + 12 * read_integer(start - 2, 2), len(exif)), 12):
        if read_integer(offset, 2) == ORIENTATION_TAG:
            entry = struct.pack(">HHIH2x", ORIENTATION_TAG, 3, 1, read_integer(offset + 8, 2))
            return b"MM\0*\0\0\0\x08\0\x01" + entry + bytes(4)
    return b""


def _filter_png(content: bytes) -> Iterator[bytes]:
    yield content[:8]
    offset, name = 8, b""
    while name != b"IEND":
        size, name = struct.unpack_from(">I4s", content, offset)
        chunk = content[offset : offset + size + 12]
        offset += size + 12
        if name in PNG_CHUNKS:
            yield chunk
        elif name == b"eXIf" and (exif := _build_orientation_exif(chunk[8:-4])):
            yield len(exif).to_bytes(4) + name + exif + zlib.crc32(name + exif).to_bytes(4)


def _filter_jpeg(content: bytes) -> Iterator[bytes]:
    yield content[:2]
    offset = 2
    while match := JPEG_MARKER.search(content, offset):
        yield content[offset : match.start()]
        if (code := match[0][1]) == 0xD9:
            yield match[0]
            return
        offset = match.end() + struct.unpack_from(">H", content, match.end())[0]
        payload = content[match.end() + 2 : offset]
        is_metadata = 0xE0 <= code <= 0xEF or code == 0xFE
        if not is_metadata or (code != 0xFE and payload.startswith(JPEG_APPLICATION_PREFIXES)):
            yield content[match.start() : offset]
        elif payload.startswith(EXIF_PREFIX) and (exif := _build_orientation_exif(payload)):
            yield b"\xff\xe1" + (len(EXIF_PREFIX + exif) + 2).to_bytes(2) + EXIF_PREFIX + exif
    # Decoders accept a file without the end marker.
    yield content[offset:]


def _filter_gif(content: bytes) -> Iterator[bytes]:
    def get_palette_size(flags: int) -> int:
        return 3 * (2 << (flags & 7)) if flags & 0x80 else 0

    offset = 13 + get_palette_size(content[10])
    yield content[:offset]
    while content[offset : offset + 1] not in (b";", b""):
        start, is_image = offset, content[offset] == 0x2C
        if not is_image and content[offset] != 0x21:
            raise ValueError(f"Unknown GIF block at offset {offset}.")
        offset += 11 + get_palette_size(content[offset + 9]) if is_image else 2
        while content[offset]:
            offset += content[offset] + 1
        offset += 1
        if is_image or content.startswith((GIF_CONTROL_EXTENSION, GIF_LOOP_EXTENSION), start):
            yield content[start:offset]
    yield b";"


def _read_riff_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    offset, end = 12, min(len(content), 8 + int.from_bytes(content[4:8], "little"))
    while offset + 8 <= end:
        name, size = struct.unpack_from("<4sI", content, offset)
        yield name, content[offset + 8 : offset + 8 + size]
        offset += 8 + size + size % 2


def _write_riff(form: bytes, chunks: list[tuple[bytes, bytes]]) -> Iterator[bytes]:
    if not chunks or not all(data for _name, data in chunks):
        raise ValueError(f"The {form!r} file has no chunk, or an empty one.")
    body = b"".join(
        struct.pack("<4sI", name, len(data)) + data + bytes(len(data) % 2) for name, data in chunks
    )
    yield struct.pack("<4sI4s", b"RIFF", len(body) + 4, form)
    yield body


def _filter_webp(content: bytes) -> Iterator[bytes]:
    chunks = list(_read_riff_chunks(content))
    exif = _build_orientation_exif(dict(chunks).get(b"EXIF", b""))
    chunks = [(name, data) for name, data in chunks if name in WEBP_CHUNKS]
    name, header = chunks[0]
    if name == b"VP8X":
        flags = header[0] & ~(WEBP_XMP_FLAG | (0 if exif else WEBP_EXIF_FLAG))
        chunks[0] = name, bytes([flags]) + header[1:]
        chunks += [(b"EXIF", exif)] if exif else []
    return _write_riff(b"WEBP", chunks)


def _filter_wave(content: bytes) -> Iterator[bytes]:
    chunks = [(name, data) for name, data in _read_riff_chunks(content) if name in WAVE_CHUNKS]
    return _write_riff(b"WAVE", chunks)


def _filter_mpeg(content: bytes) -> Iterator[bytes]:
    while content.startswith(b"ID3"):
        size = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(content[9:5:-1]))
        content = content[size + (20 if content[5] & 0x10 else 10) :].lstrip(b"\0")
    if content[-ID3V1_BYTES:].startswith(b"TAG"):
        content = content[:-ID3V1_BYTES]
    if detect_content_type(content, "audio") != "audio/mpeg" or content[-32:-24] == b"APETAGEX":
        raise ValueError("The MP3 file starts with no frame, or ends with an APE tag.")
    yield content


FILTERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "image/png": _filter_png,
    "image/jpeg": _filter_jpeg,
    "image/gif": _filter_gif,
    "image/webp": _filter_webp,
    # The format has no text.
    "image/bmp": lambda content: iter([content]),
    "audio/wav": _filter_wave,
    "audio/mpeg": _filter_mpeg,
}
