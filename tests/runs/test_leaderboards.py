"""Leaderboard contents, visibility and export formats."""

import csv
import json
import math
from io import BytesIO, StringIO

import numpy as np
import pytest
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt
from openpyxl import load_workbook
from scipy import stats

from assessments.judgments.imports import import_judgments
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.mail.delivery import deliver_due_messages
from campaign.models import QrelsVersion, Task, Team
from campaign.teams.agreements import accept_agreement, set_agreement
from cranfield.measures import parse_measures
from runs.leaderboards.markup import escape_latex, escape_markdown
from runs.leaderboards.statistics import compute_intervals_and_p_values
from runs.models import Run
from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    POOR_RUN,
    POOR_RUN_AP,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db

PAGE_URL, API_URL = "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/"
SUFFIXES = ["csv", "xlsx", "json", "md", "tex"]
TOPICS = [str(number) for number in range(1, 9)]
# Each topic has one relevant document. These are its ranks, so a topic's AP is 1 / rank.
RANKS = {"first": [1, 1, 1, 1, 2, 1, 1, 1], "close": [1, 2, 1, 1, 1, 1, 2, 1]}
RANKS["far"] = [4, 5, 3, 4, 5, 4, 3, 5]


@pytest.fixture
def track():
    grades = {"0": "a", "1": "b", "2": "c"}
    return factories.make_track(
        factories.make_campaign(is_public=True), topics=TOPICS, grades=grades
    )


def create_organizer_client(track):
    return factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))


def fetch_leaderboard(client, task="mono", **query):
    return client.get(f"/api/v1/campaigns/clef/tasks/{task}/leaderboard/", query).json()


def build_rankings(ranks):
    nonrelevant_ids = ["u", "v", "w", "x"]
    return {
        topic: " ".join([*nonrelevant_ids[: rank - 1], "r"])
        for topic, rank in zip(TOPICS, ranks, strict=True)
    }


def get_response_text(response):
    assert response.status_code == 200
    if response.content.startswith(b"PK"):
        return str([list(sheet.values) for sheet in load_workbook(BytesIO(response.content))])
    return response.text


def test_rows_are_tested_against_best_run_and_filters_select_rows(track):
    task, client = (
        factories.make_task(track, topic_languages=["en", "de"]),
        create_organizer_client(track),
    )
    team = add_run(task, "first", build_rankings(RANKS["first"]), details={"topic_fields": "TD"})
    add_run(task, "close", build_rankings(RANKS["close"]), team, {"construction": "manual"})
    add_run(task, "far", build_rankings(RANKS["far"]), details={"topic_language": "de"})
    import_and_freeze_qrels(track, "".join(f"{topic} 0 r 1\n" for topic in TOPICS))
    QrelsVersion.objects.update(pooled_runs={Run.objects.get(name="close").pk: 10})

    first, close, far = fetch_leaderboard(client)["rows"]
    ap = {name: 1 / np.array(ranks) for name, ranks in RANKS.items()}
    # Holm doubles the smaller of two p-values.
    assert far["p_against_best"] == pytest.approx(2 * stats.ttest_rel(ap["first"], ap["far"])[1])
    assert close["p_against_best"] == pytest.approx(stats.ttest_rel(ap["first"], ap["close"])[1])
    assert [row["differs_from_best"] for row in (first, close, far)] == [None, False, True]
    expected_interval = stats.bootstrap(
        [ap["far"]], np.mean, method="percentile", rng=1
    ).confidence_interval
    assert (far["low"], far["high"]) == pytest.approx(tuple(expected_interval), abs=0.005)
    assert far["judged"] == 8 / sum(RANKS["far"])

    for query, names in [
        ({"team": team.name}, ["first", "close"]),
        ({"language": "de"}, ["far"]),
        ({"fields": "TD"}, ["first"]),
        ({"construction": "automatic"}, ["first", "far"]),
        ({"pooled": "yes"}, ["close"]),
        ({"show": "best"}, ["first", "far"]),
        ({"show": "best", "pooled": "yes"}, ["close"]),
        ({"sort": "NumRet"}, ["far", "close", "first"]),
        ({"team": "nobody"}, []),
    ]:
        expected = list(enumerate(names, start=1))
        assert [
            (row["rank"], row["run"]) for row in fetch_leaderboard(client, **query)["rows"]
        ] == expected
        page = html.fromstring(client.get(PAGE_URL, query).text)
        name_elements = page.xpath("//*[@id='leaderboard']//th/bdi")
        assert [element.text_content().strip() for element in name_elements] == names
    assert "AP, P@10" in fetch_leaderboard(client, sort="map")["sort"]


