"""From key press to next document painted: `python -m benchmarks.key_to_screen [KEYS]`.

Chromium judges one topic of 1,200 news-length documents on a real server, with 150 ms added to
every request. One document in 50 has a million characters. The baseline is a page load.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.sites import open_scratch_site
lazy from assessments.assignments.manual import create_assignment
lazy from assessments.models import Judgment, PoolItem
lazy from campaign.documents.imports import import_documents
lazy from campaign.jobs import run_pending_jobs
lazy from tests.support import factories
lazy from tests.support.assignments import get_judging_url
lazy from tests.support.factories import create_client

DOCUMENT_COUNT = 1_200
ROUND_TRIP_MS = 150
# Much faster than a person reads, to test that prefetching keeps up.
KEY_INTERVAL_MS = 200
TARGET_MS = 50

# A message posted from an animation frame is handled once that frame has been painted.
LATENCY_SCRIPT = """
window.latencies = [];
const getArticle = () => document.querySelector("#reader > article");
addEventListener("keydown", ({ timeStamp }) => {
  const previous = getArticle();
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => latencies.push(performance.now() - timeStamp);
  const poll = () =>
    getArticle() && getArticle() !== previous ? port2.postMessage(0) : requestAnimationFrame(poll);
  requestAnimationFrame(poll);
}, true);
"""


def make_assignment(directory: Path) -> Any:
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdeéghilmnoprstu", k=rng.randint(2, 9))) for _ in range(5000)]
    paragraphs = [" ".join(rng.choices(words, k=80)) + "." for _ in range(500)]
    with (directory / "news.jsonl").open("w") as file:
        for number in range(DOCUMENT_COUNT):
            count = 1900 if number % 50 == 49 else rng.randint(2, 14)
            text = "\n\n".join(rng.choices(paragraphs, k=count))
            print(json.dumps({"id": f"D{number}", "title": words[number], "text": text}), file=file)
    campaign = factories.make_campaign()
    track = factories.make_track(campaign, topics=())
    import_documents(factories.make_collection(campaign), directory / "news.jsonl", actor=None)
    factories.make_task(track)
    run_pending_jobs()
    topic = factories.make_topic(track, "1", " ".join(words[:40]))
    PoolItem.objects.bulk_create(
        PoolItem(topic=topic, document=f"D{order}", language="en", order=order)
        for order in range(DOCUMENT_COUNT)
    )
    return create_assignment(
        topic, "en", factories.make_user_with_role(campaign, "assessor"), actor=None
    )


@contextmanager
def run_server() -> Iterator[str]:
    command = [sys.executable, "-u", "-m", "poolhouse", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1].rstrip("/")
        finally:
            server.terminate()


def measure_latencies(
    url: str, session: str, screen_path: str, key_count: int
) -> tuple[list[float], float, float]:
    """Return each key's latency, the CPU time per key and the page load time, all in ms."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.context.add_cookies([{"name": "poolhouse_session", "value": session, "url": url}])
        page.add_init_script(LATENCY_SCRIPT)
        devtools = page.context.new_cdp_session(page)
        devtools.send("Network.enable")
        unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.emulateNetworkConditions", {"latency": ROUND_TRIP_MS, **unlimited})
        page.goto(url + screen_path)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        for number in range(key_count):
            page.wait_for_timeout(KEY_INTERVAL_MS)
            page.keyboard.press(str(number % 2))
        page.get_by_text("All saved").wait_for()
        latencies = page.evaluate("latencies")
        metrics = {
            metric["name"]: metric["value"]
            for metric in devtools.send("Performance.getMetrics")["metrics"]
        }
        page.reload()
        load_ms = page.evaluate("performance.getEntriesByType('navigation')[0].responseEnd")
        browser.close()
    return latencies, 1000 * metrics["TaskDuration"] / key_count, load_ms


def main(key_count: int) -> None:
    with open_scratch_site() as directory:
        assignment = make_assignment(directory)
        session = create_client(assignment.assessor).cookies["poolhouse_session"].value
        with run_server() as url:
            latencies, cpu_ms, load_ms = measure_latencies(
                url, session, get_judging_url(assignment), key_count
            )
        saved_count = Judgment.objects.graded().count()
    p95 = statistics.quantiles(latencies, n=20)[-1]
    print(f"{key_count} keys, {saved_count} judgments saved, round trip {ROUND_TRIP_MS} ms")
    print(
        f"key to screen: median {statistics.median(latencies):.1f} ms, p95 {p95:.1f} ms, ", end=""
    )
    print(f"longest {max(latencies):.1f} ms")
    print(f"CPU time of the page's thread, with saving and prefetching: {cpu_ms:.1f} ms a key")
    print(f"a page load, before any painting: {load_ms:.0f} ms")
    if saved_count != key_count or p95 > TARGET_MS:
        sys.exit(f"Missed: every key must be saved, and p95 be at most {TARGET_MS} ms.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
