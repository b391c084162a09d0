"""Gold labels from assessors: double judging, agreement and adjudication."""

from uuid import uuid4

import pytest
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score

from assessments.assignments.manual import create_assignment
from assessments.models import PoolItem
from assessments.pools.items import set_twice_percent
from assessments.qrels.exports import export_qrels_version
from poolhouse.track_types.classification.label_settings import rename_label
from tests.support import factories
from tests.support.classification import (
    format_item_file,
    format_label_table,
    freeze_labels,
    import_item_text,
    make_label_site,
    send_labels,
)

# More labels than digits, and than a signed byte holds.
LABELS = [f"c{number}" for number in range(1, 201)]


def make_judged_site(first_labels, second_labels, multi_label):
    site = make_label_site(labels=LABELS, multi_label=multi_label)
    import_item_text(site, format_item_file(first_labels))
    set_twice_percent(site.track, 100, actor=None)
    site.seats = []
    for seat, labels in (("primary", first_labels), ("second", second_labels)):
        user = factories.make_user_with_role(site.campaign, "assessor", languages=["en"])
        assignment = create_assignment(site.track.topics.get(), "en", user, seat=seat, actor=None)
        site.seats.append((factories.create_client(user), assignment))
        for item_id, names in labels.items():
            assert send_labels(*site.seats[-1], item_id, names)["status"] == "saved"
    site.organizer = factories.create_client(
        factories.make_user_with_role(site.campaign, "organizer")
    )
    return site


@pytest.mark.parametrize("multi_label", [False, True])
def test_adjudicated_labels_are_frozen(db, multi_label):
    first = {"a": ["c1"], "b": ["c200"], "c": ["c200"], "d": ["c3"]}
    if multi_label:
        first |= {"a": [], "d": ["c3", "c150"]}
    second = first | {"b": ["c3"], "d": first["d"][::-1]}
    site = make_judged_site(first, second, multi_label)

    comparison = site.organizer.get(reverse("api:quality", args=site.track.url_args)).json()[
        "results"
    ][0]
    set_names = ([str(sorted(names)) for names in labels.values()] for labels in (first, second))
    assert comparison["overall"]["figures"]["cohen_kappa"] == pytest.approx(
        cohen_kappa_score(*set_names)
    )
    for name in ("quality", "adjudication"):
        assert "c200" in site.organizer.get(reverse(name, args=site.track.url_args)).text

    decision = ["c7", "c200"] if multi_label else ["c7"]
    url = reverse("adjudicate", args=[*site.track.url_args, PoolItem.objects.get(document="b").pk])
    assert "c200" in site.organizer.get(url).text
    assert site.organizer.post(url, {"grade": "labels", "labels": decision}).status_code == 302
    rename_label(site.track, "c200", "last", actor=None)
    freeze_labels(site)
    expected = format_label_table(first | {"b": decision}).replace("c200", "last")
    assert export_qrels_version(site.track.qrels_versions.get())[0].decode() == expected


def test_label_set_is_saved_once_and_only_its_author_can_decode_it(db):
    site = make_judged_site({"a": ["c1"]}, {}, multi_label=True)
    (first_client, _assignment), (client, assignment) = site.seats
    key = uuid4()
    results = [
        send_labels(client, assignment, "a", names, key=key)
        for names in (["c2", "c9"], ["c9", "c2"], ["c2"])
    ]
    assert [result["status"] for result in results] == ["saved", "duplicate", "refused"]
    assert "no label “cow”" in send_labels(client, assignment, "a", ["cow"], replaces=key)["reason"]
    grade = results[0]["current"]["grade"]
    url = reverse("api:label-sets", args=site.track.url_args, query={"grade": grade})
    assert client.get(url).json() == [{"grade": grade, "labels": ["c2", "c9"]}]
    assert first_client.get(url).json() == []
    # The code of the label c1 is not the grade of any set.
    judgment = {
        "assignment": assignment.pk,
        "document": "a",
        "grade": 1,
        "key": uuid4(),
        "replaces": key,
    }
    url = reverse("api:my-judgment-list", args=[site.campaign.slug])
    assert (
        client.post(url, {"judgments": [judgment]}, format="json").json()["results"][0]["status"]
        == "refused"
    )


def test_single_label_judgment_needs_exactly_one_label(db):
    site = make_judged_site({"a": ["c1"]}, {}, multi_label=False)
    for names in ([], ["c1", "c2"]):
        assert send_labels(*site.seats[1], "a", names)["reason"] == "Choose exactly one label."
