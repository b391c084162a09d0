"""Pooling, judging, adjudicating, importing and freezing the judgments of generated answers."""

import json
from itertools import groupby
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from assessments.assignments.manual import create_assignment
from assessments.judgments.imports import import_judgments
from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import Judgment, PoolItem
from assessments.pools import build
from assessments.pools.build import build_pool
from assessments.pools.items import set_twice_percent
from assessments.pools.preview import preview_pool
from assessments.qrels import versions
from assessments.qrels.exports import export_qrels_version
from assessments.quality.adjudication import adjudicate_item
from assessments.quality.agreement import get_comparison
from campaign.jobs import run_pending_jobs
from campaign.storage.files import load_table
from cranfield.diagnostics import InputError
from poolhouse.track_types.rag.agreement import split_agreement
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_edits import add_nugget, delete_nugget, edit_nugget
from tests.support import factories
from tests.support.nuggets import (
    CLIMB_NUGGET,
    CLIMBED,
    HEIGHT_NUGGET,
    TALL,
    WINDY,
    finish_job,
    freeze_version,
    get_scores,
    judge_open_items,
    submit_answer,
)

# Two distinct answers with two nuggets each, and three distinct cited sentences.
ITEM_COUNT = 7


def import_lines(site, lines, name="nist"):
    file = factories.make_uploaded_file("a.jsonl", "\n".join(map(json.dumps, lines)))
    return import_judgments(site.track, file, name=name, actor=None)


def build_line(run, height, climb="not_support", **fields):
    assignments = {HEIGHT_NUGGET: height, CLIMB_NUGGET: climb}
    nuggets = [{"text": text, "assignment": label} for text, label in assignments.items()]
    return {"run_id": run, "qid": "1", "nuggets": nuggets, **fields}


def test_identical_work_is_judged_once_and_scores_every_run(site):
    assert judge_open_items(site) == ITEM_COUNT
    version = freeze_version(site)
    assert get_scores(version, "nugget_all") == {"alpha": 1, "clone": 1, "beta": 0.5}
    assert get_scores(version, "support_recall") == pytest.approx(
        {"alpha": 1, "clone": 1, "beta": 1 / 3}
    )


def test_answer_items_are_consecutive_with_nuggets_first(site):
    items = PoolItem.objects.order_by("order")
    kinds = [
        document
        for document, _items in groupby(
            item.document if item.document.startswith("answer:") else "sentences" for item in items
        )
    ]
    assert kinds[1::2] == ["sentences"] * 2 and len(set(kinds[::2])) == 2


def test_screen_names_no_run_or_team_and_escapes_texts(site):
    submit_answer(site, "gamma", [("<script>alert(1)</script>", ["V-1"])])
    finish_job(build_pool(site.track, actor=None))
    client = factories.create_client(site.assessor)
    names = [item.name for item in PoolItem.objects.all()]
    text = client.get(reverse("judging", args=["clef", site.assignment.pk])).text
    text += client.get(f"{site.api}pooled-displays/", {"topic": "1", "document": names}).text
    assert "&lt;script&gt;" in text and "<script>alert" not in text
    assert [word for word in ("alpha", "beta", "gamma", "Canary") if word in text] == []


def test_late_nugget_and_late_run_ask_only_for_missing_judgments(site):
    judge_open_items(site)
    add_nugget(site.topic, text="is windy", importance="okay", actor=None)
    assert judge_open_items(site) == 2
    submit_answer(site, "late", [(WINDY, ["V-2"]), (CLIMBED, ["V-1"])])
    # Three nuggets in the new answer, and one sentence beside another document.
    assert preview_pool(site.track).total.new == 4
    assert finish_job(build_pool(site.track, actor=None)).result["added"] == 4
    assert judge_open_items(site) == 4
    assert get_scores(freeze_version(site), "nugget_all")["late"] == pytest.approx(2 / 3)


def test_nugget_edits_during_a_build_reach_its_answers(site, monkeypatch):
    submit_answer(site, "late", [("Something else.", [])])
    compute_candidates = build.compute_build_candidates

    def compute_and_edit(*args):
        result = compute_candidates(*args)
        delete_nugget(StoredNugget.objects.get(text=CLIMB_NUGGET), confirm=0, actor=None)
        add_nugget(site.topic, text="is windy", importance="okay", actor=None)
        return result

    monkeypatch.setattr(build, "compute_build_candidates", compute_and_edit)
    finish_job(build_pool(site.track, actor=None))
    keys = PoolItem.objects.filter(document__startswith="answer:").values_list("answer", flat=True)
    assert sorted(keys) == sorted(list(StoredNugget.objects.values_list("key", flat=True)) * 3)


