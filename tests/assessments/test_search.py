"""Authors' and assessors' searches, and adding search results to the pool."""

from uuid import uuid4

import pytest
from django.urls import reverse

from assessments.assignments.manual import create_assignment
from assessments.judgments.save import save_judgment
from assessments.models import Assignment, PoolItem
from assessments.pools.build import build_pool
from assessments.pools.items import set_twice_percent
from assessments.progress.queries import get_assignment_items
from campaign.jobs import run_pending_jobs
from campaign.models import AuditEvent, Collection, Job
from runs.baselines.jobs import request_baselines
from runs.models import StoredIndex
from tests.support import factories
from tests.support.search import add_documents, add_image_documents, make_search_fixture


@pytest.fixture
def search_fixture(db):
    return make_search_fixture()


def make_search_assignment(search_fixture, **kwargs):
    """Assign topic 1 in English (pool: en1, en2). Return (assignment, client, search URL)."""
    if not PoolItem.objects.exists():
        request_baselines(search_fixture.mono, actor=None)
        run_pending_jobs()
        build_pool(search_fixture.track, actor=None)
        run_pending_jobs()
    assessor = factories.make_user_with_role(search_fixture.campaign, "assessor")
    assignment = create_assignment(search_fixture.topic, "en", assessor, actor=None, **kwargs)
    url = reverse("api:my-assignment-search", args=[search_fixture.campaign.slug, assignment.pk])
    return assignment, factories.create_client(assessor), url


def run_search(client, url, **query):
    if (response := client.get(url, query)).status_code == 202:
        run_pending_jobs()
        response = client.get(url, query)
    return response


def get_hit_values(response, field="document"):
    return [hit[field] for hit in response.json()["results"]]


def test_first_search_queues_one_index_job_and_then_matches_topic_title(search_fixture):
    url = reverse("topic-search", args=search_fixture.topic.url_args) + "?language=de"
    assert all("being indexed" in search_fixture.client.get(url).text for _ in range(2))
    assert Job.objects.filter(handler="runs.index").count() == 1
    run_pending_jobs()
    assert "Die <mark>Sonne</mark> scheint" in search_fixture.client.get(url).text
    StoredIndex.objects.all().delete()
    assert "being indexed" in search_fixture.client.get(url).text
    run_pending_jobs()
    assert "No document matches" in search_fixture.client.get(url + "&q=Mond").text


def test_results_are_paginated_with_escaped_excerpts(search_fixture):
    filler = "word " * 200
    add_documents(
        search_fixture.en, {f"x{number}": f"{filler}<b>comet</b> {filler}" for number in range(12)}
    )
    url = reverse("api:topic-search", args=search_fixture.topic.url_args)
    first_page, second_page = (
        run_search(search_fixture.client, url, language="en", q="comets", page=number)
        for number in (1, 2)
    )
    assert [response.json()["has_more"] for response in (first_page, second_page)] == [True, False]
    assert sorted(get_hit_values(first_page) + get_hit_values(second_page)) == sorted(
        f"x{number}" for number in range(12)
    )
    excerpt = get_hit_values(first_page, "excerpt_html")[0]
    assert excerpt.startswith("… word") and "&lt;b&gt;<mark>comet</mark>&lt;/b&gt;" in excerpt
    for query in [{"language": "fr"}, {"language": "en", "q": "x" * 1001}]:
        assert search_fixture.client.get(url, query).status_code == 400


def test_non_organizer_author_reads_only_unrestricted_collections(search_fixture):
    author = factories.make_user_with_role(search_fixture.campaign, "assessor")
    topic = factories.make_topic(
        search_fixture.track, "9", "solar", state="proposed", author=author
    )
    url = reverse("api:topic-search", args=topic.url_args)
    coordinator = factories.make_user_with_role(
        search_fixture.campaign, "coordinator", track=search_fixture.track
    )
    clients = [factories.create_client(user) for user in (author, coordinator)]
    assert get_hit_values(run_search(search_fixture.client, url, language="en")) == ["en1", "en2"]
    assert all("restricted" in run_search(client, url, language="en").text for client in clients)
    photos = factories.make_collection(search_fixture.campaign, "photos", is_restricted=False)
    add_image_documents(photos, {"p1": ("solar eclipse", "red")})
    search_fixture.mono.collections.add(photos)
    for client in clients:
        response = run_search(client, url, language="en")
        assert get_hit_values(response) == ["p1"]
        assert (
            client.get(image_url := get_hit_values(response, "image")[0])["Content-Type"]
            == "image/png"
        )
    Collection.objects.update(is_restricted=True)
    assert clients[0].get(image_url).status_code == 404
    other_topic_url = reverse("api:topic-search", args=search_fixture.topic.url_args)
    assert clients[0].get(other_topic_url, {"language": "en"}).status_code == 404


def test_assessor_adds_unpooled_document_once_and_judges_it(search_fixture):
    assignment, client, url = make_search_assignment(search_fixture)
    Assignment.objects.update(done_at=factories.get_time_from_now(0))
    response = run_search(client, url, q="town")
    assert dict(
        zip(get_hit_values(response), get_hit_values(response, "standing"), strict=True)
    ) == {"en2": "listed", "en3": "addable"}
    page_url = (
        reverse("judging-search-add", args=[search_fixture.campaign.slug, assignment.pk])
        + "?q=town"
    )
    assert "Add to my list" not in client.post(page_url, {"document": "en3"}, follow=True).text
    assert client.post(url, {"document": "en3"}).json()["standing"] == "listed"
    assert {item.document for item in get_assignment_items(assignment)} == {"en1", "en2", "en3"}
    assert Assignment.objects.get().done_at is None
    event = AuditEvent.objects.get(action="pool.extended")
    assert (event.actor, event.details["document"]) == (assignment.assessor, "en3")
    item = PoolItem.objects.get(topic=search_fixture.topic, document="en3")
    assert save_judgment(assessor=assignment.assessor, item=item, grade=1, key=uuid4()).grade == 1
    for invalid_document in ("de1", "nowhere"):
        assert client.post(url, {"document": invalid_document}).status_code == 400


def test_second_assessor_sees_no_primary_grades_and_is_assigned_added_documents(search_fixture):
    primary_assignment, _, _ = make_search_assignment(search_fixture)
    for item in get_assignment_items(primary_assignment):
        save_judgment(assessor=primary_assignment.assessor, item=item, grade=1, key=uuid4())
    set_twice_percent(search_fixture.track, 50, actor=None)
    second_assignment, client, url = make_search_assignment(search_fixture, seat="second")
    assert sorted(get_hit_values(run_search(client, url, q="solar bread"), "standing")) == [
        "addable",
        "addable",
        "listed",
    ]
    for document in ("en1", "en2", "en4"):
        client.post(url, {"document": document})
    assert (
        get_assignment_items(second_assignment).count()
        == get_assignment_items(primary_assignment).count()
        == 3
    )


def test_search_requires_accepted_agreement(search_fixture):
    assignment, client, url = make_search_assignment(search_fixture)
    search_fixture.campaign.agreements.create(text="No copies.")
    assert client.get(url).status_code == client.post(url, {"document": "en3"}).status_code == 403
    page = client.get(reverse("judging-search", args=[search_fixture.campaign.slug, assignment.pk]))
    assert page.url.startswith(reverse("agreement", args=[search_fixture.campaign.slug]))
