"""Uploads, scores, reports, exports and campaign files of generated-answer tracks."""

import io
import re

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

import cranfield
from assessments.models import PoolItem
from campaign.jobs import run_pending_jobs
from campaign.models import Job
from campaign.tracks.updates import save_task
from cranfield.formats.files import Upload
from cranfield.rag.nuggets import Nugget
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.collection import export_test_collection
from poolhouse.exports.writers import write_directory
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_edits import add_nugget, edit_nugget
from poolhouse.track_types.rag.nugget_store import get_stored_nuggets
from runs.leaderboards.queries import wait_for_leaderboard
from runs.models import Scoring
from runs.releases.publish import release_results
from tests.support import factories
from tests.support.form_posts import read_form_values
from tests.support.rag import HUNT, NUGGETS, make_rag_fixture, submit_answers

# The run has no answer to the second of the two scored topics.
EXPECTED_PARTIAL_SCORES = {
    "nugget_all": 0.5 / 2,
    "nugget_vital": 1 / 2,
    "nugget_all_strict": 0.5 / 2,
    "nugget_vital_strict": 1 / 2,
    "nugget_weighted": 2 / 3 / 2,
    "support_precision": 1 / 2 / 2,
    "support_recall": 1 / 3 / 2,
    "length": 10 / 2,
}
EXPECTED_COMPLETE_SCORES = {
    "nugget_all": (0.5 + 1) / 2,
    "nugget_vital": (0.5 + 1) / 2,
    "nugget_all_strict": 1 / 2,
    "nugget_vital_strict": 1 / 2,
    "nugget_weighted": (0.5 + 1) / 2,
    "support_precision": (1 + 0.5) / 2,
    "support_recall": (1 + 0.5) / 2,
    "length": (4 + 2) / 2,
}


@pytest.fixture
def site(db):
    campaign = factories.make_campaign()
    team = factories.make_team(campaign)
    site = make_rag_fixture(campaign, team, factories.make_team(campaign))
    site.campaign, site.team, site.user = campaign, team, factories.make_member(team)
    site.member = factories.create_client(site.user)
    site.organizer = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    site.task_url = f"/api/v1/campaigns/{campaign.slug}/tasks/{site.task.slug}/"
    return site


def get_means(task):
    task.refresh_from_db()
    return {row.name: row.means for row in wait_for_leaderboard(task, "test").rows}


def close_and_release(site, **options):
    site.task.deadline = factories.get_time_from_now(-1)
    save_task(site.task, [site.collection], actor=None)
    release_results(site.track, [site.task], audience="participants", actor=None, **options)


def test_scores_equal_the_worked_example_and_ignore_later_nugget_edits(site):
    expected_means = {
        "partial": pytest.approx(EXPECTED_PARTIAL_SCORES | {"answered": 1, "unjudged": 0}),
        "complete": pytest.approx(EXPECTED_COMPLETE_SCORES | {"answered": 2, "unjudged": 0}),
    }
    assert get_means(site.task) == expected_means
    add_nugget(site.track.topics.get(identifier="1"), text="New", importance="vital", actor=None)
    edit_nugget(StoredNugget.objects.get(text="Owls are nocturnal"), importance="okay", actor=None)
    for model in (Scoring, Job):
        model.objects.all().delete()
    assert get_means(site.task) == expected_means


def test_late_run_shares_judgments_of_identical_text(site):
    submit_answers(site.task, site.team, "late", {"1": {HUNT: ["R-3"]}, "2": {"Other.": []}})
    means = get_means(site.task)["late"]
    assert (means["nugget_all"], means["support_precision"], means["unjudged"]) == (0.25, 0, 2)


def test_leaderboard_notes_runs_with_unjudged_items(site):
    note = "unjudged nuggets or citations, which earn no credit"
    assert note not in site.organizer.get(site.task.get_absolute_url()).text
    submit_answers(site.task, site.team, "unpooled", {"1": {"Owls hoot.": ["R-1"]}})
    for url in (site.task.get_absolute_url(), f"{site.task_url}leaderboard/table.tex"):
        assert f"{note}: 1." in site.organizer.get(url).text


def test_settings_limit_uploads_and_select_the_judged_citations(site):
    def patch_settings(**values):
        return site.organizer.patch(site.task_url, {"type_settings": values}, format="json")

    assert "has 10, more than 9" in patch_settings(max_words=9).text
    assert site.organizer.patch(site.task_url, {"depth": 1}, format="json").status_code == 400
    for invalid_settings in ({"judged_citations": None}, {"max_words": 0}, {"max_lines": 1}):
        assert patch_settings(**invalid_settings).status_code == 400
    patch_settings(max_words=10)
    expected_settings = {"max_words": 10, "max_characters": None, "judged_citations": 2}
    assert patch_settings(judged_citations=2).json()["type_settings"] == expected_settings
    assert get_means(site.task)["partial"]["support_precision"] == (0.5 + 0) / 2 / 2
    answers = {"1": {"word " * 11: []}, "2": {HUNT: ["R-9"]}}
    submission = submit_answers(site.task, site.team, "long", answers, actor=site.user)
    error_kinds = {problem["kind"] for problem in submission.report["problems"]}
    assert submission.state == "rejected"
    assert error_kinds == {"too many words", "unknown document", "missing topic"}


