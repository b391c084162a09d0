"""Reading and writing of topic files in every supported format."""

import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranfield.diagnostics import InputError
from cranfield.formats.files import Upload
from cranfield.formats.topics import LOSSLESS_TOPIC_WRITERS, Topic, read_topics, write_topics
from cranfield.limits import Limits
from tests.support.requirements import require_shared_path


def parse_topics(content, **kwargs):
    content = content.encode() if isinstance(content, str) else content
    return read_topics(Upload("topics", io.BytesIO(content)), **kwargs)


FORMAT_CASES = {
    "early TREC": (
        "<top>\n<head> Tipster\n<num> Number:  051\n<title> Topic:  AT&T < 5 firms\n"
        "<desc> Description:\nOne\nline.\n\nNext <word> too.\n<fac> Factor(s):\n"
        "<nat> Nationality: U.S.\n</fac>\n<def> Definition(s):\n</top>",
        Topic(
            "051",
            "AT&T < 5 firms",
            "One line.\n\nNext <word> too.",
            "",
            None,
            {"head": "Tipster", "fac": "Nationality: U.S."},
        ),
    ),
    "TREC Core": (
        "<top>\n<num> Number: 321 </num>\n<title>\nOwls </title>\n<desc> Description:\nWhere?\n"
        "</desc>\n<narr> Narrative\nAny <i>barn</i> owl.\n</narr>\n</top>",
        Topic("321", "Owls", "Where?", "Any barn owl."),
    ),
    "Microblog": (
        "<top>\n<num> Number: MB051 </num>\n<query> <3 owls </query>\n"
        "<querytweettime> 0035 </querytweettime>\n</top>",
        Topic("MB051", "<3 owls", extra={"querytweettime": "0035"}),
    ),
    "description only": (
        "Notes on this set\n\n<top><num> Number: 201 <desc> Description: Why? </top>",
        Topic("201", "", "Why?"),
    ),
    "CLEF 2000": (
        "<top>\n<num> C001\n<D-title>\nEulen\n<D-desc>\nWo?\n<D-narr>\nAlle.\n</top>",
        Topic("C001", "Eulen", "Wo?", "Alle.", "de"),
    ),
    "CLEF 2008": (
        '<topics><topic lang="FR"><identifier>10.2452/1-AH</identifier><title>'
        "L&apos;&#233;t&eacute; &amp;lt; x&notice</title><!-- <topic> -->"
        "<description><![CDATA[a <b> &amp; c]]>"
        "</description><narrative/></topic></topics>",
        Topic("10.2452/1-AH", "L'été &lt; x&notice", "a <b> &amp; c", "", "fr"),
    ),
    "NTCIR CLIR": (
        "<TOPIC>\n<NUM>003</NUM>\n<SLANG>CH</SLANG>\n<TLANG>KR</TLANG>\n<TITLE>올빼미</TITLE>\n"
        "<DESC>d</DESC>\n<NARR>\n<BACK>Back.</BACK><REL>Rel.</REL>\n</NARR>\n<CONC>c</CONC>"
        "</TOPIC>",
        Topic("003", "올빼미", "d", "Back.\n\nRel.", "ko", {"slang": "CH", "conc": "c"}),
    ),
    "NTCIR-1": ("<TOPIC q=0001>\n<TITLE>\nロボット\n</TITLE>\n</TOPIC>", Topic("0001", "ロボット")),
    "TREC Web": (
        '<web><topic number="1" type="faceted"><query>owls</query><description>d</description>'
        '<subtopic number="1">a</subtopic><subtopic number="2">b</subtopic></topic></web>',
        Topic(
            "1",
            "owls",
            "d",
            "",
            None,
            {
                "type": "faceted",
                "subtopic": [{"number": "1", "text": "a"}, {"number": "2", "text": "b"}],
            },
        ),
    ),
    "only text": (
        '<topics><topic number="7">\nA patient.\n</topic></topics>',
        Topic("7", "A patient."),
    ),
    "other names": ("<set><need><id>7</id><text>owls</text></need></set>", Topic("7", "owls")),
    "Terabyte": ("7:owls: barn, snowy, and other\n", Topic("7", "owls: barn, snowy, and other")),
    "blanks": ("q7   barn owls\n", Topic("q7", "barn owls")),
    "phrase in TSV": ('7\t"barn owls"\n', Topic("7", '"barn owls"')),
    "stray quote in TSV": ('7\t"barn owls, 12\n', Topic("7", '"barn owls, 12')),
    "quoted TSV": ('7\t"the ""barn"" owl"\n', Topic("7", 'the "barn" owl')),
    "a query like a header": ("7\ttitle\tnumber\n", Topic("7", "title", "number")),
    "commented JSON": ('// ours\n{"id": 7, "title": "owls"}\n# end', Topic("7", "owls")),
    "CSV": (
        'Our topics;;\n\nTopic ID;TITLE;Desc;Made by\n;;\n007;"a; b";"c\nd";me\n',
        Topic("007", "a; b", "c\nd", extra={"made_by": "me"}),
    ),
    "BEIR": (
        '{"_id": "7", "text": "owls", "metadata": {}}',
        Topic("7", "owls", extra={"metadata": {}}),
    ),
    "JSON array": ('[\n{"qid": 7,\n "query": "owls \\ud83d"}\n]', Topic("7", "owls \ufffd")),
    "JSON by id": ('{"7": "owls"}', Topic("7", "owls")),
}


