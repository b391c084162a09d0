"""Detecting a file's character encoding and decoding it."""

# Most files are UTF-8, and commands must start quickly.
__lazy_modules__ = ["charset_normalizer"]

import codecs

from charset_normalizer import from_bytes, utils

from cranfield.diagnostics import InputError, Report, build_input_error

WESTERN_ENCODINGS = ["cp1252", "latin_1"]
# Without a candidate list, charset-normalizer detects French in cp1252 as a Mac code page.
LEGACY_ENCODINGS_BY_LANGUAGE_GROUP = {
    "af ca da de en es eu fi fo fr ga gl id is it ms nb nl nn no pt sv sw": WESTERN_ENCODINGS,
    "bs cs hr hu pl ro sk sl sq": ["cp1250", "iso8859_2"],
    "sr": ["cp1250", "cp1251"],
    "be bg mk ru": ["cp1251", "koi8_r", "iso8859_5"],
    "uk": ["cp1251", "koi8_u"],
    "el": ["cp1253", "iso8859_7"],
    "az tr": ["cp1254"],
    "he yi": ["cp1255"],
    "ar": ["cp1256", "iso8859_6"],
    "fa ur": ["cp1256"],
    "et lt lv": ["cp1257"],
    "vi": ["cp1258"],
    "th": ["cp874"],
    "zh": ["gb18030", "cp950"],
    "ja": ["cp932", "euc_jp"],
    "ko": ["cp949"],
}
LEGACY_ENCODINGS = {
    code: candidates
    for codes, candidates in LEGACY_ENCODINGS_BY_LANGUAGE_GROUP.items()
    for code in codes.split()
}
DEFAULT_LEGACY_ENCODINGS = [*WESTERN_ENCODINGS, "cp1251", "koi8_r", "gb18030"]
ENCODING_REMEDY = "Save the file as UTF-8, or name its language or encoding."


def decode_text(
    data: bytes, report: Report, language: str | None = None, encoding: str | None = None
) -> str:
    """Return `data` as text without a byte order mark. `language` is a canonical code."""
    return Decoder(report, language, encoding).decode(data)


class Decoder:
    """Decodes one file, at once or in chunks that end at character boundaries."""

    def __init__(self, report: Report, language: str | None, encoding: str | None) -> None:
        self.report, self.encoding = report, encoding
        self.legacy_encodings = LEGACY_ENCODINGS.get(
            (language or "").partition("-")[0], DEFAULT_LEGACY_ENCODINGS
        )
        try:
            "".encode(encoding or "utf-8")
        except LookupError, ValueError:
            reason = f"{encoding} is not a known encoding"
            raise build_input_error(
                report.file, "encoding", reason, "Name one such as cp1252."
            ) from None

    def decode(self, data: bytes, line: int = 1) -> str:
        """Decode `data`, which starts at `line`. Raises InputError if no encoding fits."""
        try:
            return data.decode(self.encoding or "utf-8").removeprefix("\ufeff")
        except UnicodeError as error:
            line += data.count(b"\n", 0, getattr(error, "start", 0))
        declared_encoding = utils.any_specified_encoding(data) or "utf_8"
        candidates = (
            [self.encoding]
            if self.encoding
            else [declared_encoding, "utf_16", *self.legacy_encodings]
        )
        # Ids and markup raise the mess ratio, so the threshold is too high to drop a candidate.
        match = from_bytes(
            data, steps=64, chunk_size=4096, threshold=10, cp_isolation=candidates
        ).best()
        if match is None:
            raise self.build_decode_error(line)
        self.encoding = codecs.lookup(match.encoding).name
        if not match.bom:
            reason = f"is not Unicode, and was read as {self.encoding}"
            self.report.warn("encoding", reason, f"If letters look wrong, s{ENCODING_REMEDY[1:]}")
        return str(match)

    def build_decode_error(self, line: int | None) -> InputError:
        reason = f"is not {self.encoding or 'UTF-8'} text"
        return build_input_error(self.report.file, "encoding", reason, ENCODING_REMEDY, line)
