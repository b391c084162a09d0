"""Question answering tracks: judging, scoring, visibility and export."""

from uuid import uuid4

import pytest
from click.testing import CliRunner
from django.core.exceptions import ValidationError
from django.urls import reverse

from assessments.judgments.imports import import_judgments
from assessments.models import PoolItem
from assessments.qrels.versions import request_qrels_freeze
from campaign.jobs import run_pending_jobs
from campaign.models import QrelsVersion
from campaign.topics.downloads import get_topic_formats
from campaign.topics.imports import import_topics
from campaign.tracks.updates import save_track
from cranfield.diagnostics import InputError
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.cli import main
from poolhouse.exports.jobs import export_to_directory
from poolhouse.exports.static_site import export_static_pages
from poolhouse.track_types.qa.answer_keys import build_answer_keys_csv, import_answer_keys
from poolhouse.track_types.qa.plots import build_confidence_curves
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.exports import format_leaderboard_tsv
from runs.leaderboards.queries import get_live_leaderboard
from runs.models import Run
from runs.releases.publish import release_results
from tests.support import factories
from tests.support.qa import (
    DOCUMENTS,
    PLAIN_RUN,
    QUESTIONS,
    WORKED_EXAMPLE_RUN,
    judge_and_freeze,
    make_qa_fixture,
    pool_and_assign,
    submit_answers,
)


@pytest.fixture
def qa(db):
    campaign = factories.make_campaign()
    organizer = factories.make_user_with_role(campaign, "organizer")
    fixture = make_qa_fixture(
        campaign,
        factories.make_team(campaign),
        factories.make_user_with_role(campaign, "assessor"),
        organizer,
    )
    fixture.organizer = factories.create_client(organizer)
    return fixture


def fetch_scores(qa, **query):
    rows = qa.organizer.get(reverse("api:leaderboard", args=qa.task.url_args), query).json()["rows"]
    return {row["run"]: row["scores"] | {"rank": row["rank"]} for row in rows}


def test_site_scores_match_worked_example_and_eval_qa_command(qa, tmp_path):
    assert sorted(item.name for item in PoolItem.objects.filter(topic__identifier="1")) == [
        "QD-1 1336",
        "QD-1 1909 metres",
    ]
    assert PoolItem.objects.count() == 5
    judge_and_freeze(qa)
    scores = fetch_scores(qa)
    expected = {"accuracy": 0.4, "CWS": 0.6133, "K1": 0.04, "r": 0.5404, "NIL_precision": 0.5}
    expected |= {"NIL_recall": 0.5, "accuracy:factoid": 0.6667, "accuracy_lenient:definition": 1}
    assert {name: round(scores["worked"][name], 4) for name in expected} == expected
    assert (scores["plain"]["MRR"], scores["plain"]["c@1"]) == (0.5, pytest.approx(0.56))

    questions_path, judged_path = tmp_path / "questions.csv", tmp_path / "judged.txt"
    questions_path.write_bytes(
        qa.organizer.get(reverse("task-questions", args=qa.task.url_args)).content
    )
    leaderboard = get_live_leaderboard(qa.task, "test")
    for row in leaderboard.rows:
        url = reverse("task-judged-run", args=[*qa.task.url_args, row.key])
        judged_path.write_bytes(qa.organizer.get(url).content)
        arguments = [
            "eval-qa",
            str(judged_path),
            "--questions",
            str(questions_path),
            "--digits",
            "12",
        ]
        lines = map(str.split, CliRunner().invoke(main, arguments).stdout.splitlines())
        site_scores = {
            measure.key: row.means[name] for name, measure in leaderboard.computed.items()
        }
        defined_scores = {name: value for name, value in site_scores.items() if value is not None}
        command_scores = {name: float(value) for name, _all, value in lines}
        assert command_scores == pytest.approx(defined_scores | {"num_q": 5})

    combination = qa.organizer.get(reverse("api:task-combination", args=qa.task.url_args)).json()
    assert combination["by_type"][0] == {
        "type": "all",
        "questions": 5,
        "accuracy": 0.8,
        "best_run_accuracy": 0.4,
    }


