"""Reading a topic's judgments, and adjudicating any of them."""

from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from lxml import html

from assessments.models import PoolItem
from assessments.quality.topic_judgments import JudgmentFilters, TopicJudgments
from campaign.models import Role
from campaign.storage.files import load_table
from campaign.teams.agreements import set_agreement
from cranfield.qa.answers import GRADE_BY_VERDICT
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)
from tests.support.nuggets import HEIGHT_NUGGET, WINDY, judge_open_items, make_nugget_fixture
from tests.support.qa import make_qa_fixture

pytestmark = pytest.mark.django_db


@pytest.fixture
def topic():
    track = make_graded_track()
    topic, campaign = track.topics.get(identifier="1"), track.campaign
    topic.ann, model = (factories.make_user_with_role(campaign, "assessor") for _ in range(2))
    Role.objects.filter(user=model).update(is_model=True)
    a, b, c, d = (get_or_create_pool_item(track, "1", document) for document in "abcd")
    make_judgment(a, 0, assessor=topic.ann, comment="replaced")
    make_judgment(a, 2, assessor=topic.ann, comment="Clearly <b>on</b> topic", passage="herons")
    make_judgment(b, 1, assessor=model)
    make_judgment(c, None, assessor=topic.ann, is_flagged=True)
    make_judgment(d, None, assessor=topic.ann)
    make_judgment(get_or_create_pool_item(track, "2", "a"), 1, comment="another topic")
    import_test_judgments(track, "1 0 a 1\n1 0 x 2\n1 0 y -1\n2 0 z 1\n", name="lab")
    import_test_judgments(track, "1 0 x 0\n", name="llm", kind="model")
    topic.organizer = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    topic.page_url = f"/c/clef/tracks/adhoc/judgments/{topic.pk}/"
    topic.api_url = f"/api/v1/campaigns/clef/tracks/adhoc/topics/{topic.pk}/judgments/"
    return topic


def get_page(client, url, **query):
    return html.fromstring(client.get(url, query, follow=True).text)


def get_frozen_grades(track, **options):
    qrels = load_table(create_qrels_version(track, **options).file).filter(topic="1")
    return dict(qrels.select("document", "grade").rows())


def test_page_and_api_filter_judgments_and_mark_model_labels(topic):
    expected_rows = {
        "": "a2 b1* cNone a1 x2 x0*",
        "grade=0": "x0*",
        "grade=2": "a2 x2",
        "show=commented": "a2",
        "show=passage": "a2",
        "show=flagged": "cNone",
        "show=model": "b1* x0*",
        "show=human": "a2 cNone a1 x2",
        "show=adjudicated": "",
        "source=lab": "a1 x2",
        "source=assessors&grade=1": "b1*",
        f"assessor={topic.ann.email}": "a2 cNone",
        "q=HERON": "a2",
        "q=X": "x2 x0*",
        "q=replaced": "",
        "language=en": "a2 b1* cNone a1 x2 x0*",
    }
    for query, expected in expected_rows.items():
        rows = topic.organizer.get(f"{topic.api_url}?{query}").json()["results"]
        labels = [f"{row['document']}{row['grade']}{'*' * row['is_model']}" for row in rows]
        assert labels == expected.split(), query
        page = html.fromstring(topic.organizer.get(f"{topic.page_url}?{query}").text)
        assert [
            (row.findtext("th/code"), "Model-labelled" in row.text_content())
            for row in page.xpath("//table[@id='judgments']/tbody/tr")
        ] == [(label[0], label.endswith("*")) for label in labels], query
    assert "Clearly &lt;b&gt;on" in topic.organizer.get(topic.page_url).text
    assert "is ignored" in topic.organizer.get(topic.page_url, {"grade": "x"}).text
    assert topic.organizer.get(topic.api_url, {"source": "unknown"}).status_code == 400
    assert topic.organizer.get(topic.api_url, {"language": "de"}).json()["count"] == 0