def test_intervals_of_sums_and_geometric_means_contain_the_aggregate():
    values = np.array([[0.01, 0.1, 1.0, 0.1], [0.5] * 4])
    gmap, count = parse_measures(["GMAP", "NumRet"])
    low, high, _p = compute_intervals_and_p_values(gmap, values)
    assert low[0] < 0.1 < high[0] and (low[1], high[1]) == pytest.approx((0.5, 0.5))
    assert compute_intervals_and_p_values(count, values)[0][1] == 2
    assert compute_intervals_and_p_values(count, values[:, :1]) == ([None] * 2,) * 3


@pytest.fixture
def mono_and_bili_tasks(track):
    mono, bili = (
        factories.make_task(track),
        factories.make_task(track, "bili", topic_languages=["de"]),
    )
    add_run(mono, "stand-in", {"1": "b a"}, details={"origin": "baseline"})
    add_run(mono, "fusion", PERFECT_RUN, details={"origin": "fused"})
    add_run(bili, "crossed", POOR_RUN, details={"topic_language": "de"})
    add_run(bili, "unpooled", {"1": "b x y z"}, details={"topic_language": "de"})
    import_and_freeze_qrels(track, QRELS)
    return mono, bili


def test_baseline_is_reference_until_team_run_scores_higher(mono_and_bili_tasks):
    mono, bili = mono_and_bili_tasks
    client = create_organizer_client(mono.track)
    body = fetch_leaderboard(client, "bili")
    assert body["monolingual_reference"]["run"] == "stand-in"
    assert [(row["percent_of_monolingual"], row["is_unevenly_judged"]) for row in body["rows"]] == [
        (pytest.approx(100 * POOR_RUN_AP / 0.5), False),
        (50, True),
    ]
    add_run(mono, "champion", PERFECT_RUN)
    assert "champion" in client.get(bili.get_absolute_url()).text
    assert fetch_leaderboard(client, "bili")["rows"][1]["percent_of_monolingual"] == 25
    # On its one topic, the baseline is as good, and the team's run stays the reference.
    Task.objects.filter(slug="bili").update(only_topics=["1"])
    fetch_leaderboard(client, "bili"), run_pending_jobs()
    body = fetch_leaderboard(client, "bili")
    assert body["monolingual_reference"]["run"] == "champion"
    assert body["rows"][1]["percent_of_monolingual"] == 50


def test_release_pins_only_a_reference_visible_to_its_audience(mono_and_bili_tasks):
    mono, bili = mono_and_bili_tasks
    visitor = factories.create_client(None)
    release_tasks(bili, mono, audience="team")
    first_public = release_tasks(bili)
    release_tasks(mono, audience="participants")
    release_tasks(bili)
    assert fetch_leaderboard(visitor, "bili")["monolingual_reference"] is None
    release_tasks(bili, mono, is_anonymous=True)
    assert fetch_leaderboard(visitor, "bili")["monolingual_reference"]["run"] == ""
    pinned = release_tasks(bili, is_anonymous=False)
    before = fetch_leaderboard(visitor, "bili")
    assert before["monolingual_reference"]["run"] in ("A1", "B1")
    add_run(mono, "champion", PERFECT_RUN)
    release_tasks(mono)
    assert fetch_leaderboard(visitor, "bili", release=pinned.number) == before
    assert (
        fetch_leaderboard(visitor, "bili", release=first_public.number)["monolingual_reference"]
        is None
    )


def test_multilingual_leaderboard_has_p_ld_columns_and_per_language_scores(track):
    for code, lines in [("en", "e1\tone\ne2\ttwo\n"), ("de", "d1\teins\n"), ("fr", "f1\tun\n")]:
        collection = factories.make_collection(track.campaign, code, code)
        import_documents(collection, factories.make_uploaded_file("d.tsv", lines), actor=None)
    run_pending_jobs()
    add_run(factories.make_task(track, measures=["AP", "P@10", "RR"]), "mixed", {"1": "e1 d1 e2"})
    import_and_freeze_qrels(track, "1 0 e1 1\n1 0 d1 1\n1 0 nowhere 1\n")
    client = create_organizer_client(track)
    columns = client.get(PAGE_URL, {"sort": "P_LD@25"}).context["leaderboard"].columns
    assert [column.name for column in columns] == ["AP", "P@10", "P_LD@10", "RR", "P@25", "P_LD@25"]
    body = fetch_leaderboard(client)
    languages = body["rows"][0]["by_language"]
    assert body["order"] == "AP" and not any(languages["fr"].values())
    assert languages["en"] == pytest.approx(
        {"P_LD": 1 / 30, "share": 2 / 3, "precision": 1 / 2, "recall": 1, "AP": 1}
    )


