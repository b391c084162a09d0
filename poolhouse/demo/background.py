"""The parts of the demo that are set up while it is already served, so as not to delay it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import connection

from campaign.models import Campaign, User
lazy from poolhouse.demo.opinions import add_opinions_track
lazy from poolhouse.demo.reports import add_reports_track
lazy from poolhouse.demo.simulated_assessor import simulate_rounds


@contextmanager
def complete_demo(users_by_role: Mapping[str, User]) -> Iterator[None]:
    """Add two tracks and simulate adaptive judging, in a thread that ends with the block."""
    stop_event = threading.Event()

    def run_steps() -> None:
        try:
            for add_track in (add_reports_track, add_opinions_track):
                if not stop_event.is_set():
                    add_track(Campaign.objects.get(slug="demo"), users_by_role)
            if not stop_event.is_set():
                simulate_rounds(stop_event)
        finally:
            connection.close()

    thread = threading.Thread(target=run_steps, name="demo-setup")
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
