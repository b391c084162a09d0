"""Reading of document collections in every supported format."""

import gzip
import io
import json
import re
import tracemalloc
from xml.etree import ElementTree

import pytest

from cranfield.diagnostics import InputError, Report
from cranfield.formats import streams
from cranfield.formats.documents import read_documents
from cranfield.formats.files import Upload
from cranfield.limits import Limits
from tests.cranfield.formats.test_files import make_tar, make_zip
from tests.support.requirements import require_shared_path


def parse_documents(content, **kwargs):
    content = content.encode() if isinstance(content, str) else content
    return list(read_documents(Upload("docs", io.BytesIO(content)), **kwargs))


PAGE = "<html><title>Owls</title><script>x<y</script><p>Ba<b>rn</b>\n&amp; snowy</html><p>more"
FORMAT_CASES = {
    "LA Times": (
        "<DOC>\n<DOCNO> LA-1 </DOCNO>\n<DOCID> 9 </DOCID>\n<DATE>\n<P>\nMay 1\n</P>\n</DATE>\n"
        "<HEADLINE>\n<P>\nBig\n</P>\n<P>owls</P></HEADLINE>\n<TEXT>\n<P>One.</P>\n<P>Two.</P>\n"
        "</TEXT>\n</DOC>\n",
        ("LA-1", "One.\n\nTwo.", {"docid": "9", "date": "May 1", "title": "Big owls"}),
    ),
    "FBIS": (
        "<DOC>\n<DOCNO>F-1</DOCNO>\n<HEADER><H2>Daily</H2><H3> <TI> Owls </TI></H3></HEADER>\n"
        "<TEXT>\n<F P=105> Hoot </F></TEXT>\n</DOC>",
        ("F-1", "Hoot", {"h2": "Daily", "title": "Owls"}),
    ),
    "Federal Register": (
        "<DOC><DOCNO>FR-1</DOCNO><TEXT><!-- PJG 4700 -->&sect;&blank;1&hyph;2 &odd;</TEXT></DOC>",
        ("FR-1", "§ 1-2 &odd;", {}),
    ),
    "stray marks": (
        "<doc><docno>1</docno><text>R&D: x <y and y> z <a@b.org> <doc> <html> &amp;lt;"
        "</text></doc>",
        ("1", "R&D: x <y and y> z <a@b.org> <doc> <html> &lt;", {}),
    ),
    "news agency": (
        "<DOC><DOCNO>S.1</DOCNO><DT>94</DT><TI>Eulen</TI>"
        "<LD>Kurz.</LD><TX>Lang.</TX><TX>Mehr.</TX></DOC>",
        ("S.1", "Kurz.\n\nLang.\n\nMehr.", {"dt": "94", "title": "Eulen"}),
    ),
    "Gigaword": (
        '<DOC id="G.1" type="story">\n'
        "<BODY><HEADLINE>Owls</HEADLINE><TEXT>Hoot</TEXT></BODY></DOC>",
        ("G.1", "Hoot", {"type": "story", "title": "Owls"}),
    ),
    "no text element": ("<DOC>\n<DOCNO>1</DOCNO>\nbare  words\n</DOC>", ("1", "bare  words", {})),
    "web page": (
        f"<DOC>\n<DOCNO>W-1</DOCNO>\n<DOCHDR>\nhttp://a.example/ 200\n</DOCHDR>\n{PAGE}\n</DOC>",
        (
            "W-1",
            "Barn & snowy\nmore",
            {
                "dochdr": "http://a.example/ 200",
                "html": PAGE,
                "url": "http://a.example/",
                "title": "Owls",
            },
        ),
    ),
    "BEIR": (
        '{"_id": "01", "title": "T", "text": " a\u2028b"}',
        ("01", " a\u2028b", {"title": "T"}),
    ),
    "Anserini": ('[\n{"id": 1,\n"contents": "a\\nb"}\n]', ("1", "a\nb", {})),
    "MS MARCO v2": ('{"pid": "p", "passage": "a", "docid": "d"}', ("p", "a", {"docid": "d"})),
    "paragraphs": ('{"DocID": "1", "Body": ["a", "b"]}', ("1", "a\n\nb", {})),
    "only an image": ('{"id": "1", "image": "a.png"}', ("1", "", {"image": "a.png"})),
    "fielded": ('{"id": "1", "maker": "a", "year": 2}', ("1", "a", {"maker": "a", "year": 2})),
    "MS MARCO passages": ('0\t"Hoot," it said, "hoot\n', ("0", '"Hoot," it said, "hoot', {})),
    "MS MARCO documents": (
        "D1\thttp://a.example/\tOwls\tThey hunt at night.\n",
        ("D1", "They hunt at night.", {"url": "http://a.example/", "title": "Owls"}),
    ),
    "quoted TSV": ('id\ttext\ttitle\n1\t"a ""b""\nc"\tT\n', ("1", 'a "b"\nc', {"title": "T"})),
    "CSV": ('Export\n\nDoc ID;Text;\n01 ;"a; b ";\n;\n', ("01", "a; b", {})),
}


