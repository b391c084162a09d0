"""Baselines and fused runs in a table, the runs that a plot shows, and captions of marks."""

import re

import numpy as np
import pytest
from lxml import etree, html
from matplotlib.figure import Figure

from campaign.jobs import run_pending_jobs
from campaign.models import Campaign, Team
from runs.models import Run
from runs.plots.charts import BoxPlot, LineChart, StackedBarChart
from runs.plots.narrow_layout import apply_narrow_layout
from runs.plots.style import FIGURE_WIDTHS, THEMES
from tests.support import factories
from tests.support.leaderboards import add_run, import_and_freeze_qrels, release_tasks

pytestmark = pytest.mark.django_db

PAGE_URL, API_URL = "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/"
# The rank of both topics' relevant document, so the table's order is this one.
RANKS = {"fusion": 1, "bm25": 2, "north1": 3, "north2": 4, "south1": 5}


@pytest.fixture
def task():
    track = factories.make_track(factories.make_campaign(), topics=["1", "2"])
    task = factories.make_task(track)
    task.organizer = factories.create_client(
        factories.make_user_with_role(track.campaign, "organizer")
    )
    return task


@pytest.fixture
def scored_task(task):
    north, south = (factories.make_team(task.campaign) for _ in range(2))
    for name, rank in RANKS.items():
        ranking = " ".join([*"uvwx"[: rank - 1], "r"])
        add_run(task, name, {"1": ranking, "2": ranking}, south if name == "south1" else north)
    Run.objects.filter(name="fusion").update(origin="fused")
    Run.objects.filter(name="bm25").update(origin="baseline")
    import_and_freeze_qrels(task.track, "1 0 r 1\n2 0 r 1\n")
    return task


def test_baselines_and_fused_runs_are_filtered_and_are_no_teams_best(scored_task):
    expected_names = {
        "": list(RANKS),
        "origin=submitted": ["north1", "north2", "south1"],
        "origin=submitted,baseline": ["bm25", "north1", "north2", "south1"],
        "origin=fused": ["fusion"],
        "show=best": ["north1", "south1"],
        "show=best&origin=submitted": ["north1", "south1"],
        "show=best&origin=submitted,baseline": ["bm25", "north1", "south1"],
        "show=best&origin=submitted,baseline,fused": ["fusion", "bm25", "north1", "south1"],
    }
    client = scored_task.organizer
    for query, names in expected_names.items():
        rows = client.get(f"{API_URL}leaderboard/?{query}").json()["rows"]
        assert [(row["rank"], row["run"]) for row in rows] == list(enumerate(names, 1)), query
        page = html.fromstring(client.get(f"{PAGE_URL}?{query}").text)
        assert page.xpath("//table[@id='leaderboard']//th/bdi/a/text()") == names
        (menu,) = page.xpath("//select[@name='origin']")
        assert menu.value == query.partition("origin=")[2]
        labels = menu.xpath("option/text()")
        assert len(set(labels)) == len(labels)
    markdown = client.get(PAGE_URL + "table.md?origin=submitted,baseline").text
    assert "submitted or baseline" in markdown
    assert client.get(API_URL + "leaderboard/?origin=teams").status_code == 400


def test_plot_shows_top_of_filtered_table(scored_task):
    client = scored_task.organizer
    page = html.fromstring(client.get(PAGE_URL, {"origin": "submitted", "top": 2}).text)
    assert page.xpath("//select[@name='top']")[0].value == "2"
    for url in page.xpath("//source[@class='narrow']/@srcset")[0], page.xpath("//img/@src")[-1]:
        svg = etree.fromstring(client.get(url).content)
        labels = {element.text for element in svg.iterfind(".//{*}text")}
        assert labels & set(RANKS) == {"north1", "north2"}
        assert not any("other run" in label for label in labels)
    assert client.get(PAGE_URL, {"top": "x"}).status_code == 200
    assert client.get(PAGE_URL + "plots/", {"top": "0"}).status_code == 400
    assert client.get(API_URL + "plot/", {"top": "-1"}).status_code == 400


def test_marks_are_explained_only_where_they_appear(task):
    add_run(task, "a", {"1": "r", "2": "u r"})
    add_run(task, "b", {"1": "u r", "2": "r"})
    import_and_freeze_qrels(task.track, "1 0 r 1\n2 0 r 1\n")
    for path in "", "table.md", "table.tex", "significance/":
        text = task.organizer.get(PAGE_URL + path).text
        assert not re.search("[†▲▽]|dagger", text), path
        assert re.search("No (run differs|two runs differ) significantly", text), path


def test_legend_of_narrow_chart_is_inside_figure_and_above_axes():
    names = [f"a-very-long-name-of-a-run-number-{index}" for index in range(8)]
    shares = np.full((8, 8), 1 / 8)
    for chart in [
        LineChart([0, 1], [(name, [1, 0]) for name in names], "x", "y"),
        BoxPlot(names, shares, "y", "x"),
        StackedBarChart(names, ["Portuguese"] * 8, shares, "x"),
    ]:
        figure = Figure(figsize=(FIGURE_WIDTHS["narrow"], chart.height), layout="constrained")
        chart.draw(figure, THEMES["light"])
        apply_narrow_layout(figure)
        figure.draw_without_rendering()
        legend_box, axes_box = figure.legends[0].get_window_extent(), figure.axes[0].bbox
        assert 0 <= legend_box.x0 < legend_box.x1 <= figure.bbox.x1
        assert axes_box.y1 <= legend_box.y0 and axes_box.width > 0.45 * figure.bbox.width


def test_results_are_out_only_for_those_who_can_see_them(scored_task):
    campaign = scored_task.campaign
    Campaign.objects.update(is_public=True)
    release_tasks(scored_task, audience="participants")
    member = factories.make_user_with_role(campaign, "member", team=campaign.teams.first())
    assessor = factories.make_user_with_role(campaign, "assessor")
    for user, can_see in (member, True), (assessor, False), (None, False):
        client = factories.create_client(user)
        assert ('id="leaderboard"' in client.get(PAGE_URL).text) == can_see
        for url in "/c/clef/", "/c/clef/tracks/adhoc/":
            assert ("Results out" in client.get(url).text) == can_see


def test_baseline_needs_no_team(task):
    def upload(client, url, name, **fields):
        file = factories.make_uploaded_file("run", "1 Q0 a 1 1 t\n2 Q0 a 1 1 t\n")
        fields |= {"file": file, "name": name, "topic_language": "en", "construction": "automatic"}
        fields |= {"topic_fields": "T", "modality": "text"}
        return client.post(url, fields)

    form_url, api_url = PAGE_URL + "upload/", API_URL + "submissions/"
    team = factories.make_team(task.campaign)
    member = factories.create_client(
        factories.make_user_with_role(task.campaign, "member", team=team)
    )
    assert upload(member, api_url, "refused", origin="baseline").status_code == 400
    assert "Say which team" in upload(task.organizer, form_url, "refused").text
    assert not Team.objects.filter(is_organizers=True).exists()
    assert upload(task.organizer, form_url, "page", is_baseline="on").status_code == 302
    assert upload(task.organizer, api_url, "api", origin="baseline").status_code == 202
    run_pending_jobs()
    assert set(Run.objects.values_list("name", "origin", "team__is_organizers")) == {
        ("page", "baseline", True),
        ("api", "baseline", True),
    }