def test_anonymous_release_has_no_names_in_any_format(track):
    task, details = factories.make_task(track, stays_open=True), {"description": "secret method"}
    teams = [factories.make_team(track.campaign, f"secret-team-{number}") for number in range(6)]
    for team in teams:
        add_run(
            task, "secret-run", PERFECT_RUN, team, details | {"code_url": "https://secret.example"}
        )
    import_and_freeze_qrels(track, QRELS)
    release_tasks(task, is_anonymous=True)
    add_run(task, "secret-late", POOR_RUN, teams[0], details, exempt=False)
    client = factories.create_client(factories.make_member(teams[0]))
    file_names = ["recall-precision.svg", *(f"table.{suffix}" for suffix in SUFFIXES)]
    for url in [
        PAGE_URL,
        API_URL + "leaderboard/",
        *(PAGE_URL + file_name for file_name in file_names),
    ]:
        assert "secret" not in get_response_text(client.get(url)), url
    *pinned, late = fetch_leaderboard(client)["rows"]
    assert [row["run"] for row in pinned] == ["A1", "B1", "C1", "D1", "E1", "F1"]
    assert [row["team"] for row in pinned if row["is_own"]] == [late["team"]]
    assert not fetch_leaderboard(client, team="secret-team-1")["rows"]
    assert fetch_leaderboard(client, release=1)["rows"][0]["key"] == pinned[0]["key"]

    orders, keys = set(), set()
    for _ in range(4):
        release_tasks(task, is_anonymous=True)
        rows = client.get(PAGE_URL).context["leaderboard"].rows
        orders.add(tuple(row.run.pk for row in rows))
        keys |= {row.key for row in rows}
    assert len(orders) > 1 and len(keys) == 4 * 7


def test_release_pins_team_name_and_emails_teams(track, settings):
    settings.SENDS_MAIL, settings.PUBLIC_URL = True, "https://lab.example"
    task = factories.make_task(track)
    member = factories.make_member(
        add_run(task, "good", PERFECT_RUN, factories.make_team(track.campaign, "Old"))
    )
    factories.make_member(factories.make_team(track.campaign, state="pending"))
    import_and_freeze_qrels(track, QRELS)
    release_tasks(task, note="Final.")
    deliver_due_messages()
    (message,) = mail.outbox
    assert (
        message.to == [member.email] and f"https://lab.example{PAGE_URL}releases/1/" in message.body
    )
    Team.objects.filter(name="Old").update(name="New")
    assert fetch_leaderboard(factories.create_client(None))["rows"][0]["team"] == "Old"


def test_team_audience_hides_rank_and_comparison_with_best_run(mono_and_bili_tasks):
    mono, bili = mono_and_bili_tasks
    team = Run.objects.get(name="unpooled").team
    add_run(bili, "second", {"1": "x b"}, team, {"topic_language": "de"})
    release_tasks(bili, mono, audience="team")
    body = fetch_leaderboard(factories.create_client(factories.make_member(team)), "bili")
    assert body["monolingual_reference"] is None
    assert [(row["rank"], row["p_against_best"]) for row in body["rows"]] == [(None, None)] * 2


def test_released_qrels_need_accepted_agreement(mono_and_bili_tasks):
    mono, bili = mono_and_bili_tasks
    release_tasks(mono, bili, with_qrels=True)
    set_agreement(mono.campaign, "For research.", actor=None)
    user = factories.make_user()
    for client in map(factories.create_client, (None, user)):
        for url in (PAGE_URL, PAGE_URL + "releases/1/"):
            assert client.get(url + "qrels.txt").url.startswith("/c/clef/agreement/")
        assert client.get(API_URL + "qrels/").status_code in (401, 403)
    accept_agreement(mono.campaign, 1, actor=user)
    assert client.get(PAGE_URL + "qrels.txt").text == client.get(API_URL + "qrels/").text == QRELS


