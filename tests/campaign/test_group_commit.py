import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection

from campaign.common.group_commit import _pending_writes, run_in_group_commit
from campaign.models import Team
from tests.support.factories import make_campaign
from tests.support.servers import wait_until


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("names", ["abcd", "abad"])
def test_grouped_writes_commit_or_fail_independently(names):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite shares commits")
    campaign, started, writer_thread_ids = make_campaign(), threading.Event(), set()

    def block_until_all_queued():
        started.set()
        wait_until(lambda: len(_pending_writes) == len(names))

    def create_team(name):
        writer_thread_ids.add(threading.get_ident())
        return Team.objects.create(campaign=campaign, name=name).name

    def commit(write):
        try:
            return run_in_group_commit(write)
        except IntegrityError:
            return "!"
        finally:
            connection.close()

    with ThreadPoolExecutor(5) as executor:
        executor.submit(commit, block_until_all_queued)
        started.wait()
        results = list(executor.map(lambda name: commit(lambda: create_team(name)), names))
    assert len(writer_thread_ids) == 1
    assert all(result in (name, "!") for name, result in zip(names, results, strict=True))
    stored_names = sorted(Team.objects.values_list("name", flat=True))
    assert (
        stored_names == sorted(set(names)) == sorted(result for result in results if result != "!")
    )
