"""The readers' fuzzer's seed corpus and its dictionary of tokens."""

import io
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from xopen import xopen


def _encode_samples(*texts: str) -> list[bytes]:
    return [*map(str.encode, texts), texts[0].encode("utf-16"), texts[0].encode("cp1252")]


def _compress(content: bytes, compression: str) -> bytes:
    class UnclosableBuffer(io.BytesIO):
        def close(self) -> None:
            """Do nothing, so that the content is readable after xopen closes its output."""

    with xopen(buffer := UnclosableBuffer(), "wb", threads=0, format=compression) as stream:
        stream.write(content)
    return buffer.getvalue()


def _build_zip(content: bytes) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/é.txt", content)
    return buffer.getvalue()


def _build_tar(content: bytes, name: str) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", encoding="latin-1") as archive:
        archive.format, entry = tarfile.GNU_FORMAT, tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()[:2048]


def _build_workbook(*rows: list[object]) -> bytes:
    book = openpyxl.Workbook()
    for row in rows:
        book.worksheets[0].append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _write_parquet(value_name: str) -> bytes:
    table = pa.table({"qid": [1, 1, 2], "docno": ["a", "é", "a"], value_name: [2.0, 1.0, 0.0]})
    pq.write_table(table, buffer := io.BytesIO(), compression="none", store_schema=False)
    return buffer.getvalue()