def test_undefined_measures_stay_undefined_and_sort_last(qa):
    submit_answers(qa, "wrong", "F 2 x 1 NIL\nF 1 x 0.5 QD-2 Paris\n")
    PoolItem.objects.all().delete()
    verdicts = "R F 1 a - QD-1 1909 metres\nR F 1 b - QD-1 1909 metres\nW F 5 a - NIL\n"
    import_judgments(
        qa.track, factories.make_uploaded_file("judged.txt", verdicts), name="earlier", actor=None
    )
    judge_and_freeze(qa)
    scores = fetch_scores(qa, sort="K1")
    assert list(scores) == ["worked", "wrong", "plain"]
    assert [scores["plain"][name] for name in ("K1", "CWS", "r", "rank")] == [None] * 4
    assert (scores["wrong"]["K1"], scores["wrong"]["r"], scores["wrong"]["unjudged"]) == (
        -0.3,
        None,
        1,
    )
    lines = [
        line.split("\t")
        for line in format_leaderboard_tsv(get_live_leaderboard(qa.task, "test")).splitlines()
    ]
    assert lines[0][2:6] == ["accuracy", "CWS", "K1", "r"]
    assert next(line for line in lines if line[0] == "plain")[2:6] == ["0.2000", "", "", ""]
    for suffix in ("csv", "xlsx", "json", "md", "tex"):
        url = reverse("task-table", args=[*qa.task.url_args, suffix])
        assert qa.organizer.get(url, {"sort": "r"}).status_code == 200


def test_right_answer_to_nil_question_makes_nil_responses_wrong(qa):
    notice, progress_url = b"thought to have none", reverse("progress", args=qa.track.url_args)
    judge_and_freeze(qa)
    assert fetch_scores(qa)["plain"]["NIL_precision"] == 1
    assert notice not in qa.organizer.get(progress_url).content
    submit_answers(qa, "finder", "D 3 f - QD-2 a German architect\n")
    pool_and_assign(qa)
    assert "NIL is wrong: 3 (English)" in judge_and_freeze(qa).result["summary"]
    assert notice in qa.organizer.get(progress_url).content
    assert fetch_scores(qa)["plain"]["NIL_precision"] == 0
    versions = QrelsVersion.objects.order_by("number")
    assert [version.no_answer for version in versions] == [{"en": ["3", "5"]}, {"en": ["5"]}]


def test_answer_key_changes_affect_scores_only_in_next_version(qa):
    judge_and_freeze(qa)
    import_answer_keys(
        qa.track,
        factories.make_uploaded_file("more.tsv", "question\tanswer\n5\tNobody\n"),
        actor=None,
    )
    submit_answers(qa, "again", "".join(reversed(WORKED_EXAMPLE_RUN.splitlines(keepends=True))))
    scores = fetch_scores(qa)
    assert scores["again"] == scores["worked"] and scores["again"]["accuracy"] == 0.4
    assert (
        b"have changed since" in qa.organizer.get(reverse("qrels", args=qa.track.url_args)).content
    )
    judge_and_freeze(qa)
    assert fetch_scores(qa)["worked"]["accuracy"] == 0.2