def test_names_are_escaped_in_every_export_format(track):
    task, names = factories.make_task(track), ["$x$", "../x", "=1+1", "a_b%", "p|*q*"]
    team = factories.make_team(track.campaign, "#N/A")
    for name in names:
        add_run(task, name, PERFECT_RUN if name == "$x$" else POOR_RUN, team)
    import_judgments(
        track, factories.make_uploaded_file("q", QRELS), name="judge-9", kind="model", actor=None
    )
    request_qrels_freeze(track, sources=["judge-9"], actor=None)
    run_pending_jobs()
    client = create_organizer_client(track)
    responses = {suffix: client.get(f"{API_URL}leaderboard/table.{suffix}") for suffix in SUFFIXES}
    for response in responses.values():
        assert "judge-9" in get_response_text(response)
        assert "mono-qrels-v1-model-labelled." in response["Content-Disposition"]

    rows = list(csv.DictReader(StringIO(responses["csv"].content.decode("utf-8-sig"))))
    assert [row["run"] for row in rows] == ["$x$", "../x", "'=1+1", "a_b%", "p|*q*"]
    assert math.isclose(float(rows[1]["AP"]), POOR_RUN_AP)
    sheet = load_workbook(BytesIO(responses["xlsx"].content))["Leaderboard"]
    assert [cell.value for cell in sheet["B"][1:]] == names
    assert {cell.data_type for cell in sheet["B"] + sheet["C"]} == {"s"}
    assert [row["run"] for row in json.loads(responses["json"].text)["rows"]] == names
    page = html.fromstring(MarkdownIt("js-default").render(responses["md"].text))
    assert [cell.text_content() for cell in page.xpath("//td[2]")] == names
    latex = responses["tex"].text
    assert r"1 & \$x\$ & \#N/A & \textbf{1.0000} &" in latex and r"2 & a\_b\% &" in latex
    assert latex.count(r" \\") == 6 and r"\toprule" in latex


def test_incomplete_leaderboard_cannot_be_downloaded(mono_and_bili_tasks):
    Task.objects.update(measures=["RR"])
    assert (
        create_organizer_client(mono_and_bili_tasks[0].track)
        .get(API_URL + "leaderboard/table.csv")
        .status_code
        == 400
    )


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("a1 \\`*_[]()<>|$~&#!^{}%\"'-;/é中", min_size=1).map(str.split).filter(bool))
def test_any_text_round_trips_in_markdown_and_is_escaped_in_latex(words):
    text = " ".join(words)
    table = MarkdownIt("js-default").render(f"| h |\n|---|\n| {escape_markdown(text)} |")
    assert html.fromstring(table).xpath("//td")[0].text_content() == text
    remainder = escape_latex(text).replace(r"\texttt{\char34}", "")
    for character in "#$%&_{}":
        assert remainder.replace("{}", "").count(f"\\{character}") == text.count(character)
        remainder = remainder.replace(f"\\{character}", "")
    assert not set(remainder) & set("#$%&_^~") and remainder.count("{") == remainder.count("}")


def test_provisional_results_report_rank_correlation_and_largest_move(track):
    task, client = factories.make_task(track), create_organizer_client(track)
    for name, documents in [("x", "a b c"), ("y", "b a c"), ("z", "c b a")]:
        add_run(task, name, {"1": documents, "2": documents})
    assert "no judgments" in client.post(PAGE_URL + "provisional/", follow=True).text
    # AP goes from 1, 1/2, 1/3 to 3/4, 3/4, 5/12: two pairs agree, and one becomes a tie.
    for qrels in ("1 0 a 1\n", "1 0 a 1\n2 0 b 1\n"):
        import_judgments(track, factories.make_uploaded_file("q", qrels), name="lab", actor=None)
        client.post(PAGE_URL + "provisional/")
        run_pending_jobs()
    client.get(PAGE_URL + "provisional/"), run_pending_jobs()
    newest, first = client.get(API_URL + "provisional/").json()["versions"]
    assert newest["tau"] == pytest.approx(2 / math.sqrt(3 * 2)) and first["tau"] is None
    assert (first["best"], newest["best"], newest["largest_move"]) == (["x"], ["x", "y"], 1)
    assert "0.8165" in client.get(PAGE_URL + "provisional/").text
    assert client.get(API_URL + "leaderboard/").status_code == 404


def test_bilingual_query_count_is_independent_of_run_count(mono_and_bili_tasks):
    mono, bili = mono_and_bili_tasks
    client = create_organizer_client(mono.track)

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            assert "% of monolingual" in client.get(bili.get_absolute_url()).text
        return len(queries)

    expected_count = count_queries()
    add_run(mono, "more", POOR_RUN)
    add_run(bili, "more", POOR_RUN, details={"topic_language": "de"})
    assert count_queries() == expected_count