RUNS = _encode_samples(
    "1 Q0 a 1 2.5 tag\n1 Q0 é 2 2.5 tag\n2 Q0 a 1 -1e3 tag\n",
    "1\ta\t1\r\n1\tb\t2\r\n",
    'Title\n\nqid;docno;rank;score\n1;"a";1;2,5\n2;b;1;1\n',
    "# note\n1,Q0,a,1,2.5,tag\n",
    "qid\tdocno\trank\n1\ta\t1\n",
    '{"1": {"a": 2.5, "b": 1}, "2": {}}',
    '{"qid": 1, "docno": "a", "rank": 1, "score": 2.5}\n{"qid": "2", "docno": "b", "score": 1}\n',
    '[{"meta": {"a": [1]}, "query_id": "1",\n"doc_id": "a", "rank": 1.0}]',
    "# docno qid score\na 1 3\n#b 1 2\n",
    "1 a 3.0\n1 b 2.0\n2 a 1.5\n",
    "1 Q0 a 1.5 3 tag\n1 Q0 b 1.5 3 tag\n",
)
RUNS += [_write_parquet("score"), _build_workbook(["qid", "docno", "score"], [1, "a_x000D_", 2.5])]
QRELS = _encode_samples(
    "1 0 a 1\n1 0 é -1\n2 0 a 0\n1 0 a 1\n",
    "query-id\tcorpus-id\tscore\n1\ta\t2\n",
    "1 a L2\n1 b L0\n",
    "1 a 1 0 0.5\n",
    '"1","0","a","1"\n',
    '{"1": {"a": 2}}',
    '{"query-id": "1", "corpus-id": 7, "score": true}\n',
    "1 0 a 2 -1\n1 0 b 1 2\n",
    "id,query_id,product_id,rating\n0,1,a,2\n",
)
QRELS += [_write_parquet("label"), _build_workbook([1, 0, "a", 2])]
LANGUAGES = _encode_samples("a\tde\né\tfr\na\tde\n", "docno,lang\na,de\n")
TABLES = [
    *_encode_samples("Roster\n\nEmail;Team\na@example.org;Équipe\n", 'id\tteam\n1\t"a\n""b"""\n'),
    _build_workbook(["id", "title"], [1, "Owls"]),
]
TOPICS = [
    *_encode_samples(
        "<top>\n<num> Number: 051\n<title> Topic: Été\n<desc> Description:\nA &amp; b\n</top>\n",
        "<top><num>C1</num><DE-title>Eulen</DE-title><FR-title>Hiboux</FR-title></top>",
        '<?xml version="1.0" encoding="UTF-8"?><topics><topic number="1" lang="en"><query>'
        '<![CDATA[a]]></query><subtopic n="1">&#233;</subtopic><extra>{"a": 1}</extra></topic>',
        '{"_id": "1", "text": "a", "extra": {"b": [1.5]}}\n{"_id": 2, "title_de": "b"}\n',
        '{"topic_id": "1", "topics": [{"lang": "eng", "source": "original", "topic_title": "a"}]}',
        '{"1": "a", "2": {"title": "b"}}',
        "id,title,lang,extra\n1,a,de,{}\n",
        "1\ta\n2\tb\n",
        "1:1:a\n2:4:b\n",
    ),
    TABLES[-1],
]
DOCUMENTS = _encode_samples(
    "<DOC>\n<DOCNO> a </DOCNO>\n<BODY><HL>É</HL><TEXT><P>b &#233;</P></TEXT></BODY>\n</DOC>\n",
    "<DOC><DOCNO>a</DOCNO><DOCHDR>http://a\n</DOCHDR><html><title>t</title><p>b</html></DOC>",
    '<doc id="a" lang="de">b<!-- c --></doc>',
    '{"id": "a", "text": "b", "lang": "de"}\n{"_id": 1, "contents": [{"content": "c"}]}\n',
    '[\n{"id": "a",\n"html": "<p>b"}\n]',
    'id,text\na,"b\nc"\n',
    "a1\thttp://a\ttitle\tthe text\n",
)
ARCHIVES = [
    *(_compress(RUNS[0], compression) for compression in ("gz", "bz2", "xz", "zst")),
    _build_zip(RUNS[0]),
    _build_zip(_compress(RUNS[0], "gz")),
    _compress(_build_zip(RUNS[0]), "gz"),
    _build_tar(RUNS[0], "a.txt"),
    _build_tar(RUNS[0], "é.txt"),
]
CAMPAIGN_FILES = _encode_samples(
    'slug = "a"\ntitle = "É"\n[collections.c]\nlanguage = "en"\nfiles = ["file"]\n[tracks.t]\n'
    'topics.en = "file"\ngrades = { 0 = "No" }\n[tracks.t.tasks.m]\ntopic_languages = ["en"]\n'
    'collections = ["c"]\ndepth = 10\ndeadline = 2027-05-01T23:59:00Z\n'
    'runs = [{ team = "a", file = "file", query_ms = 1.5 }]\n'
)
QUESTIONS = _encode_samples(
    "F FR EN 0001 Où?\nD DE EN 0002 Was?\n",
    '<input><q q_id="1" q_group_id="2" source_lang="PT" target_lang="PT">Quem?</q></input>',
    '{"id": "1", "question": "Who?", "question_de": "Wer?", "type": "F", "answers": ["a"]}\n',
    "id,question,answer,type\n1,Who?,NIL,F\n",
    "<top><num> Number: 1\n<desc> Description:\nWho?\n</top>",
)
KEYS = _encode_samples(
    "1 (a|é)\\s+c\n1 d{2}\n",
    "id\tanswer\tlanguage\n1\ta\tde\n2\tNIL\tde\n",
    '{"id": 1, "answers": ["a"], "pattern": "b+"}\n',
)
ANSWERS = _encode_samples(
    "R F 0001 tag 0.9 a 1909 métri\nW D 0002 tag 0.1 NIL\n",
    "F,1,tag,-,a,b\n",
    "question\tconfidence\tdocument\tanswer\n1\t0,5\ta\tb\n",
    '{"question": "1", "confidence": 1, "document": "a", "answer": "b", "verdict": "R"}\n',
)
DICTIONARY_TOKENS = [
    *(
        character.encode()
        for character in " \t\r\n\v\0\x1c\x85\xa0\u2028\ufeff−²İß,;|\"'#{}[]<>&\\"
    ),
    *b'nan inf 1e999 1,5 1_0 L2 +1 1.0 -0 null true [] {} "" Q0 NIL sep= id text extra'.split(),
    *rb"\ud800 \u0000 \\ &#0; &#xD800; &#9999999; <![CDATA[ ]]> <!-- --> </ /> <html>".split(),
    *rb"<top> <num> <DOC> </DOC> <DOCNO> lang= encoding=utf-7 encoding=idna (? \p".split(),
    *b"#N/A qid: PAR1 _x000D_ qid docno rank score label".split(),
    b"9" * 30,
    b"9" * 60 + b"x" * 4,
]