@pytest.mark.parametrize("form", FORMAT_CASES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_campaign_format_parses_to_expected_topic(form, encoding, line_end):
    content, expected = FORMAT_CASES[form]
    assert parse_topics(content.replace("\n", line_end).encode(encoding)).topics == [expected]


def test_million_query_priorities_are_not_part_of_the_query():
    topics = parse_topics("20001:1:owls\n20002:4:10:30 train\n").topics
    assert [(topic.title, topic.extra["priority"]) for topic in topics] == [
        ("owls", "1"),
        ("10:30 train", "4"),
    ]


def test_missing_opening_or_closing_tag_loses_no_topic():
    topics = parse_topics(
        "<topics>\n<num>1</num><title>a</title></top>\n<top><num>2</num><title>b</title>\n"
        "<top><num>3</num><title>c</titel></top>\n<num>4</num><title>d</title></top></topics>"
    ).topics
    assert [(topic.id, topic.title) for topic in topics] == list(zip("1234", "abcd", strict=True))


VERSIONS = [
    {"lang": "deu", "source": "mt-system", "topic_title": "Heulen"},
    {"lang": "deu", "source": "human translation", "topic_title": "Eulen"},
    {"lang": "eng", "source": "original", "topic_title": "Owls"},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"topic_id": "1", "topics": VERSIONS}),
        "<top><num>1<EN-title>Owls<DE-title>Eulen</top>",
        '<topic><number>1</number><title xml:lang="en">Owls</title><title lang=de>Eulen</title>',
        "id,title_en,Title (DE)\n1,Owls,Eulen",
        "id,language,title\n1,English,Owls\n1,German,Eulen",
    ],
)
def test_language_selects_the_human_translation(content):
    assert [topic.title for topic in parse_topics(content, language="German").topics] == ["Eulen"]
    result = parse_topics(content)
    assert [(topic.language, topic.title) for topic in result.topics] == [("en", "Owls")]
    assert [(topic.language, topic.title) for topic in result.translations] == [("de", "Eulen")]
    with pytest.raises(InputError, match="in English, German, and none in Spanish"):
        parse_topics(content, language="es")


def test_strip_zeros_changes_only_integer_ids():
    topics = parse_topics("051\ta\n000\tb\n07-AH\tc\n", strip_zeros=True).topics
    assert [topic.id for topic in topics] == ["51", "0", "07-AH"]


def test_file_that_ends_inside_a_topic_gets_a_warning():
    result = parse_topics("<top><num>1<title>a</top>\n<top><num>2<title>ow")
    assert result.report.lines()[0].startswith("topics:2: warning: the file ends inside this topic")


def test_identical_repeat_is_a_warning():
    repeated = parse_topics("1\ta\n1\ta\n")
    assert len(repeated.topics) == 1
    assert repeated.report.lines()[0].startswith("topics:2: warning: topic 1 is already at line 1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "topics: holds no topics"),
        ("<html><body>Not found</body></html>", "topics: holds no topics"),
        ("1\ta\n\n1\tb\n", "topics:3: topic 1 is already at line 1, with other text"),
        ("<top><num>1<title>a</top>\n<top>\n<title>b</top>", "topics:2: this topic has no id"),
        ("<top><num>1<title>a\n<num>2<title>b</top>", "topics:1: the topic's id is"),
        ("1\ta\n2\tb\nrest of b\n", 'topics:3: the topic id "rest of b" holds a blank'),
        ("<top><num>1<title>a</top><title>b</top>", "topics:1: this topic has no id"),
        ("1\ta\n2\t\n", "topics:2: topic 2 has no text"),
        ("1,a\n2,b, or c\n", "topics:2: has 3 cells"),
        ('id,title\n1,"a\n2,b\n', "topics:2: this row's quotes are broken"),
        ('{"id": 1, "title": "a"}\n{"id": 2,\n', "topics:2: is not JSON"),
        ("1" * 513 + "\ta", "raise POOLHOUSE_MAX_ID_BYTES"),
    ],
)
def test_invalid_topic_file_is_refused_with_its_line(content, message):
    with pytest.raises(InputError, match=message):
        parse_topics(content)