@pytest.mark.parametrize("form", FORMAT_CASES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_collection_format_parses_to_expected_document(form, encoding, line_end):
    content, expected = FORMAT_CASES[form]
    documents = parse_documents(content.replace("\n", line_end).encode(encoding))
    assert [(document.id, document.text, document.fields) for document in documents] == [expected]


def test_document_language_overrides_the_default():
    content = '{"id": 1, "text": "a", "lang": "rus"}\n{"id": 2, "text": "b"}'
    assert [document.language for document in parse_documents(content, language="German")] == [
        "ru",
        "de",
    ]


def test_missing_opening_or_closing_tag_loses_no_document():
    content = "<DOC><DOCNO>1</DOCNO>a\n<DOC>\n<DOCNO>2</DOCNO>b</DOC><DOCNO>3</DOCNO>c</DOC>"
    actual = [(document.id, document.text, document.line) for document in parse_documents(content)]
    assert actual == [("1", "a", 1), ("2", "b", 2), ("3", "c", 3)]


WRITERS = {
    "sgml": lambda n, text: f'<DOC kind="a b">\r\n<DOCNO>{n}</DOCNO>{text}</DOC>\r\n',
    "jsonl": lambda n, text: f'{{"id": "{n}", "text": "{text}"}}\n\n',
    "json": lambda n, text: f'{{"id": "{n}", "fine": true,\n "text": "{text}"}},\n',
    "tsv": lambda n, text: f"{n}\t{text}\r\n\r\n",
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_block_boundaries_do_not_affect_documents(form, encoding, monkeypatch):
    monkeypatch.setattr(streams, "READ_BUFFER_BYTES", 128)
    texts = ["Совы охотятся ночью" + " и днём" * n for n in range(40)]
    content = "".join(WRITERS[form](n, text) for n, text in enumerate(texts)).encode(encoding)
    actual = [(document.id, document.text, document.line) for document in parse_documents(content)]
    assert actual == [(str(n), text, 2 * n + 1) for n, text in enumerate(texts)]


@pytest.mark.parametrize("form", WRITERS)
def test_memory_does_not_grow_with_the_file(form, monkeypatch):
    monkeypatch.setattr(streams, "READ_BUFFER_BYTES", 2**14)
    content = "".join(WRITERS[form](n, "word " * 800) for n in range(1000)).encode()
    source = Upload("docs", io.BytesIO(gzip.compress(content, 1)))
    tracemalloc.start()
    count = sum(1 for _ in read_documents(source))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < len(content) / 2


@pytest.mark.parametrize("form", WRITERS)
def test_document_over_the_size_limit_is_refused(form):
    content = WRITERS[form](1, "short") + WRITERS[form](2, "é" * 600)
    with pytest.raises(InputError, match="docs:3: .* 1,000 bytes.*POOLHOUSE_MAX_DOCUMENT_BYTES"):
        parse_documents(content, limits=Limits(document_bytes=1000))


@pytest.mark.parametrize("pack", [make_zip, make_tar])
def test_archive_skips_media_and_warns_of_readme(pack):
    files = {"README": b"<DOC>", "a/1.PNG": b"\x89PNG", "a/2": b"<DOC><DOCNO>2</DOCNO></DOC>"}
    report = Report("docs")
    documents = parse_documents(
        pack(files | {"b.tsv.gz": gzip.compress(b"3\tc"), "c": b""}), report=report
    )
    assert [(document.id, document.file) for document in documents] == [
        ("2", "docs/a/2"),
        ("3", "docs/b.tsv.gz"),
    ]
    assert "README was taken for a note" in report.lines()[0]
    assert "a/2:1: document 2 is empty" in report.lines()[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "docs: holds no documents"),
        (make_zip({"a.tsv": "1\ta", "b.txt": "Just prose."}), "docs/b.txt: holds no documents"),
        ("<DOC><DOCNO>1</DOCNO></DOC>\n<DOC><DOCNO>2</DOCNO>cut", "docs:2: the file ends inside"),
        ("\n<DOC><TEXT>a</TEXT></DOC>", "docs:2: this document has no id"),
        ("<DOC><DOCNO>1</DOCNO>a<DOCNO>2</DOCNO>b</DOC>", "docs:1: the document's id is"),
        ('{"id": "1", "text": "a"}\n{"id": 2, "te\n{"id": 3}', "docs:2: is not JSON"),
        ('{"id": 1.10, "text": "a"}', "docs:1: the document's id is 1.1"),
        ("1\ta\n2\tb\nwrapped\n", "docs:3: has no separator"),
        ("id,text\n1,a, b\n", "docs:2: has 3 cells"),
    ],
)
def test_invalid_document_file_is_refused_with_its_line(content, message):
    with pytest.raises(InputError, match=message):
        parse_documents(content)


