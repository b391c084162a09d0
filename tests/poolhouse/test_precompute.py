"""After precomputing, pages compute nothing that the cache holds, and they still follow changes."""

import threading
from unittest.mock import Mock

import pytest
from django.core.cache import caches
from django.urls import reverse

from campaign.audit.log import record_event
from campaign.models import Job
from campaign.storage.derived_cache import DerivedCache
from poolhouse import precompute
from poolhouse.precompute import Precomputer
from poolhouse.server import precompute_process
from tests.access.fixtures import build_released_fixture
from tests.access.test_every_url import RULE_MODULES, RULES
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    make_graded_track,
    make_judgment,
)
from tests.support.rag import make_rag_fixture

pytestmark = pytest.mark.django_db

PRECOMPUTED_PAGES = [
    "progress",
    "quality",
    "adjudication",
    "qrels",
    "qrels-freeze",
    "task",
    "release",
    "task-significance",
    "run-parts",
    "api:judgment-list",
]


def test_pages_write_no_cache_entry_after_precomputing(monkeypatch, caplog):
    site = build_released_fixture(RULE_MODULES.values())
    caches["derived"].clear()
    job_count = Job.objects.count()
    Precomputer().run_due_steps()
    assert Job.objects.count() == job_count
    assert not [record for record in caplog.records if record.name == precompute.__name__]

    written_keys = []
    monkeypatch.setattr(DerivedCache, "set", lambda self, key, *args: written_keys.append(key))
    client = factories.create_client(site.users["organizer"])
    urls = [reverse(name, args=RULES[name].arguments(site)) for name in PRECOMPUTED_PAGES]
    preview_query = "?depth=7&order=shuffled&weighting=rank"
    urls.append(site.task.get_absolute_url() + "recall-precision.svg?layout=narrow&theme=dark")
    for url in [*urls, reverse("pool-preview", args=site.track.url_args) + preview_query]:
        assert (url, client.get(url).status_code, written_keys) == (url, 200, [])
    caches["derived"].clear()
    client.get(urls[0])
    assert written_keys


def test_track_with_imported_judgments_and_no_pool_is_precomputed(monkeypatch):
    campaign = factories.make_campaign()
    team = factories.make_team(campaign)
    track = make_rag_fixture(campaign, team, team).track
    caches["derived"].clear()
    precompute.precompute_judgment_tables(track)
    written_keys = []
    monkeypatch.setattr(DerivedCache, "set", lambda self, key, *args: written_keys.append(key))
    client = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    for name in ("qrels", "qrels-freeze", "quality"):
        response = client.get(reverse(name, args=track.url_args))
        assert (name, response.status_code, written_keys) == (name, 200, [])


def test_precomputing_pins_no_catalog_for_a_collection_added_after_freezing():
    track = make_graded_track()
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    version = create_qrels_version(track)
    catalogs = version.catalogs
    collection = factories.make_collection(track.campaign, "added", size=1)
    factories.make_task(track, "added", [collection])
    precompute.precompute_leaderboards(track)
    version.refresh_from_db()
    assert version.catalogs == catalogs


def test_crashed_process_is_logged_and_restarted_after_increasing_delays(monkeypatch, caplog):
    start_count = threading.Semaphore(0)

    def start_crashing_child(target):
        start_count.release()
        return Mock(is_alive=lambda: False, exitcode=-9)

    monkeypatch.setattr(precompute_process, "start_child", start_crashing_child)
    monkeypatch.setattr(precompute_process, "START_DELAY_SECONDS", 0.001)
    monkeypatch.setattr(precompute_process, "MAX_START_DELAY_SECONDS", 0.005)
    with precompute_process.run_precompute_process():
        assert all(start_count.acquire(timeout=60) for _ in range(4))
    assert [record.args for record in caplog.records[:3]] == [(-9, 0.002), (-9, 0.004), (-9, 0.005)]


@pytest.fixture
def step_names(monkeypatch):
    """Replace the steps with two that record their names. The second one then fails."""
    names = []

    def record_judgment_step(track):
        names.append("judgments")

    def record_score_step(track):
        names.append("scores")
        raise OSError("The storage is unreachable.")

    monkeypatch.setattr(precompute, "STEPS", [record_judgment_step, record_score_step])
    monkeypatch.setattr(precompute, "COOLDOWN_FACTOR", 0)
    return names


def test_steps_run_only_after_changes_that_affect_them(step_names, monkeypatch):
    campaign, precomputer = make_graded_track().campaign, Precomputer()

    def run_steps(action=None):
        step_names.clear()
        if action:
            record_event(campaign, None, action, "subject")
        precomputer.run_due_steps()
        return step_names

    assert run_steps() == ["judgments", "scores"]
    assert run_steps() == []
    # Steps wait until the changes pause.
    assert run_steps("judgment.saved") == []
    assert run_steps() == ["judgments"]
    assert run_steps("run.withdrawn") == []
    assert run_steps() == ["judgments", "scores"]
    assert run_steps() == []
    monkeypatch.setattr(precompute, "BUSY_DELAY_SECONDS", 0)
    assert run_steps("judgment.saved") == ["judgments"]


def test_step_stays_due_during_its_cooldown(step_names, monkeypatch):
    monkeypatch.setattr(precompute, "COOLDOWN_FACTOR", 10**9)
    campaign, precomputer = make_graded_track().campaign, Precomputer()
    precomputer.run_due_steps()
    record_event(campaign, None, "judgment.saved", "subject")
    precomputer.run_due_steps()
    precomputer.run_due_steps()
    assert step_names == ["judgments", "scores"]
    precomputer.cooldown_end_times.clear()
    precomputer.run_due_steps()
    assert step_names == ["judgments", "scores", "judgments"]


def test_judgment_list_follows_changes_made_after_precomputing():
    track = make_graded_track()
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    url = reverse("api:judgment-list", args=track.url_args)

    def list_documents(**query):
        page = client.get(url, query).json()
        return page["count"], "".join(row["document"] for row in page["results"])

    for topic, document in "1a", "2b", "1c":
        make_judgment(get_or_create_pool_item(track, topic, document), 1)
    Precomputer().run_due_steps()
    make_judgment(get_or_create_pool_item(track, "2", "d"), 1)
    assert list_documents() == (4, "abcd")
    assert list_documents(page=2, page_size=3) == (4, "d")
    assert list_documents(topic="2") == (2, "bd")
    track.topics.filter(identifier="2").update(state="rejected")
    track.topics.filter(identifier="1").delete()
    assert list_documents() == (2, "bd")
