"""Streaming a large text file as decoded blocks and as lines."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.encodings import Decoder
from cranfield.formats.files import READ_BUFFER_BYTES
from cranfield.limits import Limits


def build_record_size_error(report: Report, limit: int, line: int) -> InputError:
    reason = f"the record that starts here is larger than the limit of {limit:,} bytes"
    remedy = f"Shorten it, or raise {Limits.get_variable_name('document_bytes')}."
    return build_input_error(report.file, "too large", reason, remedy, line)


def check_record_size(record: str, report: Report, limit: int, line: int) -> None:
    if len(record) * 4 > limit and len(record.encode()) > limit:
        raise build_record_size_error(report, limit, line)


def read_text_blocks(stream: IO[bytes], decoder: Decoder, limit: int) -> Iterator[str]:
    """Yield the text of `stream` with LF line ends, in blocks that end at whitespace."""
    first_block = stream.read(READ_BUFFER_BYTES)
    blocks: Iterable[bytes] = chain(
        [first_block], iter(lambda: stream.read(READ_BUFFER_BYTES), b"")
    )
    if wide_encoding := _detect_wide_encoding(first_block, decoder):
        # Blocks are split at single bytes below, which would break these encodings' characters.
        blocks = _transcode_to_utf8(blocks, Decoder(decoder.report, None, wide_encoding))
        decoder = Decoder(decoder.report, None, "utf-8")
    elif b"\0" in first_block[:2]:
        remedy = "Save it as UTF-8, or name its encoding, such as utf-16-le."
        raise build_input_error(
            decoder.report.file, "not text", "holds null bytes, so is not text", remedy
        )
    line_end = "\r" if b"\n" not in first_block else "\r\n"
    line, remainder = 1, b""
    for block in chain(blocks, [None]):
        data = remainder + (block or b"")
        # No remaining encoding uses these bytes inside a multibyte character.
        end = len(data) if block is None else data.rfind(b"\n") + 1 or data.rfind(b" ") + 1
        remainder = data[end:]
        if end:
            text = decoder.decode(data[:end], line)
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace(line_end, "\n")
            line += text.count("\n")
            yield text
        if len(remainder) > limit + READ_BUFFER_BYTES:
            raise build_record_size_error(decoder.report, limit, line)


def _detect_wide_encoding(first_block: bytes, decoder: Decoder) -> str | None:
    if decoder.encoding:
        return decoder.encoding if b"\0" in "a".encode(decoder.encoding) else None
    return "utf-16" if first_block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None


def _transcode_to_utf8(blocks: Iterable[bytes], decoder: Decoder) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(blocks, str(decoder.encoding)))
    except UnicodeError:
        raise decoder.build_decode_error(None) from None


def split_blocks_into_lines(blocks: Iterable[str], report: Report, limit: int) -> Iterator[str]:
    """Yield lines without line ends. Raises InputError as soon as one exceeds `limit` bytes."""
    line_count, remainder = 0, ""
    for block in blocks:
        lines = (remainder + block).split("\n")
        if max(map(len, lines)) * 4 > limit:
            for line_number, line in enumerate(lines, line_count + 1):
                check_record_size(line, report, limit, line_number)
        remainder = lines.pop()
        line_count += len(lines)
        yield from lines
    if remainder:
        yield remainder