def test_dutch_collection_matches_elementtree():
    path = require_shared_path("data/forms/documents/AC-1609.xml.gz")
    parsed = ElementTree.fromstring(gzip.decompress(path.read_bytes()))
    expected = [
        (record.findtext("DOCNO").strip(), record.findtext("TEXT").strip()) for record in parsed
    ]
    assert len(expected) == 221
    assert [(record.id, record.text) for record in read_documents(path)] == expected


def test_vaswani_yields_every_document():
    path = require_shared_path("data/vaswani/documents.trec.gz")
    text = gzip.decompress(path.read_bytes()).decode()
    expected = re.findall(r"(?s)<DOCNO>(\d+)</DOCNO>\s*(.*?)\s*</DOC>", text)
    assert len(expected) == 11429
    assert [(document.id, document.text) for document in read_documents(path)] == expected


@pytest.mark.parametrize("directory", ["images", "xquad/documents"])
def test_real_jsonl_directory_yields_every_record(directory):
    expected = []
    for file in sorted(require_shared_path(f"data/{directory}").glob("*.jsonl*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        expected += map(json.loads, content.splitlines())
    documents = read_documents(require_shared_path(f"data/{directory}"))
    assert [
        {"id": document.id, "text": document.text, **document.fields} for document in documents
    ] == expected


UNCOMMON_FORMAT_CASES = {
    "NTCIR-1": (
        '<REC>\n<ACCN>g-1</ACCN>\n<TITL TYPE="a">梟</TITL>\n<ABST><ABST.P>夜</ABST.P></ABST></REC>',
        ("g-1", "夜", {"title": "梟"}),
    ),
    "CLEF's TEL": (
        "<record><header><id>oai:1</id></header><document><dc:title>Owls</dc:title></document>"
        "<document>Birds</document></record>",
        ("oai:1", "Owls\nBirds", {}),
    ),
    "records under a root named document": (
        "<document><record><id>1</id><text>Owls</text></record></document>",
        ("1", "Owls", {}),
    ),
    "an id element beside the id attribute": (
        '<DOC id="1"><ID>2</ID><TEXT>Owls</TEXT></DOC>',
        ("1", "Owls", {"other_id": "2"}),
    ),
    "ClueWeb22": ('{"ClueWeb22-ID": "c-1", "Clean-Text": "Owls"}', ("c-1", "Owls", {})),
}


@pytest.mark.parametrize(
    ("content", "expected"), UNCOMMON_FORMAT_CASES.values(), ids=UNCOMMON_FORMAT_CASES
)
def test_uncommon_format_keeps_all_fields(content, expected):
    assert [
        (document.id, document.text, document.fields) for document in parse_documents(content)
    ] == [expected]


def test_file_name_that_is_not_unicode_can_be_stored(tmp_path):
    name = "caf\udce9.tsv"
    (tmp_path / name).write_text("d1\tOwls\n")
    assert [document.file for document in read_documents(tmp_path)] == [f"{tmp_path}/caf\ufffd.tsv"]
    assert [document.file for document in parse_documents(make_tar({name: b"d1\tOwls\n"}))] == [
        "docs/caf\ufffd.tsv"
    ]


def test_report_holds_no_control_characters_from_the_file():
    with pytest.raises(InputError, match=re.escape(r'id "a\x00 \x1b[2J" holds a blank')):
        parse_documents("id\ttext\na\0 \x1b[2J\tOwls\n")


def test_page_that_never_closes_its_tags_keeps_all_its_words():
    page = "<html>" + "<div>owl</b>" * 3000 + "<script>x</script><p>end"
    (document,) = parse_documents(json.dumps({"id": "1", "html": page}))
    assert document.text.split() == ["owl"] * 3000 + ["end"]