TEXT_FRAGMENTS = [
    "a",
    "é",
    " ",
    "\n",
    "\t",
    '"',
    "'",
    "=",
    "&",
    "&amp;",
    "<",
    ">",
    "<top>",
    "<b>",
    "</top>",
]
TEXT_FRAGMENTS += [
    "<!--",
    "Topic:",
    "Narrative",
    "Description:",
    "#",
    ",",
    ";",
    "\\ud800",
    "\u2028",
]
TEXT = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=6).map(
    lambda parts: "".join(parts).strip()
)
NAMES = [
    "image",
    "query",
    "question",
    "number",
    "desc",
    "Made by",
    "title_de",
    "extra",
    "time",
    "p",
]
TOPIC = st.builds(
    Topic,
    id=st.sampled_from(["1", "051", "q-a", "-2", "#3", "10.2452/1-AH", "a&b<c>", "id"]),
    title=TEXT.filter(bool),
    description=TEXT,
    narrative=TEXT,
    language=st.sampled_from([None, "de", "pt-BR"]),
    extra=st.dictionaries(
        st.sampled_from(NAMES), TEXT | st.lists(TEXT) | st.integers(), max_size=3
    ),
)


@pytest.mark.parametrize("format", LOSSLESS_TOPIC_WRITERS)
@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(TOPIC, min_size=1, max_size=3, unique_by=lambda topic: topic.id))
def test_written_topics_round_trip(format, topics):
    content = write_topics(topics, format)
    assert parse_topics(content).topics == topics
    if format == "xml":
        parsed = ElementTree.fromstring(content)
        assert [element.text for element in parsed.iter("title")] == [
            topic.title for topic in topics
        ]


def test_trec_writer_uses_the_classic_layout():
    assert write_topics([Topic("7", "AT&T", "Who?", "Any.")], "trec").decode() == (
        "<top>\n\n<num> Number: 7\n\n<title> AT&T\n\n"
        "<desc> Description:\nWho?\n\n<narr> Narrative:\nAny.\n\n</top>\n"
    )


def test_tsv_writer_escapes_formulas():
    assert write_topics([Topic("7", "=1+1")], "tsv") == b"id\ttitle\n7\t'=1+1\n"


TOPIC_COUNT_BY_FILE = {
    "forms/topics/GeoCLEF-2006-topics-in-Portuguese-final-Apr-28-2006-revised.xml": 25,
    "forms/topics/German_topics_AH-TEL-MONO-EN-CLEF2008.xml": 50,
    "forms/topics/clef2015.test.queries-AR.xml": 66,
    "forms/topics/clef2015.test.queries-FR-auto.xml": 66,
    "forms/topics/fa_topics.xml": 100,
    "forms/topics/query-train.xml": 10,
    "forms/topics/topics.adhoc.401-450.txt": 50,
    "forms/topics/topics.adhoc.51-100.txt": 50,
    "forms/topics/topics.clef06fr.x2fr.zh.txt": 49,
    "forms/topics/topics.covid-round5.xml": 50,
    "forms/topics/topics.dl19-passage.txt": 43,
    "forms/topics/topics.fire12hi.176-225.txt": 50,
    "forms/topics/topics.trec02ar-ar.txt": 50,
    "forms/topics/topics.web.1-50.txt": 50,
    "forms/topics/www3topics-E.xml": 80,
    "vaswani/topics.trec": 93,
    "xquad/topics/hi.xml": 60,
    "ehealth2015/topics/fa.tsv": 66,
}


def list_words(value):
    if isinstance(value, dict):
        return list_words(value["text"]) if "text" in value else list_words(list(value.values()))
    return (
        [word for item in value for word in list_words(item)]
        if isinstance(value, list)
        else value.split()
    )


