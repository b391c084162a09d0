"""Agreement between any two judgment sources, in the page and the API."""

import gzip
import random
import re
from collections import Counter

import pytest

from assessments.judgments.imports import withdraw_source
from tests.support import factories
from tests.support.judgments import (
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)
from tests.support.requirements import require_shared_path

pytestmark = pytest.mark.django_db


def create_organizer_client(track):
    return factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))


def get_results(client, track, url_name="api:quality", *args, **query):
    return client.get(get_track_url(url_name, track, *args), query).data["results"]


def build_expected_matrix(first_grades, second_grades, topic=None):
    counts = Counter(
        (grade, second_grades[item])
        for item, grade in first_grades.items()
        if item in second_grades and topic in (None, item[0])
    )
    return [[counts[first, second] for second in range(3)] for first in range(3)]


def test_every_two_sources_match_a_direct_count():
    track, generator = make_graded_track(), random.Random(1)
    client, assessor = create_organizer_client(track), factories.make_user()
    items = [(topic, f"d{index}") for topic in "12" for index in range(12)]
    grades = {
        name: {item: generator.randint(-1, 2) for item in generator.sample(items, 18)}
        for name in ("Assessors", "lab", "model-a", "model-b")
    }
    for (topic, document), grade in grades["Assessors"].items():
        if grade >= 0:
            make_judgment(get_or_create_pool_item(track, topic, document), grade, assessor=assessor)
    for name in ("lab", "model-a", "model-b"):
        text = "".join(f"{item[0]} 0 {item[1]} {grade}\n" for item, grade in grades[name].items())
        import_test_judgments(track, text, name, kind="people" if name == "lab" else "model")

    compared_sides = set()
    for reference in ("assessors", "lab", "model-a", "model-b"):
        for comparison in get_results(client, track, reference=reference)[1:]:
            names = comparison["first"], comparison["second"]
            compared_sides.add(frozenset(names))
            first, second = (grades[name] for name in names)
            assert comparison["overall"]["confusion_matrix"] == build_expected_matrix(first, second)
            assert comparison["is_model_labelled"] == any("model" in name for name in names)
            topics = get_results(client, track, "api:quality-topics", comparison["key"])
            assert [row["confusion_matrix"] for row in topics] == [
                build_expected_matrix(first, second, topic) for topic in "12"
            ]
    assert len(compared_sides) == 6


def test_page_compares_with_the_human_import_if_assessors_have_not_judged():
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n1 0 b 1\n1 0 c 0\n1 0 d 0\n", "<b>llm</b>", kind="model")
    import_test_judgments(track, "1 0 a 1\n1 0 b 0\n1 0 c 0\n1 0 d 0\n", "nist")
    import_test_judgments(track, "1 0 a 0\n1 0 b 1\n", "worse", kind="model")
    page = create_organizer_client(track).get(get_track_url("quality", track))
    comparison = page.context["selected_comparison"]
    assert (comparison.first, comparison.second) == ("nist", "<b>llm</b>")
    assert [row.second for row in page.context["comparisons"]] == ["<b>llm</b>", "worse", "nist"]
    # Observed agreement is 3/4, and chance agreement is 1/4 * 1/2 + 3/4 * 1/2.
    assert comparison.overall.figures["cohen_kappa"] == 0.5
    # The same grade for 3 of 4, overlap 1/2, kappa, and alpha = 1 - (2/8) / (30/56).
    row_cells = re.findall(r'<td class="number">([\d.]+)</td>', page.text)
    assert row_cells[:5] == ["4", "0.7500", "0.5000", "0.5000", "0.5333"]
    assert "Model-labelled" in page.text and "<b>llm" not in page.text
    assert "Adjudicate against" not in page.text


def test_comparison_follows_replaced_and_withdrawn_sources_and_rejected_topics():
    track = make_graded_track()
    client = create_organizer_client(track)
    import_test_judgments(track, "1 0 a 1\n2 0 b 1\n", "lab")
    import_test_judgments(track, "1 0 a 1\n2 0 b 0\n", "other")

    def get_comparison():
        [comparison] = get_results(client, track, reference="lab", kind="sources")
        return comparison

    assert get_comparison()["overall"]["figures"]["raw_agreement"] == 1 / 2
    source, _report, _is_new = import_test_judgments(track, "1 0 a 1\n2 0 b 1\n", "other")
    assert get_comparison()["overall"]["figures"]["raw_agreement"] == 1
    track.topics.filter(identifier="2").update(state="rejected")
    assert get_comparison()["overall"]["figures"]["judged_by_all"] == 1

    topics_url = get_track_url("api:quality-topics", track, get_comparison()["key"])
    withdraw_source(source, actor=None)
    assert client.get(topics_url).status_code == 404
    response = client.get(get_track_url("api:quality", track), {"reference": "other"})
    assert response.status_code == 400 and "Choose among: assessors, lab" in response.text
    assert client.get(get_track_url("quality", track), {"reference": "other"}).status_code == 200


def test_sources_without_a_shared_document_have_undefined_agreement():
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n", "lab")
    import_test_judgments(track, "1 0 b 1\n", "other")
    client = create_organizer_client(track)
    [comparison] = get_results(client, track, reference="lab", kind="sources")
    assert comparison["overall"]["figures"]["cohen_kappa"] is None
    assert "no item in common" in client.get(get_track_url("quality", track)).text


def test_nist_and_umbrela_have_their_published_kappa():
    texts = {
        name: gzip.decompress(require_shared_path(f"data/rag2024/qrels-{name}.txt.gz").read_bytes())
        for name in ("nist", "umbrela")
    }
    # Both sides' topics that NIST judged, which are the only ones with shared documents.
    topics = {line.split()[0] for line in texts["nist"].splitlines()}
    track = make_graded_track(
        sorted(map(bytes.decode, topics)), grades={str(grade): "Grade" for grade in range(4)}
    )
    for name, text in texts.items():
        lines = [line for line in text.splitlines() if line.split()[0] in topics]
        import_test_judgments(track, b"\n".join(lines), name)
    client = create_organizer_client(track)
    [comparison] = get_results(client, track, reference="nist", kind="sources")
    assert comparison["overall"]["figures"]["judged_by_all"] == 20_429
    assert comparison["overall"]["figures"]["cohen_kappa"] == pytest.approx(0.2873, abs=5e-5)
