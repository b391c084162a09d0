"""Status summaries, links and redirects between pages."""

import pytest
from lxml import html

from assessments.assignments.manual import create_assignment
from assessments.assignments.queries import set_assignment_done
from assessments.models import PoolItem
from campaign.common.number_formats import format_fraction
from campaign.teams.agreements import set_agreement
from poolhouse.overview.schedule import build_schedule
from tests.support import factories
from tests.support.assignments import make_assignment_fixture
from tests.support.leaderboards import (
    PERFECT_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db


def query_xpath(response, path):
    return html.fromstring(response.text).xpath(path)


def add_assigned_topics(assignment_fixture, count):
    assignments = []
    for number in range(count):
        topic = factories.make_topic(assignment_fixture.topic.track, str(500 + number))
        PoolItem.objects.create(topic=topic, document="d1", language="en", order=0)
        assignments.append(create_assignment(topic, "en", assignment_fixture.assessor, actor=None))
    return assignments


def test_finished_topic_links_to_next_open_topic_or_to_list():
    assignment_fixture = make_assignment_fixture(1)
    done_assignment, last_assignment = add_assigned_topics(assignment_fixture, 2)
    set_assignment_done(done_assignment, True, actor=assignment_fixture.assessor)
    client, next_url_xpath = (
        factories.create_client(assignment_fixture.assessor),
        "//dialog[@id='done']/@data-next",
    )
    assert query_xpath(client.get(assignment_fixture.url), next_url_xpath) == [
        f"/c/clef/judging/{last_assignment.pk}/"
    ]
    assert query_xpath(client.get(f"/c/clef/judging/{last_assignment.pk}/"), next_url_xpath) == [
        "/c/clef/judging/"
    ]


def test_home_summarizes_assignments_and_lists_first_five():
    assignment_fixture = make_assignment_fixture(2)
    set_assignment_done(
        add_assigned_topics(assignment_fixture, 6)[0], True, actor=assignment_fixture.assessor
    )
    home = factories.create_client(assignment_fixture.assessor).get("/")
    counts = query_xpath(home, "//dl[@class='stats']//dd/text()")
    assert [count.strip() for count in counts] == ["1 of 7", "0 of 8"]
    assert len(query_xpath(home, "//tbody/tr")) == 5
    assert query_xpath(home, "//a[.='See all 7']/@href") == ["/c/clef/judging/"]


def test_home_shows_pending_team_approval():
    team = factories.make_team(factories.make_campaign(is_public=True), state="pending")
    assert "Awaiting approval" in factories.create_client(factories.make_member(team)).get("/").text


@pytest.mark.parametrize(
    ("version", "next_url", "expected_url"),
    [
        (1, "/c/clef/collections/", "/c/clef/collections/"),
        (7, "/c/clef/collections/", "/c/clef/agreement/"),
        (1, "//example.org/", "/c/clef/agreement/"),
    ],
)
def test_accepting_agreement_redirects_to_safe_next_url(version, next_url, expected_url):
    campaign = factories.make_campaign()
    set_agreement(campaign, "For research.", actor=None)
    client = factories.create_client(factories.make_user_with_role(campaign, "assessor"))
    response = client.post(f"/c/clef/agreement/accept/?next={next_url}", {"version": version})
    assert response.url.partition("?")[0] == expected_url


def test_people_lists_are_paginated_independently():
    campaign = factories.make_campaign()
    for number in range(51):
        factories.make_team(campaign, f"team {number:02}")
    factories.make_user_with_role(campaign, "assessor", factories.make_user("ada"))
    client = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    [query] = query_xpath(client.get("/c/clef/people/"), "//a[.='Next']/@href")
    second_page = client.get("/c/clef/people/" + query).text
    assert (
        "team 50" in second_page
        and "team 49" not in second_page
        and "ada@example.org" in second_page
    )


def test_run_name_links_to_report_for_visitor():
    track = factories.make_track(factories.make_campaign(is_public=True), topics="12")
    task = factories.make_task(track)
    add_run(task, "ours", PERFECT_RUN)
    import_and_freeze_qrels(track, QRELS.replace("b 2", "b 1"))
    release_url, visitor = release_tasks(task).get_absolute_url(), factories.create_client(None)
    [link] = query_xpath(visitor.get(release_url), "//table[@id='leaderboard']//a[.='ours']/@href")
    assert visitor.get(release_url + link).context["report"].row.name == "ours"


def test_tasks_closed_by_one_release_share_a_schedule_row():
    track = factories.make_track(factories.make_campaign(), topics="12")
    tasks = [factories.make_task(track, slug, deadline=None) for slug in "ab"]
    for task in tasks:
        add_run(task, "ours", PERFECT_RUN)
    import_and_freeze_qrels(track, QRELS.replace("b 2", "b 1"))
    release_tasks(*tasks)
    deadline_titles = [
        date.titles for date in build_schedule(track.campaign) if date.label == "Runs due"
    ]
    assert deadline_titles == [[track.title]]


def test_too_many_files_error_suggests_an_archive():
    collection = factories.make_collection(factories.make_campaign())
    client = factories.create_client(
        factories.make_user_with_role(collection.campaign, "organizer")
    )
    files = [factories.make_uploaded_file(f"{number}.txt", "a") for number in range(101)]
    response = client.post("/c/clef/collections/news/import/", {"files": files})
    assert response.status_code == 400 and "one archive" in response.text


@pytest.mark.parametrize(
    ("value", "expected"), [(1, "100%"), (0.996, "99%"), (0.5, "50%"), (0.004, "1%"), (0, "0%")]
)
def test_fraction_rounds_to_0_or_100_percent_only_if_exact(value, expected):
    assert format_fraction(value) == expected
