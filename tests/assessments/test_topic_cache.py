"""Cached snapshots and statistics equal uncached ones after any change."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random
from threading import Barrier

import polars as pl
import pytest
from django.core.cache import caches
from django.core.cache.backends.dummy import DummyCache
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from assessments.judgments import ids as judgment_ids
from assessments.judgments import topic_cache
from assessments.judgments.snapshot import get_cached_snapshot, load_snapshot
from assessments.models import Assignment, Judgment, JudgmentImport, PoolItem
from assessments.models.topic_versions import VERSION_TABLE, WATCHED_TABLES, drop_version_triggers
from assessments.progress.counts import get_pool_statistics
from assessments.qrels.aggregation import count_ungraded_items, select_sources, summarize_topics
from assessments.qrels.diff import diff_against_snapshot
from assessments.quality.adjudication import find_disagreements
from assessments.quality.agreement import build_assessor_comparisons
from campaign.deletion.plans import delete_object, plan_deletion
from campaign.models.teams import FormerModel
from campaign.models.topics import TranslationChange
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)

pytestmark = pytest.mark.django_db


class EmptyCache(DummyCache):
    def validate_key(self, key):
        """Accept the keys that memcached would refuse."""


def read_results(track, get_snapshot=get_cached_snapshot):
    snapshot, statistics = get_snapshot(track, "test"), get_pool_statistics(track, "test")
    comparisons = build_assessor_comparisons(snapshot)
    return (
        snapshot.rows.sort("item", "judgment").rows(),
        (statistics.counts, statistics.review_counts, sorted(statistics.assessor_stats)),
        [(pair.key, pair.overall.cells, pair.is_model_labelled) for pair in comparisons],
        summarize_topics(snapshot).with_columns(pl.col("model_ids").list.sort()).rows(),
        count_ungraded_items(snapshot, select_sources(track, "test")).rows(),
    )


def read_uncached_results(track):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(topic_cache, "caches", {"derived": EmptyCache("", {})})
        return read_results(track, load_snapshot)


def apply_random_change(change_type, rng, track, users):
    """Apply `change_type` with plain or bulk ORM calls that do not update versions explicitly."""
    topic, user = rng.choice(list(track.topics.all())), rng.choice(users)
    seat, document = rng.choice(["primary", "second"]), rng.choice("ab")
    items = PoolItem.objects.filter(topic=topic, document=document)
    judgments = Judgment.objects.filter(item__in=items, assessor=user)
    topics = track.topics.filter(pk=topic.pk)
    match change_type:
        case 0:
            judgments.update(grade=rng.choice([None, 0, 2]))
        case 1:
            rng.choice([items, judgments]).delete()
        case 2:
            items.update(is_judged_twice=rng.random() < 0.5)
        case 3 | 4:
            Assignment.objects.filter(topic=topic).update(ended_at=factories.get_time_from_now(0))
            Assignment.objects.create(topic=topic, language="en", assessor=user, seat=seat)
        case 5:
            topics.update(revision=F("revision") + 1)
        case 6:
            for revision in range(2, topic.revision + 1):
                TranslationChange.objects.get_or_create(
                    topic=topic, revision=revision, language="de"
                )
        case 7:
            track.campaign.roles.filter(user=user).update(is_model=~F("is_model"))
        case 8:
            if not track.campaign.former_models.all().delete()[0]:
                FormerModel.objects.create(campaign=track.campaign, user=user)
        case 9:
            topics.update(state=rng.choice(["accepted", "accepted", "rejected"]))
        case 10:
            track.tasks.update(relevance_level=rng.choice([1, 2]))
        case _:
            judgments.update(is_current=False)
            item = get_or_create_pool_item(track, topic.identifier, document)
            make_judgment(item, rng.randrange(3), seat, user)


def test_cached_results_equal_uncached_results_after_random_changes(monkeypatch):
    # Topics then share an entry, as they do in a large track.
    monkeypatch.setattr("assessments.judgments.snapshot.SHARD_COUNT", 1)
    rng, track = Random(1), make_graded_track()
    users = [factories.make_user_with_role(track.campaign, "assessor") for _ in range(3)]
    for step, change_type in enumerate([11] * 4 + rng.sample(list(range(14)) * 3, 42)):
        if step % 15 == 9:
            with suppress(InterruptedError), transaction.atomic():
                apply_random_change(change_type, rng, track, users)
                read_results(track)
                raise InterruptedError
        apply_random_change(change_type, rng, track, users)
        assert read_results(track) == read_uncached_results(track), step


def test_judgment_changes_only_version_of_its_topic():
    track = make_graded_track()
    item = get_or_create_pool_item(track, "1", "a")
    old_versions = topic_cache.get_topic_versions(track, "test", "identifier")
    make_judgment(item, 1, assessor=factories.make_user_with_role(track.campaign, "assessor"))
    new_versions = topic_cache.get_topic_versions(track, "test", "identifier")
    assert [topic for topic in old_versions if old_versions[topic] != new_versions[topic]] == ["1"]


def test_rolled_back_judgment_is_not_served_when_its_id_is_reused():
    track = make_graded_track()
    item = get_or_create_pool_item(track, "1", "a")
    for grade in (1, 2):
        with transaction.atomic():
            make_judgment(item, grade, pk=1)
            assert get_cached_snapshot(track, "test").rows["grade"].to_list() == [grade]
            transaction.set_rollback(True)


def test_rolled_back_judgment_is_not_cached_under_the_earlier_version():
    track = make_graded_track()
    item = get_or_create_pool_item(track, "1", "a")
    snapshot = get_cached_snapshot(track, "test")
    with transaction.atomic():
        make_judgment(item, 1)
        assert summarize_topics(snapshot)["judged_item_count"].to_list() == [1]
        transaction.set_rollback(True)
    snapshot = get_cached_snapshot(track, "test")
    assert snapshot.rows["grade"].to_list() == [None]
    assert summarize_topics(snapshot).is_empty()


def test_topic_rejected_during_a_computation_is_not_served_afterwards():
    track = make_graded_track()
    for topic in "12":
        make_judgment(get_or_create_pool_item(track, topic, "a"), 1)

    def reject_topic(snapshot):
        track.topics.filter(identifier="2").update(state="rejected")
        return snapshot.rows

    for expected_topics in ["1", "2"], ["1"]:
        table = get_cached_snapshot(track, "test").get_derived_table("rows", None, reject_topic)
        assert table["topic"].to_list() == expected_topics


def test_judgments_of_topic_deleted_while_listing_are_not_listed_afterwards(monkeypatch):
    track = make_graded_track()
    judgments = [make_judgment(get_or_create_pool_item(track, topic, "a"), 1) for topic in "12"]

    def delete_topic_and_confirm(*args):
        track.topics.filter(identifier="2").delete()
        return topic_cache.confirm_topic_versions(*args)

    monkeypatch.setattr(judgment_ids, "confirm_topic_versions", delete_topic_and_confirm)
    assert len(judgment_ids.get_judgment_ids(track)) == 2
    assert judgment_ids.get_judgment_ids(track).to_list() == [judgments[0].pk]


def test_import_that_reuses_a_primary_key_is_not_served_from_the_cache():
    track = make_graded_track()
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    import_test_judgments(track, "1 0 a 0\n2 0 b 0\n")
    version = create_qrels_version(track)
    source = JudgmentImport.objects.get()

    def read_tables():
        source.refresh_from_db()
        snapshot = get_cached_snapshot(track, "test")
        source_grades = find_disagreements(snapshot, source)["source_grade"].to_list()
        return source_grades, diff_against_snapshot(version, snapshot).judgments.height

    assert read_tables() == ([0], 0)
    # A restored database has its earlier topic versions, and assigns the same primary keys again.
    import_test_judgments(track, "1 0 a 2\n2 0 b 2\n", name="other")
    other_imports = JudgmentImport.objects.exclude(pk=source.pk)
    file_name = other_imports.get().file.name
    other_imports.delete()
    JudgmentImport.objects.update(file=file_name)
    assert read_tables() == ([2], 1)


def test_deleted_judgments_do_not_stay_in_the_cache(django_capture_on_commit_callbacks):
    track = make_graded_track()
    make_judgment(get_or_create_pool_item(track, "1", "a"), 1)
    read_results(track)
    assert list(caches["derived"].files.directory.iterdir())
    with django_capture_on_commit_callbacks(execute=True):
        delete_object(track, track.campaign, actor=None, confirmed=plan_deletion(track).total)
    assert not list(caches["derived"].files.directory.iterdir())


def test_cached_computations_read_only_watched_tables():
    track = make_graded_track()
    factories.make_user_with_role(track.campaign, "assessor", is_model=True)
    with CaptureQueriesContext(connection) as queries:
        read_uncached_results(track)
    sql = " ".join(query["sql"] for query in queries)
    read_tables = {name for name in connection.introspection.table_names() if f'"{name}"' in sql}
    # Tasks and imports are passed as `inputs`, and only the ids of users are read.
    exempt_tables = {"campaign_task", "assessments_judgmentimport", "campaign_user"}
    assert read_tables - exempt_tables == {table.name for table in WATCHED_TABLES}


@pytest.mark.concurrency
@pytest.mark.django_db(transaction=True)
def test_concurrent_transactions_write_to_topics_in_opposite_orders():
    track, user = make_graded_track(), factories.make_user()
    first_items = [get_or_create_pool_item(track, topic, "a") for topic in "12"]
    second_items = [get_or_create_pool_item(track, topic, "b") for topic in "21"]
    # SQLite runs the transactions one after the other.
    barrier = Barrier(2 if connection.vendor == "postgresql" else 1, timeout=60)

    def judge_items(items):
        try:
            with transaction.atomic():
                for item in items:
                    make_judgment(item, 1, assessor=user)
                    barrier.wait()
                get_cached_snapshot(track, "test")
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(judge_items, [first_items, second_items]))
    assert get_cached_snapshot(track, "test").rows["grade"].to_list() == [1] * 4


@pytest.mark.django_db(transaction=True)
def test_migration_gives_existing_topics_a_version():
    drop_version_triggers()
    track = make_graded_track()
    assert VERSION_TABLE not in connection.introspection.table_names()
    call_command("migrate", verbosity=0)
    assert all(topic_cache.get_topic_versions(track, "test", "pk").values())
