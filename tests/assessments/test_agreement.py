"""Inter-assessor agreement in the pages and the API, and the adjudication queue."""

from uuid import uuid4

import pytest

from assessments.models import Judgment
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
    read_version_grades,
)

pytestmark = pytest.mark.django_db


class AgreementFixture:
    """A track with four double-judged documents. The grades differ on b (topic 1) and d (2)."""

    def __init__(self):
        self.track = make_graded_track()
        self.client = factories.create_client(
            factories.make_user_with_role(self.track.campaign, "organizer")
        )
        self.ann, self.bo = factories.make_user("ann"), factories.make_user("bo")
        self.items = {}
        for topic, document, primary_grade, second_grade in ["1a22", "1b01", "1c00", "2d21"]:
            item = self.items[document] = get_or_create_pool_item(self.track, topic, document)
            make_judgment(
                item, int(primary_grade), "primary", self.ann, comment=f"<b>on {document}</b>"
            )
            make_judgment(
                item, int(second_grade), "second", self.bo, passage=f"passage of {document}"
            )
        make_judgment(get_or_create_pool_item(self.track, "2", "once"), 1, "primary", self.ann)

    def get_results(self, url_name, *args, **query):
        return self.client.get(get_track_url(url_name, self.track, *args), query).data["results"]

    def get_overall_agreement(self, kind, **query):
        return [row["overall"] for row in self.get_results("api:quality", kind=kind, **query)]

    def get_queued_documents(self, **query):
        return [row["document"] for row in self.get_results("api:disagreements", **query)]

    def get_case_url(self, document, url_name="adjudicate"):
        return get_track_url(url_name, self.track, self.items[document].pk)


@pytest.fixture
def agreement():
    return AgreementFixture()


def test_seats_are_compared_overall_and_by_topic(agreement):
    [seats] = agreement.get_overall_agreement("seats")
    assert seats["confusion_matrix"] == [[1, 1, 0], [0, 0, 0], [0, 1, 1]]
    # Observed agreement is 1/2, and chance agreement is 1/2 * 1/4 + 1/2 * 1/4.
    assert seats["figures"]["cohen_kappa"] == pytest.approx((1 / 2 - 1 / 4) / (1 - 1 / 4))
    assert seats["figures"]["overlap"] == 2 / 3
    assert (
        agreement.get_overall_agreement("seats", relevance_level=2)[0]["figures"]["overlap"]
        == 1 / 2
    )
    first_topic, second_topic = agreement.get_results("api:quality-topics", "seats")
    assert (first_topic["topic"], first_topic["figures"]["raw_agreement"]) == ("1", 2 / 3)
    assert (second_topic["topic"], second_topic["figures"]["cohen_kappa_binary"]) == ("2", None)
    assert "0.3333" in agreement.client.get(get_track_url("quality", agreement.track)).text


def test_assessor_pair_is_compared_regardless_of_seats(agreement):
    item = get_or_create_pool_item(agreement.track, "2", "swapped")
    make_judgment(item, 2, "primary", agreement.bo)
    make_judgment(item, 0, "second", agreement.ann)
    make_judgment(item, 1, "adjudicator")
    [pair] = agreement.get_results("api:quality", kind="pair")
    assert (pair["first"], pair["second"]) == ("ann", "bo")
    assert pair["overall"]["confusion_matrix"] == [[1, 1, 1], [0, 0, 0], [0, 1, 1]]


def test_source_is_compared_with_final_assessor_grades(agreement):
    make_judgment(agreement.items["b"], 1, "adjudicator")
    import_test_judgments(
        agreement.track, "1 0 a 0\n1 0 b 1\n1 0 c -1\n1 0 unpooled 1\n", kind="model"
    )
    [source] = agreement.get_results("api:quality", kind="source")
    assert source["is_model_labelled"]
    assert source["overall"]["confusion_matrix"] == [[0, 0, 0], [0, 1, 0], [1, 0, 0]]


def test_agreement_metrics_update_after_each_change_type(agreement):
    def get_count_and_raw_agreement():
        metrics = agreement.get_overall_agreement("seats")[0]["figures"]
        return metrics["judged_by_all"], metrics["raw_agreement"]

    assert get_count_and_raw_agreement() == (4, 2 / 4)
    make_judgment(agreement.items["b"], 0, "second", agreement.bo)
    assert get_count_and_raw_agreement() == (4, 3 / 4)
    make_judgment(agreement.items["a"], None, "second", agreement.bo)
    assert get_count_and_raw_agreement() == (3, 2 / 3)
    agreement.track.topics.filter(identifier="2").delete()
    assert get_count_and_raw_agreement() == (2, 1)
    agreement.track.topics.update(identifier="renamed")
    assert [row["topic"] for row in agreement.get_results("api:quality-topics", "seats")] == [
        "renamed"
    ]