@pytest.mark.parametrize("file", TOPIC_COUNT_BY_FILE)
def test_real_files_keep_every_topic_and_every_word(file):
    path = require_shared_path(f"data/{file}")
    topics = read_topics(path).topics
    assert len(topics) == TOPIC_COUNT_BY_FILE[file]
    text = path.read_text(encoding="latin-1" if "GeoCLEF" in file else "utf-8-sig")
    text = re.sub(r"(?s)<!DOCTYPE.*?\]>|<topic number=\"(\d+)\"[^>]*>", r" \1 ", text)
    labels = r"Number|Topic|Description|Narrative|Summary|Domain|\w+\(s\)"
    text = re.sub(rf"<[/?\w][^<>]*>(\s*({labels}):)?", " ", text)
    for entity, character in {"&apos;": "'", "&quot;": '"', "&amp;": "&"}.items():
        text = text.replace(entity, character)
    for topic in topics:
        topic.extra.pop("type", None)
    actual_words = list_words(
        [
            [topic.id, topic.title, topic.description, topic.narrative, topic.extra]
            for topic in topics
        ]
    )
    assert sorted(actual_words) == sorted(text.split())
    for format in LOSSLESS_TOPIC_WRITERS:
        assert parse_topics(write_topics(topics, format)).topics == topics


def test_real_json_lines_keep_their_texts_and_other_fields():
    path = require_shared_path("data/forms/topics/queries.jsonl")
    records = map(json.loads, path.read_bytes().splitlines())
    expected = [
        Topic(record["_id"], record["text"].strip(), extra={"metadata": record["metadata"]})
        for record in records
    ]
    assert read_topics(path).topics == expected

    path = require_shared_path("data/forms/topics/dev.topics.v1-0.jsonl")
    chinese = {topic.id: topic for topic in read_topics(path, language="zho").topics}
    assert len(chinese) == 15
    description = "与对地球构成撞击危害的小行星相关的文章。"
    assert replace(chinese["1"], extra={}) == Topic("1", "小行星危害地球", description, "", "zh")
    assert chinese["1"].extra["report"]["date"] == "2019-01-06"


UNCOMMON_FORMAT_CASES = {
    "Indri": (
        "<parameters><query><type>x</type><number>7</number><text>Owls</text></query></parameters>",
        [Topic("7", "Owls", extra={"type": "x"})],
    ),
    "as documents": ("<DOC>\n<DOCNO> 7 </DOCNO>\nOwls\n</DOC>", [Topic("7", "Owls")]),
    "Genomics": ("<7>Which [OWLS]?\n<8>Why?", [Topic("7", "Which [OWLS]?"), Topic("8", "Why?")]),
    "a closing tag without its slash": (
        "<top>\n<num>7</num><title>Owls</title>\n<url>http://a/<url>\n</top>",
        [Topic("7", "Owls", extra={"url": "http://a/"})],
    ),
    "eHealth 2018": (
        "<queries><query><id>7</id><en>Owls</en><de>Eulen</de></query></queries>",
        [Topic("7", "Owls", language="en"), Topic("7", "Eulen", language="de")],
    ),
    "a column for each language": (
        "id,EN,no\n7,Owls,3\n",
        [Topic("7", "Owls", language="en", extra={"no": "3"})],
    ),
    "medical ImageCLEF": (
        "<topic><ID>7</ID><EN_DESCRIPTION>Owls</EN_DESCRIPTION></topic>",
        [Topic("7", "", "Owls", language="en")],
    ),
    "NTCIR's ACLIA": (
        '<TOPIC ID="7"><QUESTION LANG="CS">猫头鹰</QUESTION><QUESTION LANG="CT">貓頭鷹</QUESTION>'
        '</TOPIC><TOPIC ID="8"><QUESTION LANG="CS">Sovy</QUESTION></TOPIC>',
        [
            Topic("7", "猫头鹰", language="zh"),
            Topic("8", "Sovy", language="cs"),
            Topic("7", "貓頭鷹", language="zh-Hant"),
        ],
    ),
    "extra fields that could not be stored": (
        r'{"id": 7, "title": "a", "extra": "{\"b\": NaN, \"c\": \"\\ud800\"}"}',
        [Topic("7", "a", extra={"b": None, "c": "\ufffd"})],
    ),
}


@pytest.mark.parametrize(
    ("content", "expected"), UNCOMMON_FORMAT_CASES.values(), ids=UNCOMMON_FORMAT_CASES
)
def test_uncommon_format_keeps_all_fields(content, expected):
    result = parse_topics(content)
    assert result.topics + result.translations == expected


@pytest.mark.parametrize("content", ["1\ta\r" * 4, '{"id": 1}' * 4, "<top><a><a><a>"])
def test_file_over_the_item_limit_is_refused(content):
    with pytest.raises(InputError, match="limit of 3 lines.*POOLHOUSE_MAX_TABLE_ITEMS"):
        parse_topics(content, limits=Limits(table_items=3))
