"""Plots and reports. Each topic has one relevant document, so AP is 1 / its rank."""

import re
from itertools import combinations

import pytest
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext
from lxml import etree, html
from scipy import stats
from statsmodels.stats.multitest import multipletests

from campaign.models import QrelsVersion, Track
from campaign.teams.agreements import set_agreement
from poolhouse.cli import main
from runs.models import Run
from runs.plots import rendering
from runs.plots.charts import LineChart
from tests.poolhouse.test_qa import qa  # noqa: F401
from tests.support import factories
from tests.support.leaderboards import add_run, import_and_freeze_qrels, release_tasks
from tests.support.qa import judge_and_freeze

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("error::RuntimeWarning")]

PAGE_URL, API_URL = "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/mono/"
TOPICS = ["1", "2", "10", "a/b#c"]
RANKS = {"north": [1, 1, 2, 1], "south": [2, 4, 2, 5], "east": [4, 2, 1, 8]}
AP = {name: [1 / rank for rank in ranks] for name, ranks in RANKS.items()}


def build_rankings(ranks, topics=TOPICS):
    return {
        topic: " ".join([*(f"miss{miss_rank}" for miss_rank in range(1, rank)), "hit"])
        for topic, rank in zip(topics, ranks, strict=True)
    }


def build_qrels(topics=TOPICS):
    return "".join(f"{topic} 0 hit 1\n{topic} 0 miss1 0\n" for topic in topics)


def make_task(runs, topics=TOPICS):
    task = factories.make_task(
        factories.make_track(factories.make_campaign(is_public=True), topics=topics)
    )
    task.teams = {
        name: add_run(task, name, build_rankings(ranks, topics)) for name, ranks in runs.items()
    }
    import_and_freeze_qrels(task.track, build_qrels(topics))
    task.keys = {run.name: f"r{run.pk}" for run in Run.objects.all()}
    task.organizer = factories.create_client(
        factories.make_user_with_role(task.campaign, "organizer")
    )
    return task


@pytest.fixture
def task():
    return make_task(RANKS)


def create_member_client(task, name):
    return factories.create_client(factories.make_member(task.teams[name]))


def get_svg_texts(svg):
    return [element.text for element in etree.fromstring(svg.content).iterfind(".//{*}text")]


def get_table_cells(response, predicate):
    rows = html.fromstring(response.text).xpath(f"//table[{predicate}]/tbody/tr")
    return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]


def test_report_compares_each_topic_with_best_median_and_worst(task):
    page = task.organizer.get(f"{PAGE_URL}reports/{task.keys['south']}/")
    assert get_table_cells(page, "@id='by-topic'") == [
        ["1", "Topic 1", "0.5000", "1.0000", "0.5000", "0.2500"],
        ["2", "Topic 2", "0.2500", "1.0000", "0.5000", "0.2500"],
        ["10", "Topic 10", "0.5000", "1.0000", "0.5000", "0.5000"],
        ["a/b#c", "Topic a/b#c", "0.2000", "1.0000", "0.2000", "0.1250"],
    ]
    assert "0 topics better, 3 equal, 1 worse" in page.text
    link = html.fromstring(page.text).xpath("//a[text()='a/b#c']/@href")[0]
    ranking_rows = get_table_cells(task.organizer.get(link), "@class='ranking'")
    assert [(row[1], row[2].split()[0]) for row in ranking_rows] == [
        ("miss1", "0"),
        *((f"miss{rank}", "Unjudged") for rank in (2, 3, 4)),
        ("hit", "1"),
    ]


def test_best_is_the_minimum_if_lower_is_better(task):
    report = task.organizer.get(f"{API_URL}reports/{task.keys['east']}/?measure=Unjudged@10").json()
    last_topic = report["topics"][-1]
    assert (last_topic["best"], last_topic["median"], last_topic["worst"]) == pytest.approx(
        (0, 0.3, 0.6)
    )


def test_two_runs_are_compared_by_topic(task):
    query = {"run": [task.keys["south"], task.keys["north"]]}
    pair = task.organizer.get(API_URL + "compare/", query).json()
    expected = stats.ttest_rel(AP["south"], AP["north"])
    assert (pair["wins"], pair["ties"], pair["losses"]) == (0, 1, 3)
    assert pair["p"]["t"] == pytest.approx(expected.pvalue)
    assert pair["effect_size"] == pytest.approx(expected.statistic / 2)
    assert [row["topic"] for row in pair["topics"]] == ["10", "1", "2", "a/b#c"]
    response = task.organizer.get(PAGE_URL + "rankings/", query | {"topic": "1"})
    assert [(row[1], row[-1]) for row in get_table_cells(response, "@class='ranking'")] == [
        ("miss1", "—"),
        ("hit", "1"),
        ("hit", "2"),
    ]


