"""Decompressing and decoding files."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile

import pytest
from xopen import xopen

from cranfield.diagnostics import InputError, Report
from cranfield.formats.archives import iterate_members
from cranfield.formats.encodings import decode_text
from cranfield.formats.files import read_bytes
from tests.cranfield.helpers import make_upload
from tests.support.requirements import build_environment

CONTENT = b"1 Q0 d1 1 2.5 tag\n" * 1000


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda content: make_zip({"a/": b"", "a/run": content, "__MACOSX/a/._run": b"x"}),
    "tar": lambda content: make_tar({"./run": content, "./._run": b"x"}),
    "gzip in zip": lambda content: make_zip({"run.gz": gzip.compress(content)}),
}


@pytest.mark.parametrize("compress", [bytes, *PACKERS.values()], ids=["plain", *PACKERS])
def test_compression_is_detected_from_content_not_file_name(compress, tmp_path):
    (tmp_path / "run.xz").write_bytes(compress(CONTENT))
    upload = make_upload(compress(CONTENT))
    for source in (tmp_path / "run.xz", upload, upload):
        assert read_bytes(source, len(CONTENT), "LIMIT") == CONTENT
        with pytest.raises(InputError, match="17,999 bytes.*raise LIMIT"):
            read_bytes(source, len(CONTENT) - 1, "LIMIT")


def test_zstd_is_decompressed(tmp_path):
    with xopen(tmp_path / "run.zst", "wb", threads=0) as file:
        file.write(CONTENT)
    assert read_bytes(tmp_path / "run.zst", 10**6, "LIMIT") == CONTENT


@pytest.mark.parametrize("archive_format", PACKERS)
def test_truncated_archive_is_refused(archive_format):
    archive_bytes = PACKERS[archive_format](CONTENT)
    with pytest.raises(InputError, match="damaged or cut short"):
        read_bytes(make_upload(archive_bytes[: len(archive_bytes) * 2 // 3]), 10**6, "LIMIT")


@pytest.mark.parametrize(
    ("content", "expected_reason"),
    [
        (make_zip({"a": b"1", "b": b"2"}), r"more than one file \(a, b\)"),
        (make_zip({}), "empty archive"),
        (b"Rar!\x1a\x07\x00", "packed with RAR"),
    ],
)
def test_archive_without_exactly_one_readable_member_is_refused(content, expected_reason):
    with pytest.raises(InputError, match=expected_reason):
        read_bytes(make_upload(content), 100, "LIMIT")


def test_missing_file_error_names_the_path(tmp_path):
    with pytest.raises(InputError, match="absent: cannot be opened"):
        read_bytes(tmp_path / "absent", 100, "LIMIT")


def test_iterate_members_recurses_into_directories_and_archives(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1"))
    (tmp_path / ".DS_Store").write_bytes(b"x")
    (tmp_path / "b/c.tgz").write_bytes(make_tar({"d.zip": make_zip({"e": b"2"}), "f": b"3"}))
    members = [(path, stream.read()) for path, stream in iterate_members(tmp_path)]
    assert members == [("a.gz", b"1"), ("b/c.tgz/d.zip/e", b"2"), ("b/c.tgz/f", b"3")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_without_a_warning(encoding):
    report = Report("file")
    text = "1\tLes élèves de Genève\n2\tZürich\n"
    assert decode_text(text.encode(encoding), report) == text
    assert not report.problems


@pytest.mark.parametrize(
    ("text", "encoding", "language"),
    [
        ("Les élèves de Genève préfèrent l’été à Noël.", "cp1252", None),
        ("Найти документы о выборах президента в России.", "cp1251", None),
        ("Найти документы о выборах президента в России.", "koi8-r", "ru"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "cp1250", "cs"),
        ("查找有关中国经济发展和改革的文章。", "gb18030", None),
    ],
)
def test_legacy_encoding_is_detected_and_reported(text, encoding, language):
    report = Report("file")
    assert decode_text(text.encode(encoding), report, language) == text
    assert encoding in report.lines()[0]


@pytest.mark.parametrize("text", ["1\t€5 – ½\n", "1 0 d×7±2 1\n", "1\tcharset=gb18030 été\n"])
def test_valid_utf8_is_never_read_as_a_legacy_encoding(text):
    assert decode_text(text.encode(), Report("file")) == text


def test_language_selects_encoding_of_mostly_ascii_file():
    text = "1\tplain words\n" * 5000 + "2\tвыборы президента\n" + "3\tplain words\n" * 700
    assert decode_text(text.encode("cp1251"), Report("file"), "ru") == text


@pytest.mark.parametrize(
    ("encoding", "text"), [("Big5", "流浪狗問題"), ("ISO-8859-2", "Příliš žluťoučký kůň")]
)
def test_xml_declaration_selects_the_encoding(encoding, text):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<title>{text}</title>'
    assert decode_text(text.encode(encoding), Report("file")) == text


def test_wrong_explicit_encoding_is_refused_with_the_line():
    with pytest.raises(InputError, match="file:2: is not utf-8"):
        decode_text(b"a\n\xe9\n", Report("file"), encoding="utf-8")
    with pytest.raises(InputError, match="klingon is not a known encoding"):
        decode_text(b"a", Report("file"), encoding="klingon")


def test_plain_file_does_not_import_xopen_or_charset_normalizer():
    script = (
        "import sys; from cranfield.formats import files; from cranfield.diagnostics import Report;"
        "from cranfield.formats.encodings import decode_text;"
        "decode_text(files.read_bytes(files.__file__, 10**6, ''), Report(''));"
        "print({'xopen', 'charset_normalizer'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=build_environment())
        == b"set()\n"
    )