def test_nugget_added_during_a_freeze_refuses_the_job(site, monkeypatch):
    judge_open_items(site)
    load_snapshot = versions.load_snapshot

    def load_and_add(*args):
        snapshot = load_snapshot(*args)
        add_nugget(site.topic, text="is windy", importance="okay", actor=None)
        return snapshot

    monkeypatch.setattr(versions, "load_snapshot", load_and_add)
    job = versions.request_qrels_freeze(site.track, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    assert "Freeze again" in job.error and not site.track.qrels_versions.exists()


def test_budget_is_refused(site):
    with pytest.raises(ValidationError, match="pools whole runs"):
        build_pool(site.track, budget=5, actor=None)


def test_version_keeps_its_nuggets_after_edits(site):
    judge_open_items(site)
    first_version = freeze_version(site)
    exported, _name = export_qrels_version(first_version)
    height, climb = StoredNugget.objects.all()
    edit_nugget(height, text="1,909 m", importance="okay", keep_judgments=True, actor=None)
    delete_nugget(climb, confirm=2, actor=None)
    submit_answer(site, "again", [(TALL, ["V-1"]), (WINDY, ["V-2"]), ("That is all.", [])])
    assert get_scores(first_version, "nugget_weighted")["again"] == pytest.approx(2 / 3)
    assert export_qrels_version(first_version)[0] == exported
    assert get_scores(freeze_version(site), "nugget_weighted")["again"] == 1


def test_adjudication_overrules_both_assessors(site):
    set_twice_percent(site.track, 100, actor=None)
    second = factories.make_user_with_role(site.track.campaign, "assessor")
    create_assignment(site.topic, "en", second, seat="second", actor=None)
    judge_open_items(site, get_grade=lambda statement, text: 2)
    judge_open_items(site, second, lambda statement, text: 0 if statement == CLIMB_NUGGET else 2)
    client = factories.create_client(site.organizer)
    disputed_items = PoolItem.objects.filter(judgments__grade=0)
    assert len(disputed_items) == 2
    queue = client.get(reverse("adjudication", args=site.track.url_args)).text
    assert queue.count(f"<bdi>{CLIMB_NUGGET}</bdi>") == 2
    for item in disputed_items:
        page = client.get(reverse("adjudicate", args=[*site.track.url_args, item.pk]))
        assert CLIMB_NUGGET in page.text and "metres tall" in page.text
        adjudicate_item(item, grade=1, key=uuid4(), replaces=None, comment="", actor=site.organizer)
    assert set(get_scores(freeze_version(site), "nugget_all").values()) == {0.75}


def test_agreement_is_split_by_kind_of_judgment(site):
    judge_open_items(site, get_grade=lambda statement, text: 2)
    citations = [{"document": "V-1", "support": "partial_support"}]
    lines = [build_line("alpha", "support")]
    lines += [{"qid": "1", "sentences": [{"text": TALL, "citations": citations}]}]
    first = import_lines(site, lines)[0]
    lines[0] = build_line("alpha", "not_support")
    second = import_lines(site, lines, name="other")[0]
    snapshot = get_cached_snapshot(site.track, "test")
    expected_cells = {
        f"source-{first.pk}": [{(2, 2): 1, (2, 0): 1}, {(2, 1): 1}],
        f"sources-{first.pk}-{second.pk}": [{(2, 0): 1, (0, 0): 1}, {(1, 1): 1}],
    }
    for key, expected in expected_cells.items():
        agreements = split_agreement(site.track, "test", get_comparison(snapshot, key))
        assert [agreement.cells for agreement in agreements] == expected
    page = factories.create_client(site.organizer).get(reverse("quality", args=site.track.url_args))
    assert "Sentences in cited documents" in page.text


def test_exported_version_imports_as_the_same_judgments(site):
    judge_open_items(site)
    version = freeze_version(site)
    file = factories.make_uploaded_file("q.jsonl", export_qrels_version(version)[0])
    source, report, _is_new = import_judgments(site.track, file, name="copy", actor=None)
    columns = ["topic", "document", "grade"]
    assert set(load_table(source.file).rows()) == set(load_table(version.file, columns).rows())
    assert source.judgments == ITEM_COUNT and not report.problems


def test_imported_assignments_replace_judging(site):
    beta_text = f"{TALL} {WINDY} That is all."
    lines = [build_line("alpha", "partial_support", "support")]
    lines += [build_line("clone", "support", "support")]
    lines += [build_line("renamed", "not_support", answer_text=beta_text)]
    _source, report, _is_new = import_lines(site, lines)
    assert [problem.kind for problem in report.problems] == ["conflicting judgments"]
    assert judge_open_items(site) == 3
    assert get_scores(freeze_version(site), "nugget_all") == {
        "alpha": 0.75,
        "clone": 0.75,
        "beta": 0,
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (build_line("nobody", "support"), "run_id is nobody"),
        (build_line("alpha", "maybe"), '"assignment" is maybe'),
        (build_line("alpha", "support", answer_id=3), "answer_id is 3"),
        ({"qid": "1", "run_id": "alpha", "nuggets": [7]}, "a nugget has no text"),
        ({"qid": "1", "sentences": [{"text": "x"}]}, "sentence 1 lacks"),
        ({"qid": "1"}, "has no list"),
    ],
)
def test_invalid_assignments_are_refused_with_their_line(site, line, expected):
    with pytest.raises(InputError, match=f"a.jsonl:2: .*{expected}"):
        import_lines(site, [build_line("beta", "support"), line])
    assert not Judgment.objects.exists() and not PoolItem.objects.exclude(imported_grade=None)