def test_pairwise_p_values_are_holm_corrected(task):
    body = task.organizer.get(API_URL + "significance/").json()
    order = [entry["run"]["name"] for entry in body["runs"]]
    raw_p_values = [stats.ttest_rel(AP[a], AP[b]).pvalue for a, b in combinations(order, 2)]
    assert order == ["north", "east", "south"]
    assert [pair["p"] for pair in body["pairs"]] == pytest.approx(
        multipletests(raw_p_values, method="holm")[1]
    )


def test_significance_tsv_equals_compare_command_output(tmp_path):
    topics = [str(topic) for topic in range(20, 0, -1)]
    runs = {name: [1 + (n * n) % step for n in range(20)] for name, step in [("a", 3), ("b", 7)]}
    task = make_task(runs, topics)
    (tmp_path / "qrels").write_text(build_qrels(topics))
    for name, ranks in runs.items():
        lines = (
            f"{topic} Q0 {document} {rank} {-rank} tag\n"
            for topic, documents in build_rankings(ranks, topics).items()
            for rank, document in enumerate(documents.split(), start=1)
        )
        (tmp_path / name).write_text("".join(lines))
    paths = [str(tmp_path / name) for name in ("qrels", "a", "b")]
    for test in ("t", "randomization", "tukey"):
        result = CliRunner().invoke(main, ["compare", *paths, "--test", test, "--format", "tsv"])
        assert (
            task.organizer.get(PAGE_URL + "significance.tsv", {"test": test}).text == result.stdout
        )
    matrix = get_table_cells(task.organizer.get(PAGE_URL + "significance/"), "@class='matrix'")
    assert matrix == [["1 a", "", "▲"], ["2 b", "▽", ""]]


def test_team_audience_hides_other_teams_runs(task):
    release_tasks(task, audience="team")
    member = create_member_client(task, "south")
    report = member.get(f"{API_URL}reports/{task.keys['south']}/").json()
    assert {(row["best"], row["median"]) for row in report["topics"]} == {(None, None)}
    assert member.get(API_URL + "significance/").json()["pairs"] == []
    assert "other run" not in member.get(PAGE_URL + "recall-precision.svg").text
    for path in ("compare/?run=%s", "recall-precision.svg?run=%s", "significance/?against=%s"):
        assert member.get(PAGE_URL + path % task.keys["north"]).status_code == 404
    assert member.get(f"{PAGE_URL}reports/{task.keys['north']}/").status_code == 404


def test_ranking_is_private_and_grades_need_released_qrels_and_agreement(task):
    member = create_member_client(task, "south")

    def get_grades():
        body = member.get(f"{API_URL}reports/{task.keys['south']}/ranking/?topic=1").json()
        return [row["grade"] for row in body["results"]]

    release_tasks(task, with_qrels=False)
    assert get_grades() == [None, None]
    assert "not retrieved" not in member.get(PAGE_URL + "rankings/").text
    release_tasks(task, with_qrels=True)
    assert get_grades() == [0, 1]
    query = {"run": [task.keys["south"], task.keys["north"]]}
    assert member.get(PAGE_URL + "rankings/", query).status_code == 404
    set_agreement(task.campaign, "Research only.", actor=None)
    assert get_grades() == [None, None]


def test_topic_titles_need_topic_access(task):
    release_tasks(task)
    member, report = create_member_client(task, "south"), f"{PAGE_URL}reports/{task.keys['south']}/"
    assert "Topic 10" in member.get(report).text
    assert "Topic 10" not in factories.create_client(None).get(report).text
    Track.objects.update(topics_release_at=None)
    assert "Topic 10" not in member.get(report).text


def test_anonymous_release_has_no_names_in_plots_or_reports(task, monkeypatch):
    Run.objects.update(description="our-method")
    release_tasks(task, is_anonymous=True)
    # Return the renderer's arguments: they contain all text, which is not searchable in a PDF.
    monkeypatch.setattr(rendering, "render_chart", lambda *args: repr(args).encode())
    monkeypatch.setattr(rendering, "render_pages", lambda *args: repr(args).encode())
    visitor = factories.create_client(None)
    keys = [entry["run"]["key"] for entry in visitor.get(API_URL + "significance/").json()["runs"]]
    pages = ["plots/", "reports/", "compare/", "significance/", "significance.tsv"]
    pages += [f"reports/{keys[0]}/", f"reports/{keys[0]}.pdf"]
    gallery = html.fromstring(visitor.get(PAGE_URL + "plots/", {"run": keys[:2]}).text)
    pdf_urls = gallery.xpath("//a[text()='PDF']/@href")
    assert len(pdf_urls) >= 8
    pages += [pdf_url.removeprefix(PAGE_URL) for pdf_url in pdf_urls]
    identifying_names = [
        *RANKS,
        "our-method",
        *task.keys.values(),
        *(t.name for t in task.teams.values()),
    ]
    for url in [*(PAGE_URL + path for path in pages), API_URL + "compare/"]:
        response = visitor.get(url)
        words = set(re.findall(r"[\w-]+", f"{response.text} {response.headers}"))
        assert {"A1", "B1", "C1"} & words or "boxes-by-topic" in url, url
        assert not words & set(identifying_names), url
    assert visitor.get(f"{PAGE_URL}reports/{task.keys['north']}/").status_code == 404