def test_campaign_file_judges_nil_per_target_language(db, tmp_path):
    files = {
        "en.jsonl": DOCUMENTS,
        "de.jsonl": '{"id": "DE-1", "text": "Der Nil."}',
        "q.txt": "F EN DE 1 How tall?\nD EN DE 2 Which river?\n",
        "patterns": "1 1909\n",
        "answers.csv": "question,language,answer\n1,de,NIL\n",
        "run.txt": "F 1 t 1 NIL\nD 2 t 0 NIL\n",
        "judged.txt": "R D 2 t - DE-1 Nil\n",
        "campaign.toml": """
            slug = "qa"
            collections.en = { language = "en", files = ["en.jsonl"] }
            collections.de = { language = "de", files = ["de.jsonl"] }
            [tracks.qa]
            kind = "qa"
            topics.en = "q.txt"
            answers = "answers.csv"
            patterns.en = "patterns"
            qrels = "judged.txt"
        """
        + "".join(
            f"""[tracks.qa.tasks.{name}]
            topic_languages = ["en"]
            collections = {names}
            measures = ["cws"]
            runs = [{{ team = "A", file = "run.txt" }}]
            """
            for name, names in {"en": ["en"], "de": ["de"], "both": ["en", "de"]}.items()
        ),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    campaign = load_campaign_file(tmp_path / "campaign.toml")
    leaderboards = {task.slug: get_live_leaderboard(task, "test") for task in campaign.tasks.all()}
    cws = {name: leaderboard.rows[0].means["cws"] for name, leaderboard in leaderboards.items()}
    assert cws == {"en": 0.25, "de": 0.75, "both": 0}
    load_campaign_file(tmp_path / "campaign.toml")
    assert (QrelsVersion.objects.count(), Run.objects.count()) == (1, 3)


def test_assessor_gets_suggestions_and_judges_each_answer_separately(qa):
    client, campaign = factories.create_client(qa.assessor), qa.track.campaign.slug
    submit_answers(qa, "third", "F 1 x - QD-1 about 1,909 m\n")
    pool_and_assign(qa)
    assignment = qa.assignments["1"]
    items_url = reverse("api:my-assignment-items", args=[campaign, assignment.pk])
    judgment = {"assignment": assignment.pk, "document": "QD-1", "answer": "1336", "grade": 0}
    batch = [judgment | {"key": uuid4()}, judgment | {"key": uuid4(), "answer": ""}]
    url = reverse("api:my-judgment-list", args=[campaign])
    outcomes = client.post(url, {"judgments": batch}, format="json").json()["results"]
    assert [outcome["status"] for outcome in outcomes] == ["saved", "refused"]
    items = client.get(items_url).json()["results"]
    assert {item["answer"]: (item["suggestion"], bool(item["judgment"])) for item in items} == {
        "1909 metres": ("known", False),
        "about 1,909 m": ("pattern", False),
        "1336": ("", True),
    }
    judging_url = reverse("judging", args=[campaign, assignment.pk])
    assert b"known-canary" in client.get(judging_url).content
    factories.make_member(qa.team, qa.assessor)
    assert b"canary" not in client.get(judging_url).content
    assert not any(item["suggestion"] for item in client.get(items_url).json()["results"])


def test_verdicts_are_nominal(qa):
    judge_and_freeze(qa)
    with pytest.raises(ValidationError, match="no order"):
        request_qrels_freeze(qa.track, rule="highest", actor=None)
    import_judgments(
        qa.track,
        factories.make_uploaded_file("j", "X F 1 a - QD-1 1336\n"),
        name="other",
        actor=None,
    )
    quality = qa.organizer.get(reverse("quality", args=qa.track.url_args)).content.decode()
    assert "Nominal α" in quality and "ordinal" not in quality.lower()
    progress = qa.organizer.get(reverse("progress", args=qa.track.url_args)).context["dashboard"]
    assert [language.relevant for language in progress.languages] == [2]


def test_teams_get_no_verdict_or_flag_until_the_qrels_are_released(qa):
    judge_and_freeze(qa)
    member = factories.create_client(factories.make_member(qa.team))
    for name in get_topic_formats():
        query = {"language": "en", "format": name}
        text = member.get(
            reverse("topics-download", args=qa.track.url_args), query
        ).content.decode()
        assert "Who owns the moon?" in text
        assert not any(word in text.lower() for word in ("canary", "nil", "answer", "1909"))
    key, url_args = get_live_leaderboard(qa.task, "test").rows[0].key, qa.task.url_args
    urls = [reverse(name, args=url_args) for name in ("task-questions", "task-combination")]
    urls += [reverse("task-answers", args=[*url_args, key]), reverse("task-qrels", args=url_args)]
    urls += [reverse("task-graph", args=[*url_args, "accuracy-by-confidence", "svg"])]
    urls += [qa.task.get_absolute_url() + path for path in ("plots/", "compare/", "significance/")]
    for with_qrels, status in ((False, 404), (True, 200)):
        release_results(
            qa.track, [qa.task], audience="participants", with_qrels=with_qrels, actor=None
        )
        assert b"0.6133" in member.get(qa.task.get_absolute_url()).content
        assert {member.get(url).status_code for url in urls} == {status}


def test_quota_is_two_runs_with_at_most_three_answers_per_question(qa):
    with pytest.raises(ValidationError, match="quota"):
        submit_answers(qa, "third", PLAIN_RUN, exempt=False)
    qa.team = factories.make_team(qa.track.campaign)
    rejected = submit_answers(
        qa, "long", "".join(f"F 1 t - QD-9 a{n}\n" for n in range(4)), exempt=False
    )
    kinds = {
        problem["kind"] for problem in rejected.report["problems"] if problem["severity"] == "error"
    }
    assert kinds == {"too many answers", "unknown document"}


def test_track_kind_is_set_at_creation_and_immutable(qa):
    form = {"title": "New", "slug": "new", "kind": "qa", "pool_depth": 5}
    form["grades"] = "0 Not relevant\n1 Relevant"
    qa.organizer.post(reverse("track-new", args=[qa.track.campaign.slug]), form)
    new_track = qa.track.campaign.tracks.get(slug="new")
    assert [label for _, label in new_track.grade_scale] == [
        "Right",
        "Wrong",
        "Inexact",
        "Unsupported",
    ]
    qa.track.kind = "ranking"
    with pytest.raises(ValidationError, match="cannot change"):
        save_track(qa.track, actor=None)


def test_answer_keys_are_editable_and_round_trip_through_csv(qa):
    topic = qa.track.topics.get(identifier="2")
    url = reverse("answers-edit", args=topic.url_args)
    form = {"question_type": "D", "answers_en": "=Nile, the\nAmazon", "patterns_en": "(?=x)"}
    assert b"cannot be used" in qa.organizer.post(url, form).content
    assert topic.keys.get().answers == ["Nile"]
    qa.organizer.post(url, form | {"patterns_en": "ni?le"})
    key = topic.keys.get()
    assert (key.answers, key.patterns, key.topic.keys.count()) == (
        ["=Nile, the", "Amazon"],
        ["ni?le"],
        1,
    )
    assert (
        import_answer_keys(
            qa.track,
            factories.make_uploaded_file("keys.csv", build_answer_keys_csv(qa.track)[0]),
            actor=None,
        )[0]
        == 0
    )
    with pytest.raises(InputError, match="p:2: question 01 is not in the track"):
        import_answer_keys(
            qa.track, factories.make_uploaded_file("p", "2 other\n01 x\n"), actor=None
        )
    assert topic.keys.get().patterns == ["ni?le"]
    import_topics(qa.track, factories.make_uploaded_file("q.csv", QUESTIONS), actor=None)
    assert qa.track.topics.get(identifier="2").question_type == "F"


def test_export_loads_with_same_scores(qa, tmp_path):
    judge_and_freeze(qa)
    expected_means = {row.name: row.means for row in get_live_leaderboard(qa.task, "test").rows}
    answer_key = qa.track.topics.get(identifier="1").keys.get()
    answer_key.answers += ["-40", "'-ism"]
    answer_key.save()
    export_to_directory(qa.track.campaign, tmp_path / "out")
    judged_run = (tmp_path / "out/results/qa-en/test/plain.txt").read_text()
    assert judged_run.splitlines()[:2] == [
        "W F 1 plain - QD-1 1336",
        "R F 1 plain - QD-1 1909 metres",
    ]
    campaign_path = tmp_path / "out/campaign.toml"
    campaign_path.write_text(campaign_path.read_text().replace('slug = "clef"', 'slug = "copy"'))
    loaded_task = load_campaign_file(campaign_path).tasks.get()
    assert {
        row.name: row.means for row in get_live_leaderboard(loaded_task, "test").rows
    } == expected_means
    assert build_answer_keys_csv(loaded_task.track)[0] == build_answer_keys_csv(qa.track)[0]
    assert loaded_task.track.topics.get(identifier="1").keys.get().answers[-2:] == ["-40", "'-ism"]


def test_static_page_has_confidence_plot_only_with_qrels(qa):
    judge_and_freeze(qa)
    for with_qrels in (False, True):
        release_results(qa.track, [qa.task], audience="public", with_qrels=with_qrels, actor=None)
    files = dict(export_static_pages(qa.track.campaign))
    assert {path for path in files if path.endswith("light.svg")} == {
        "public/qa-en/2/accuracy-by-confidence-light.svg"
    }
    assert "0.6133" in files["public/qa-en/1/index.html"]


def test_confidence_plot_matches_worked_example_and_omits_runs_without_confidences(qa):
    judge_and_freeze(qa)
    chart = build_confidence_curves(AnalysisSelection(get_live_leaderboard(qa.task, "test")))
    assert chart.named == [("worked", pytest.approx([1, 1 / 2, 2 / 3, 2 / 4, 2 / 5]))]


def test_provisional_results_compare_only_the_runs_that_have_the_measure(qa):
    submit_answers(qa, "other", "F 1 x 0.5 QD-1 1909 metres\n")
    judge_and_freeze(qa)
    url = reverse("provisional", args=qa.task.url_args)
    qa.organizer.post(url)
    for _round in range(2):
        run_pending_jobs()
        steps = qa.organizer.get(url, {"sort": "CWS"}).context["steps"]
    assert (steps[0].tau, steps[0].largest_move) == (1, 0)
