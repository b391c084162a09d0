"""Document sanitizing, term highlighting and pagination."""

import pytest
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from assessments.rendering.documents import build_display
from assessments.rendering.highlighter import Highlighter
from assessments.rendering.sanitizer import sanitize_html
from tests.support.assignments import make_assignment_fixture
from tests.support.factories import create_client


def parse_fragment(markup):
    return html.fragment_fromstring(markup, create_parent="div")


def get_highlighted_terms(markup):
    return [element.text for element in parse_fragment(markup).iter("mark")]


def render_document(assignment_fixture, index=0):
    return render_to_string(
        "assessments/rendering/document.html",
        {"shown": build_display(assignment_fixture.items[index])},
    )


@pytest.mark.parametrize(
    "language, topic, text, expected",
    [
        ("en", "The running bees", "🐝 A bee runs to the hive.", ["bee", "runs"]),
        ("de", "Häuser", "Das Haus der Maus", ["Haus"]),
        ("ru", "пчела", "Мёд у пчелы", ["пчелы"]),
        ("ar", "كتاب", "قرأت الكتاب أمس", ["الكتاب"]),
        ("hi", "किताब", "मेरी किताबें यहाँ हैं", ["किताबें"]),
        ("zh", "蜜蜂死亡", "农药使蜜蜂大量死亡", ["蜜蜂", "死亡"]),
    ],
)
def test_inflected_topic_terms_are_highlighted(language, topic, text, expected):
    assert (
        get_highlighted_terms(Highlighter(language, topic).highlight_texts([text])[0]) == expected
    )


@given(
    st.lists(st.lists(st.sampled_from([*"<>&\"' \n蜜蜂死🐝", "bee", "amp;", "<b>"])).map("".join))
)
def test_highlighting_preserves_text_and_adds_only_mark_elements(texts):
    highlighted_texts = Highlighter("en", "bee amp 蜜蜂", "蜂死 b").highlight_texts(texts)
    trees = [parse_fragment(f"|{markup}") for markup in highlighted_texts]
    assert [tree.text_content()[1:] for tree in trees] == texts
    assert {child.tag for tree in trees for child in tree.iterdescendants()} <= {"mark"}


def test_sanitizer_keeps_text_and_structure_and_removes_active_content():
    source = """<base href="/x"><meta http-equiv=refresh content=0><style>p {}</style>
    <form action=/x><input value=v></form><svg onload=x><image href=/x /></svg><object data=/x>
    </object><p id=reader class=tile style="color: red" onclick=x data-grade=1>Bees &amp; &lt;b&gt;
    <a href="/x">link</a><img src=/x srcset="/x 2x" alt='bees > "wasps"'><script>bees()</script>
    <table background=/x><tr><td colspan=2>bee</table>"""
    markup = sanitize_html(source, Highlighter("en", "bee amp"))
    tree = parse_fragment(markup)
    attributes = [pair for element in tree.iter() for pair in element.items()]
    assert attributes == [("alt", 'bees > "wasps"'), ("colspan", "2")]
    assert tree.text_content().split() == ["Bees", "&", "<b>", "link", "bee"]
    assert get_highlighted_terms(markup) == ["Bees", "bee"]


def test_highlighted_terms_come_from_topic_text_in_document_language(db):
    text = "Bienen, bees und Gift"
    assignment_fixture = make_assignment_fixture(
        [{"text": text, "language": language} for language in ("de", "en", "fr")]
    )
    assignment_fixture.topic.texts.create(language="de", title="Biene", narrative="Gift")
    assert [
        get_highlighted_terms(render_document(assignment_fixture, index)) for index in range(3)
    ] == [["Bienen"], ["bees"], ["bees"]]


def test_missing_document_shows_id_and_links_only_http_urls(db):
    assignment_fixture = make_assignment_fixture(
        1, absent=["javascript:<b>x", "http://example.org/?a=1&b"]
    )
    script_id_tree, http_id_tree = (
        parse_fragment(render_document(assignment_fixture, 1)),
        parse_fragment(render_document(assignment_fixture, 2)),
    )
    assert script_id_tree.findtext(".//code") == "javascript:<b>x"
    assert script_id_tree.findall(".//a") == []
    assert http_id_tree.find(".//a").get("href") == "http://example.org/?a=1&b"


@pytest.mark.parametrize(
    "record, expected_letter_count",
    [
        ({"text": "ab. " * 40_000}, 80_000),
        ({"text": "a" * 80_000}, 80_000),
        ({"text": "a." + " " * 80_000 + "b"}, 2),
        ({"text": "a", "title": "b" * 30_000, "x": "ab" * 30_000}, 90_001),
        ({"html": "<div>" * 13_000 + "ab " * 20_000}, 40_000),
    ],
    ids=["sentences", "one word", "blanks", "fields", "nested page"],
)
def test_long_document_is_split_into_chunks_without_loss(db, record, expected_letter_count):
    assignment_fixture = make_assignment_fixture([record])
    client = create_client(assignment_fixture.assessor)
    first_markup = render_document(assignment_fixture)
    assert len(first_markup) < 15_000
    chunk, text = parse_fragment(first_markup).find_class("document-content")[0], ""
    while True:
        more_button = chunk.find(".//button")
        if more_button is not None:
            more_button.drop_tree()
        text += chunk.text_content()
        if more_button is None:
            break
        chunk = parse_fragment(client.get(more_button.get("data-more")).json()[0]["html"])
    assert text.count("a") + text.count("b") == expected_letter_count


def test_cached_matches_depend_on_language_and_terms():
    text = "Die Häuser die"
    cases = [("de", "Haus", ["Häuser"]), ("en", "Haus", []), ("en", "die", ["Die", "die"])]
    for language, topic, expected in [*cases, *cases]:
        [markup] = Highlighter(language, topic).highlight_texts([text])
        assert get_highlighted_terms(markup) == expected