def test_topic_limits_refuse_team_runs_but_not_exported_ones(site, tmp_path):
    def get_error_kinds(answers):
        submission = submit_answers(site.task, site.team, "sized", answers, actor=site.user)
        problems = submission.report["problems"]
        return {problem["kind"] for problem in problems if problem["severity"] == "error"}

    (path := tmp_path / "topics.jsonl").write_text(
        '{"request_id": "1", "title": "Owls", "limit": 10}\n'
        '{"request_id": "2", "title": "Foxes", "word_limit": "2", "limit": "none"}\n'
    )
    for topic in cranfield.read_topics(path).topics:
        site.track.topics.get(identifier=topic.id).texts.update(extra=topic.extra)
    site.track.topics.get(identifier="2").texts.create(language="de", extra={"word_limit": 1})
    factories.make_topic(site.track, "4", split="training").texts.update(extra={"limit": 1})
    assert get_error_kinds({"1": {"Owls hoots.": []}, "2": {"Foxes dig dens.": []}}) == {
        "more characters than the topic allows",
        "more words than the topic allows",
    }
    assert get_error_kinds({"4": {"Unreleased.": []}}) == {"unknown topic"}
    assert not get_error_kinds({"1": {"Owls hoot.": []}, "2": {"Foxes dig.": []}})
    task = load_campaign_file(export_campaign(site.campaign, tmp_path / "export")).tasks.get()
    assert get_means(task) == get_means(site.task)


def test_length_is_displayed_but_never_ranks_runs(site):
    url = site.task.get_absolute_url()
    response = site.organizer.get(url, {"sort": "length"})
    leaderboard = response.context["leaderboard"]
    assert leaderboard.order.name == "nugget_vital_strict"
    cells = [cell for row in leaderboard.rows for cell in row.cells]
    best_measures = {cell.measure for cell in cells if cell.is_best}
    assert {cell.measure for cell in cells} - best_measures == {"length"}
    assert ">length</a>" not in response.text and ">length</option>" not in response.text

    for path in (
        "leaderboard/?sort=",
        "significance/?measure=",
        "plot/?plot=boxes-by-run&measure=",
    ):
        assert site.organizer.get(f"{site.task_url}{path}nugget_all").status_code == 200
        assert site.organizer.get(f"{site.task_url}{path}length").status_code == 400
    site.task.measures = ["length", "nugget_all"]
    with pytest.raises(ValidationError, match="which length cannot do"):
        save_task(site.task, [site.collection], actor=None)


def test_task_form_saves_and_clears_a_limit(site):
    url = reverse("task-settings", args=site.task.url_args)
    for text, expected_limit in [("400", 400), ("", None)]:
        values = read_form_values(site.organizer.get(url)) | {"max_words": text}
        assert site.organizer.post(url, values).status_code == 302
        site.task.refresh_from_db()
        assert site.task.get_type_settings()["max_words"] == expected_limit


def test_report_shows_misses_only_with_released_qrels(site):
    key = next(
        row.key for row in wait_for_leaderboard(site.task, "test").rows if row.name == "partial"
    )
    url = reverse("task-generated", args=[*site.task.url_args, key])
    close_and_release(site, with_qrels=False)
    assert site.member.get(url).status_code == 404
    assert "come with the qrels" in site.member.get(site.runs["partial"].get_absolute_url()).text
    close_and_release(site, with_qrels=True)
    assert url in site.member.get(site.runs["partial"].get_absolute_url()).text
    page = site.member.get(url).text
    text = " ".join(re.sub(r"<[^>]*>", " ", page).split())
    for expected_text in [
        "missed-canary &lt;b&gt; Missed Owls are nocturnal Vital Supported",
        "They eat sentence-canary &lt;i&gt;. Unsupported R-2 The end. No citation",
        "Unanswered Nugget In the answer Foxes dig dens Vital Missed",
        "Model-labelled",
    ]:
        assert expected_text in text
    answer = site.member.get(f"{site.task_url}generated/{key}/").json()["results"][0]
    assert (answer["title"], answer["scores"]["nugget_all"]) == ("Owls", 0.5)
    assert answer["model_sources"] == ["labels"]
    download = Upload("file", io.BytesIO(site.member.get(f"{url}assignments.jsonl").content))
    means = cranfield.evaluate_nuggets(download).means
    assert means == {"partial": pytest.approx(EXPECTED_PARTIAL_SCORES)}
    download = Upload("file", io.BytesIO(site.member.get(f"{site.task_url}nuggets/").content))
    assert cranfield.read_nuggets(download).topics == {topic: NUGGETS[topic] for topic in "12"}


