"""The web server's URL cache, thread pool and default number of processes."""

import os
import threading
from queue import Queue
from types import SimpleNamespace

import pytest
from django.urls import Resolver404, resolve
from waitress.task import ThreadedTaskDispatcher

from poolhouse.cli.serve import get_default_process_count
from poolhouse.server.application import CachingWSGIHandler
from poolhouse.server.request_threads import start_request_threads
from tests.support.servers import wait_until


def test_change_to_view_arguments_does_not_reach_the_next_request(rf):
    handler, path = CachingWSGIHandler(), "/api/v1/campaigns/clef/my-judgments/"
    handler.resolve_request(rf.get(path)).kwargs["campaign"] = "renamed"
    view, _args, kwargs = handler.resolve_request(request := rf.get(path))
    assert (view, kwargs) == (resolve(path).func, {"campaign": "clef"})
    assert request.resolver_match.view_name == "api:my-judgment-list"
    with pytest.raises(Resolver404):
        handler.resolve_request(rf.get("/no/such/path/"))


def test_sequential_requests_share_a_thread_and_concurrent_ones_use_all():
    dispatcher, thread_ids, barrier = ThreadedTaskDispatcher(), Queue(), threading.Barrier(3)
    start_request_threads(dispatcher, 3)
    try:
        for _ in range(3):
            wait_until(lambda: dispatcher.active_count == 0)
            dispatcher.add_task(
                SimpleNamespace(service=lambda: thread_ids.put(threading.get_ident()))
            )
            wait_until(lambda: not dispatcher.queue)
        assert len({thread_ids.get(timeout=30) for _ in range(3)}) == 1
        for _ in range(3):
            dispatcher.add_task(SimpleNamespace(service=lambda: thread_ids.put(barrier.wait(30))))
        assert {thread_ids.get(timeout=30) for _ in range(3)} == {0, 1, 2}
    finally:
        dispatcher.shutdown()


@pytest.mark.parametrize("core_count, expected", [(None, 1), (1, 1), (2, 2), (64, 8)])
def test_default_process_count_follows_usable_cores(monkeypatch, core_count, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: core_count)
    assert get_default_process_count() == expected
