"""Times rescoring and pages on 100 runs of 300 generated answers, all simulated.

python -m benchmarks.generated_answers [--runs N]
"""

import argparse
import json
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

lazy from django.test import Client

from benchmarks.sites import TEAM_COUNT, open_scratch_site
lazy from campaign.models import Job, User
lazy from poolhouse.campaign_file.loader import load_campaign_file
lazy from poolhouse.precompute import Precomputer
lazy from poolhouse.server.preload import preload_modules
lazy from runs.leaderboards.queries import wait_for_leaderboard
lazy from runs.models import Scoring

TOPIC_COUNT, NUGGET_COUNT, SENTENCE_COUNT, SENTENCE_WORDS = 300, 15, 15, 22
RESCORE_TARGET_SECONDS, PAGE_TARGET_SECONDS = 10, 0.15
LABELS = ["support", "partial_support", "not_support"]
WORDS = [f"word{number}" for number in range(5000)]


def write_campaign(directory: Path, run_count: int) -> Path:
    """Write a campaign in which no two answers share a sentence, and everything is judged."""
    rng = random.Random(1)
    nuggets = {
        str(topic): [
            {"text": f"Fact {index} of topic {topic}", "importance": rng.choice(["vital", "okay"])}
            for index in range(NUGGET_COUNT)
        ]
        for topic in range(TOPIC_COUNT)
    }
    (directory / "topics.tsv").write_text("".join(f"{topic}\tTopic {topic}\n" for topic in nuggets))
    with (directory / "nuggets.jsonl").open("w") as file:
        for topic, values in nuggets.items():
            print(json.dumps({"qid": topic, "nuggets": values}), file=file)
    with (directory / "assignments.jsonl").open("w") as assignments_file:
        for run in range(run_count):
            with (directory / f"{run}.jsonl").open("w") as run_file:
                for topic, values in nuggets.items():
                    answer, judgments = build_answer(rng, values)
                    print(json.dumps({"topic_id": topic, "answer": answer}), file=run_file)
                    print(json.dumps({"qid": topic, **judgments}), file=assignments_file)
    runs = (f'{{ team = "Team {n % TEAM_COUNT}", file = "{n}.jsonl" }}' for n in range(run_count))
    (directory / "campaign.toml").write_text(
        f"""
        slug = "generated"
        collections.news.language = "en"
        [tracks.rag]
        kind = "rag"
        topics.en = "topics.tsv"
        nuggets = "nuggets.jsonl"
        qrels = "assignments.jsonl"
        [tracks.rag.tasks.rag]
        topic_languages = ["en"]
        collections = ["news"]
        runs = [{", ".join(runs)}]
        """
    )
    return directory / "campaign.toml"


def build_answer(rng: random.Random, nuggets: list[dict[str, str]]) -> tuple[Any, dict[str, Any]]:
    """Return an answer's sentences, and the fields of its line in the assignments file."""
    sentences = [
        (" ".join(rng.choices(WORDS, k=SENTENCE_WORDS)), rng.sample(WORDS, 2))
        for _index in range(SENTENCE_COUNT)
    ]
    return [{"text": text, "citations": documents} for text, documents in sentences], {
        "nuggets": [nugget | {"assignment": rng.choice(LABELS)} for nugget in nuggets],
        "sentences": [
            {"text": text, "citations": [{"document": first, "support": rng.choice(LABELS)}]}
            for text, (first, _second) in sentences
        ],
    }


def time_call(label: str, function: Callable[[], Any]) -> tuple[Any, float]:
    """Print the time that `function` takes. Return its result and its CPU seconds."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    result = function()
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    print(f"{wall_seconds * 1000:9.0f} ms {cpu_seconds * 1000:9.0f} ms CPU  {label}", flush=True)
    return result, cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    run_count = parser.parse_args().runs
    with open_scratch_site() as directory:
        path = write_campaign(directory, run_count)
        task = time_call("load", lambda: load_campaign_file(path))[0].tasks.get()
        for model in (Scoring, Job):
            model.objects.all().delete()
        leaderboard, seconds = time_call("rescore", lambda: wait_for_leaderboard(task, "test"))
        has_missed_target = seconds > RESCORE_TARGET_SECONDS
        assert len(leaderboard.rows) == run_count
        assert not any(row.means["unjudged"] for row in leaderboard.rows)
        # `serve` does both before the first request.
        preload_modules()
        time_call("precompute", Precomputer().run_due_steps)
        client, row = Client(SERVER_NAME="localhost"), leaderboard.rows[0]
        client.force_login(User.objects.create_user("organizer@example.org", is_admin=True))
        page_url, api_url = task.get_absolute_url(), "/api/v1/campaigns/generated/tasks/rag/"
        for url in [
            *(page_url + path for path in ("", "significance/", "compare/", "nuggets.jsonl")),
            row.run.get_absolute_url(),
            f"{page_url}generated/{row.key}/",
            f"{page_url}generated/{row.key}/?page=20",
            f"{page_url}generated/{row.key}/assignments.jsonl",
            f"{api_url}leaderboard/",
            f"{api_url}generated/{row.key}/",
            *(task.track.get_absolute_url() + path for path in ("", "qrels/", "cited/")),
        ]:
            for label in ("first", "again"):
                response, seconds = time_call(f"{label} {url}", partial(client.get, url))
                assert response.status_code == 200, (url, response.status_code)
                has_missed_target |= seconds > PAGE_TARGET_SECONDS
    sys.exit(int(has_missed_target))


if __name__ == "__main__":
    main()