def test_judgment_committed_out_of_id_order_is_included(agreement):
    delayed_judgment = make_judgment(
        get_or_create_pool_item(agreement.track, "2", "once"), 0, "second", agreement.bo
    )
    make_judgment(agreement.items["c"], 0, "second", agreement.bo)
    Judgment.objects.filter(pk=delayed_judgment.pk).delete()
    assert agreement.get_queued_documents() == ["b", "d"]
    delayed_judgment.save()
    assert agreement.get_queued_documents() == ["b", "d", "once"]


def test_progress_and_quality_pages_load_alternately(agreement):
    for url_name in ("progress", "quality", "progress", "quality"):
        assert agreement.client.get(get_track_url(url_name, agreement.track)).status_code == 200


def test_track_without_judgments_shows_empty_states():
    track = factories.make_track(factories.make_campaign(), topics=())
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    for url_name in ("quality", "adjudication", "qrels"):
        assert 'class="empty"' in client.get(get_track_url(url_name, track)).text


def test_queue_includes_source_disagreements_only_on_request(agreement):
    import_test_judgments(agreement.track, "1 0 a 2\n1 0 c -1\n2 0 once 0\n2 0 unpooled 1\n")
    assert agreement.get_queued_documents() == ["b", "d"]
    assert agreement.get_queued_documents(against="outside") == ["b", "d", "once"]
    assert agreement.get_queued_documents(against="outside", topic="2") == ["d", "once"]
    page = agreement.client.get(
        get_track_url("adjudication", agreement.track), {"against": "outside"}
    )
    assert [row["grades"] for row in page.context["paged"]] == [[0, 1], [2, 1], [1]]


def test_adjudication_redirects_to_next_case_and_overrides_qrels_grade(agreement):
    page = agreement.client.get(agreement.get_case_url("b")).text
    assert "&lt;b&gt;on b&lt;/b&gt;" in page and "passage of b" in page and "Topic 1" in page
    assert agreement.client.post(agreement.get_case_url("d"), {"grade": 0}).url.startswith(
        agreement.get_case_url("b")
    )
    last_response = agreement.client.post(agreement.get_case_url("b"), {"grade": 2})
    assert last_response.url == get_track_url("adjudication", agreement.track) + "?split=test"
    assert agreement.get_queued_documents() == []
    assert agreement.get_queued_documents(state="decided") == ["b", "d"]
    grades = read_version_grades(create_qrels_version(agreement.track, rule="highest"))
    assert (grades["1", "b"], grades["2", "d"]) == (2, 0)


def test_duplicate_form_is_idempotent_and_stale_form_is_rejected(agreement):
    for _ in range(2):
        assert agreement.client.post(agreement.get_case_url("b"), {"grade": 2}).status_code == 302
    stale_response = agreement.client.post(
        agreement.get_case_url("b"), {"grade": 0, "comment": "my reason"}
    )
    assert "in the meantime" in stale_response.text and "my reason" in stale_response.text
    [decision] = stale_response.context["case"].history
    assert decision.grade == 2 and str(decision.key) in stale_response.text


def test_changing_and_withdrawing_adjudication_preserves_history(agreement):
    def post_decision(grade, key, replaces=None):
        body = {"grade": grade, "key": key, "replaces": replaces}
        return agreement.client.post(
            agreement.get_case_url("b", "api:disagreement"), body, format="json"
        )

    first_key, second_key = uuid4(), uuid4()
    assert post_decision(7, first_key).status_code == 400
    post_decision(2, first_key)
    assert post_decision(1, first_key).status_code == 400
    post_decision(1, second_key, first_key)
    make_judgment(agreement.items["b"], 0, "second", agreement.bo)
    assert agreement.get_queued_documents(state="decided") == ["b"]
    agreement.client.post(
        agreement.get_case_url("b"), {"grade": "withdraw", "replaces": second_key}
    )
    history = agreement.client.get(agreement.get_case_url("b", "api:disagreement")).data["history"]
    assert [entry["grade"] for entry in history] == [None, 1, 2]
    assert agreement.get_queued_documents(state="all") == ["d"]
    assert read_version_grades(create_qrels_version(agreement.track))["1", "b"] == 0


def test_item_of_another_track_returns_404(agreement):
    item = get_or_create_pool_item(factories.make_track(factories.make_campaign("other")), "1", "a")
    for url_name in ("adjudicate", "api:disagreement"):
        assert (
            agreement.client.post(
                get_track_url(url_name, agreement.track, item.pk), {"grade": 1}
            ).status_code
            == 404
        )
