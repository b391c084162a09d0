"""Judging generated answers: `python -m benchmarks.nugget_judging [TOPICS [KEYS]]`.

100 runs give each topic a distinct answer of 20 cited sentences, and each topic has 15 nuggets.
Prints the CPU time of pooling, of an added nugget and of pages, and then `key_to_screen`'s figures.
"""

import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from django.urls import reverse

from benchmarks.key_to_screen import measure_latencies, run_server
from benchmarks.sites import open_scratch_site
lazy from assessments.assignments.manual import create_assignment
lazy from assessments.models import Judgment, PoolItem
lazy from assessments.pools.build import build_pool
lazy from campaign.documents.imports import import_documents
lazy from campaign.jobs import run_pending_jobs
lazy from campaign.tracks.updates import save_task
lazy from cranfield.rag.nuggets import Nugget
lazy from poolhouse.precompute import Precomputer
lazy from poolhouse.server.preload import preload_modules
lazy from poolhouse.track_types.rag.nugget_edits import add_nugget
lazy from poolhouse.track_types.rag.nugget_store import store_nuggets
lazy from runs.submissions.upload import submit_run
lazy from tests.support import factories

RUN_COUNT, SENTENCE_COUNT, NUGGET_COUNT, DOCUMENT_COUNT = 100, 20, 15, 500


def make_track(topic_count: int) -> Any:
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdeghilmnoprstu", k=rng.randint(2, 9))) for _ in range(5000)]

    def generate_text(word_count: int) -> str:
        return " ".join(rng.choices(words, k=word_count)) + "."

    def make_file(records: list[dict[str, Any]]) -> Any:
        return factories.make_uploaded_file("file.jsonl", "\n".join(map(json.dumps, records)))

    campaign, topics = factories.make_campaign(), list(map(str, range(topic_count)))
    track = factories.make_track(campaign, topics=topics, kind="rag")
    collection = factories.make_collection(campaign)
    documents = [{"id": f"D{index}", "text": generate_text(200)} for index in range(DOCUMENT_COUNT)]
    import_documents(collection, make_file(documents), actor=None)
    run_pending_jobs()
    task = track.build_task(slug="answers", title="Answers", topic_languages=["en"])
    save_task(task, [collection], actor=None)
    nuggets = {
        topic: [Nugget(generate_text(10), "vital") for _ in range(NUGGET_COUNT)] for topic in topics
    }
    store_nuggets(track, nuggets, actor=None)
    for _ in range(RUN_COUNT):
        answers = [
            {
                "topic_id": topic,
                "responses": [
                    {"text": generate_text(19), "citations": [rng.choice(documents)["id"]]}
                    for _ in range(SENTENCE_COUNT)
                ],
            }
            for topic in topics
        ]
        details, team = {"name": "run", "topic_language": "en"}, factories.make_team(campaign)
        upload = make_file(answers)
        submit_run(task=task, team=team, upload=upload, details=details, actor=None, exempt=True)
    run_pending_jobs()
    return track


def print_cpu_time(label: str, function: Callable[[], object]) -> None:
    start = time.process_time()
    function()
    print(f"{label}: {1000 * (time.process_time() - start):,.0f} ms of CPU")


def main(topic_count: int = 30, key_count: int = 200) -> None:
    with open_scratch_site():
        track = make_track(topic_count)
        build_pool(track, actor=None)
        print_cpu_time("building the pool", run_pending_jobs)
        print(f"{PoolItem.objects.count():,} items")
        campaign, topic = track.campaign, track.topics.first()
        user = factories.make_user_with_role(campaign, "assessor")
        factories.make_user_with_role(campaign, "organizer", user)
        assignment = create_assignment(topic, "en", user, actor=None)
        print_cpu_time(
            "adding a nugget", lambda: add_nugget(topic, text="new", importance="okay", actor=None)
        )
        client = factories.create_client(user)
        client.defaults["HTTP_HOST"] = "localhost"
        screen_path = reverse("judging", args=[campaign.slug, assignment.pk])
        paths = [screen_path, reverse("topic-nuggets", args=topic.url_args)]
        paths += [reverse(name, args=track.url_args) for name in ("nuggets", "pool", "quality")]
        # `serve` does both before the first request.
        preload_modules()
        print_cpu_time("precomputing", Precomputer().run_due_steps)

        def request_page(path: str) -> None:
            assert client.get(path).status_code == 200, path

        for path, ordinal in product(paths, ("first", "second")):
            print_cpu_time(f"{ordinal} request of {path}", partial(request_page, path))
        if not key_count:
            return
        with run_server() as url:
            session = client.cookies["poolhouse_session"].value
            latencies, cpu_ms, _load_ms = measure_latencies(url, session, screen_path, key_count)
        print(f"{key_count} keys, {Judgment.objects.graded().count()} judgments saved")
    median, p95 = statistics.median(latencies), statistics.quantiles(latencies, n=20)[-1]
    print(
        f"key to screen: median {median:.1f} ms, p95 {p95:.1f} ms; page CPU {cpu_ms:.1f} ms a key"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