def test_every_slice_matches_whole_list_in_constant_queries(topic):
    judgments = TopicJudgments(topic, JudgmentFilters())
    rows = judgments[:]
    for start, stop in (0, 2), (2, 4), (3, 5), (5, 9), (6, 8):
        assert judgments[start:stop] == rows[start:stop]
    query_counts = []
    for document in "", "efghijklm":
        for name in document:
            make_judgment(get_or_create_pool_item(topic.track, "1", name), 1, comment="note")
        with CaptureQueriesContext(connection) as queries:
            topic.organizer.get(topic.page_url)
        query_counts.append(len(queries))
    assert query_counts[1] <= query_counts[0]


def test_undisputed_judgment_is_adjudicated_from_filtered_list(topic):
    client = topic.organizer
    page = get_page(client, "/c/clef/tracks/adhoc/judgments/", topic="1", show="commented")
    (case_url,) = page.xpath("//table[@id='judgments']//a/@href")
    location = client.post(case_url, {"grade": 0, "comment": "Off topic"})["Location"]
    assert location.startswith(f"{topic.page_url}?show=commented#item-")
    assert get_frozen_grades(topic.track)["a"] == 0
    rows = client.get(topic.api_url, {"show": "adjudicated"}).json()["results"]
    assert [(row["seat"], row["grade"], row["decision"]) for row in rows] == [
        ("primary", 2, 0),
        ("adjudicator", 0, 0),
        ("", 1, 0),
    ]


def test_imported_grade_outside_pool_is_adjudicated(topic):
    client = topic.organizer
    for name in "z", "":
        assert client.post(topic.api_url, {"document": name}, format="json").status_code == 400
    case_url = client.post(topic.page_url, {"name": "x"})["Location"]
    assert "llm" in client.get(case_url).text
    item_id = client.post(topic.api_url, {"document": "x"}, format="json").json()["item"]
    assert PoolItem.objects.get(document="x", imported_grade=2).pk == item_id
    decision_url = f"/api/v1/campaigns/clef/tracks/adhoc/disagreements/{item_id}/"
    client.post(decision_url, {"grade": 1, "key": uuid4()}, format="json")
    assert get_frozen_grades(topic.track)["x"] == 1


def test_notice_of_right_answer_leads_to_its_adjudication():
    campaign = factories.make_campaign()
    assessor = factories.make_user_with_role(campaign, "assessor")
    track = make_qa_fixture(campaign, factories.make_team(campaign), assessor).track
    client = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    item = PoolItem.objects.get(topic__identifier="3")
    make_judgment(item, GRADE_BY_VERDICT["R"], assessor=assessor)
    notice_path = "//p[contains(., 'turned up')]//a/@href"
    (list_url,) = get_page(client, track.get_absolute_url()).xpath(notice_path)
    (row,) = html.fromstring(client.get(list_url, follow=True).text).xpath(
        "//table[@id='judgments']/tbody/tr"
    )
    assert "a German architect" in row.text_content()
    client.post(row.xpath(".//a/@href")[0], {"grade": GRADE_BY_VERDICT["W"]})
    assert not get_page(client, track.get_absolute_url()).xpath(notice_path)


def test_generated_answers_are_listed_by_statement():
    campaign = factories.make_campaign()
    assessor = factories.make_user_with_role(campaign, "assessor")
    site = make_nugget_fixture(campaign, factories.make_team(campaign), assessor)
    judgment_count = judge_open_items(site)
    client = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    api_url = f"/api/v1/campaigns/clef/tracks/answers/topics/{site.topic.pk}/judgments/"
    rows = client.get(api_url).json()["results"]
    page = get_page(client, "/c/clef/tracks/answers/judgments/")
    statements = page.xpath("//table[@id='judgments']//th/div/text()")
    assert statements == [row["statement"] for row in rows] and len(rows) == judgment_count
    assert {HEIGHT_NUGGET, WINDY} <= set(statements)
    case_url = page.xpath("//table[@id='judgments']//a/@href")[0]
    assert statements[0] in html.fromstring(client.get(case_url).text).text_content()
    response = client.post(api_url, {"document": "x", "answer": "y"}, format="json")
    assert "top up the pool" in response.text


def test_passages_need_data_use_agreement(topic):
    set_agreement(topic.track.campaign, "Research only.", actor=None)
    coordinator = factories.make_user_with_role(
        topic.track.campaign, "coordinator", track=topic.track
    )
    client = factories.create_client(coordinator)
    assert "agreement" in client.get(topic.page_url)["Location"]
    assert client.get(topic.api_url).status_code == 403