def test_curves_label_selected_runs_and_model_sources(task):
    QrelsVersion.objects.update(sources=[{"name": "llm", "kind": "model"}])
    labels = get_svg_texts(
        task.organizer.get(PAGE_URL + "precision-cutoff.svg", {"run": task.keys["east"]})
    )
    assert {"east", "2 other runs", "Model-labelled: llm."} <= set(labels)
    assert "north" not in labels


def test_chart_labels_are_literal_text_in_any_script():
    names = ["$x$", "_a", "a_b%", "=1+1", r"$\frac{", "<b>&", "تجربة", "परीक्षण", "实验"]
    chart = LineChart([0, 1], [(name, [1, 0]) for name in [*names, "a\x0bb"]], "x", "y")
    svg = etree.fromstring(rendering.render_chart(chart, "", "dark", "svg"))
    assert {*names, "a b"} <= {element.text for element in svg.iterfind(".//{*}text")}
    assert rendering.render_chart(chart, "", "light", "png").startswith(b"\x89PNG")
    assert rendering.render_chart(chart, "", "light", "pdf").startswith(b"%PDF")


@pytest.mark.parametrize(
    ("runs", "topics"), [({"a": [2, 1], "b": [2, 1]}, ["1", "2"]), ({"a": [1], "b": [2]}, ["1"])]
)
def test_identical_runs_or_single_topic_show_no_difference(runs, topics):
    task = make_task(runs, topics)
    pair = task.organizer.get(API_URL + "compare/").json()
    assert set(pair["p"].values()) == {1}
    assert (pair["interval"], pair["effect_size"]) == (([0, 0], 0) if topics[1:] else (None, None))
    pages = ["compare/", "significance/?test=tukey", f"reports/{task.keys['a']}/", "plots/"]
    for page in [*pages, "heat-map.svg", "median-difference.svg", "boxes-by-topic.svg"]:
        response = task.organizer.get(PAGE_URL + page)
        assert response.status_code == 200 and not re.search(r"\bnan\b", response.text), page
    assert task.organizer.get(PAGE_URL + "tukey-groups.svg").status_code == 404


def test_invalid_query_parameters_are_rejected_or_match_no_run(task):
    assert (
        "Choose one of these measures: AP" in task.organizer.get(PAGE_URL + "plots/?measure=x").text
    )
    assert task.organizer.get(API_URL + "significance/?test=z").json()["test"]
    assert task.organizer.get(PAGE_URL + "rankings/?topic=99").status_code == 404
    assert task.organizer.get(PAGE_URL + "language-shares.svg").status_code == 404
    for page in ("plots/", "reports/", "significance/?test=tukey", "compare/"):
        url = PAGE_URL + page + ("&" if "?" in page else "?") + "team=nobody"
        assert task.organizer.get(url).status_code == 200


def test_page_query_count_is_independent_of_run_count(task):
    pages = ["plots/", "reports/", f"reports/{task.keys['east']}/", "compare/", "significance/"]

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            assert {task.organizer.get(PAGE_URL + page).status_code for page in pages} == {200}
        return len(queries)

    expected_count = count_queries()
    for name in ("west", "up", "down"):
        add_run(task, name, build_rankings([3, 3, 3, 3]))
    assert count_queries() == expected_count


def test_qa_runs_have_significance_tests_and_plots_but_no_ranking_reports(qa):  # noqa: F811
    judge_and_freeze(qa)
    base, key = qa.task.get_absolute_url(), f"r{Run.objects.first().pk}"
    for page in ("", "plots/", "compare/", "significance/?sort=K1", "boxes-by-run.svg"):
        assert qa.organizer.get(base + page).status_code == 200, page
    assert "0.4000" in qa.organizer.get(base + "significance.tsv").text
    for page in ("reports/", f"reports/{key}.pdf", "rankings/", "reusability/"):
        assert qa.organizer.get(base + page).status_code == 404, page