def test_open_task_on_another_collection_embargoes_shared_nuggets(site):
    close_and_release(site, with_qrels=True)
    assert site.member.get(f"{site.task_url}nuggets/").status_code == 200
    task = site.track.build_task(slug="de", title="German", topic_languages=["en"])
    german = factories.make_collection(site.campaign, "german", "de")
    save_task(task, [german], withhold_results=True, actor=None)
    for path in ("nuggets/", "leaderboard/"):
        assert site.member.get(site.task_url + path).status_code == 404


def test_shared_pages_work(site):
    urls = [site.task.get_absolute_url() + path for path in ("", "plots/", "significance/")]
    urls += [site.task.get_absolute_url() + path for path in ("compare/", "table.tex")]
    urls += [reverse(name, args=site.task.url_args) for name in ("upload", "runs", "task-qrels")]
    for url in urls:
        assert site.organizer.get(url, follow=True).status_code == 200, url
    row = site.organizer.get(f"{site.task_url}leaderboard/").json()["rows"][0]
    assert (row["low"], row["high"]) != (None, None)


def test_cited_documents_join_a_ranking_pool(site):
    ranking_track = factories.make_track(site.campaign, topics=["1", "3"])
    url = reverse("cited-documents", args=site.track.url_args)
    assert "is not a track of yours" in site.organizer.post(url, {"track": "adhoc"}).text
    factories.make_task(ranking_track, collections=[site.collection])
    for _repeat in range(2):
        assert site.organizer.post(url, {"track": "adhoc"}).status_code == 302
        run_pending_jobs()
        items = PoolItem.objects.filter(topic__track=ranking_track).order_by("document")
        assert list(items.values_list("topic__identifier", "document", "language")) == [
            ("1", "R-1", "en"),
            ("1", "R-2", "en"),
        ]
    assert site.organizer.get(f"{url}download/").text == "1\tR-1\n1\tR-2\n2\tR-3\n"


def export_campaign(campaign, directory):
    write_directory(export_test_collection(campaign), directory)
    path = directory / "campaign.toml"
    path.write_text(path.read_text().replace('slug = "clef"', 'slug = "copy"'))
    return path


def test_export_loads_back_with_the_same_scores(site, tmp_path):
    site.task.type_settings = {"judged_citations": 2, "max_words": 10}
    site.task.depth = 2
    save_task(site.task, [site.collection], actor=None)
    edit_nugget(StoredNugget.objects.get(text="Owls are nocturnal"), importance="okay", actor=None)
    task = load_campaign_file(export_campaign(site.campaign, tmp_path)).tasks.get()
    assert (task.depth, task.type_settings) == (2, site.task.type_settings)
    assert get_means(task) == get_means(site.task)
    assert get_stored_nuggets(task.track) == NUGGETS
    results = cranfield.evaluate_nuggets(tmp_path / "results/generated-en/test/complete.jsonl")
    assert results.means["complete"] == pytest.approx(EXPECTED_COMPLETE_SCORES)


def test_reloading_merges_nuggets_and_settings(site, tmp_path):
    path = export_campaign(site.campaign, tmp_path)
    track = load_campaign_file(path).tracks.get()
    add_nugget(
        track.topics.get(identifier="2"), text="From the site", importance="okay", actor=None
    )

    def write_nuggets(**topics):
        topics = NUGGETS | {name.removeprefix("topic_"): value for name, value in topics.items()}
        (tmp_path / "topics/generated/nuggets.jsonl").write_bytes(cranfield.write_nuggets(topics))

    write_nuggets(topic_3=[Nugget("Bats hang", "okay")])
    path.write_text(path.read_text().replace("judged_citations = 1", "judged_citations = 3"))
    load_campaign_file(path)
    nuggets = get_stored_nuggets(track)
    assert (len(nuggets["2"]), nuggets["3"]) == (2, [Nugget("Bats hang", "okay")])
    assert track.tasks.get().type_settings == {"judged_citations": 3}

    write_nuggets(topic_1=NUGGETS["1"][:1])
    with pytest.raises(cranfield.InputError, match=r"nuggets\.1: .* would discard: 2"):
        load_campaign_file(path)
    load_campaign_file(path, overrides={"tracks.generated.nuggets.1": "file"})
    assert get_means(track.tasks.get())["partial"]["nugget_all"] == 1 / 2
