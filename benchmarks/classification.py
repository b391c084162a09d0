"""Times rescoring and pages on 100 runs of 100,000 labels in 57 classes, all simulated.

python -m benchmarks.classification [--runs N] [--items N] [--multi-label]
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
lazy from django.test import Client

from benchmarks.generated_answers import time_call
from benchmarks.sites import TEAM_COUNT, open_scratch_site
from cranfield.adaptive.blas_threads import limit_blas_threads
lazy from campaign.models import Job, User
lazy from cranfield.classification.scoring import _get_cached_weights
lazy from poolhouse.campaign_file.loader import load_campaign_file
lazy from poolhouse.precompute import Precomputer
lazy from poolhouse.server.preload import preload_modules
lazy from runs.leaderboards.queries import wait_for_leaderboard
lazy from runs.models import Scoring

CLASS_COUNT = 57
LABELS_PER_ITEM = 3
PAGE_TARGET_SECONDS = 0.15


def write_campaign(directory: Path, run_count: int, item_count: int, multi_label: bool) -> Path:
    """Write a campaign with Zipf-distributed classes, and runs that copy 50% to 90% of the gold."""
    generator = np.random.default_rng(1)
    shape = item_count, LABELS_PER_ITEM if multi_label else 1
    weights = 1 / np.arange(1, CLASS_COUNT + 1)
    draw_classes = partial(generator.choice, CLASS_COUNT, shape, p=weights / weights.sum())
    ids = pl.Series([f"item-{number}" for number in generator.permutation(item_count)])

    def build_table(classes: np.ndarray) -> pl.DataFrame:
        names = (pl.lit("class") + pl.Series(column).cast(pl.String) for column in classes.T)
        return pl.select(id=ids, label=pl.concat_str(names, separator=";"))

    gold = draw_classes()
    items = build_table(gold).with_columns(text=pl.format("The text of {}", "id"))
    items.write_csv(directory / "items.tsv", separator="\t")
    for run, copy_rate in enumerate(np.linspace(0.5, 0.9, run_count)):
        predictions = np.where(generator.random(shape) < copy_rate, gold, draw_classes())
        table = build_table(predictions).sample(fraction=1, shuffle=True, seed=run)
        table.write_csv(directory / f"{run}.tsv", separator="\t")
    runs = (f'{{ team = "Team {n % TEAM_COUNT}", file = "{n}.tsv" }}' for n in range(run_count))
    (directory / "campaign.toml").write_text(
        f"""
        slug = "labels"
        collections.items.language = "en"
        [tracks.labels]
        kind = "classification"
        multi_label = {str(multi_label).lower()}
        labels = {[f"class{index}" for index in range(CLASS_COUNT)]}
        items = [{{ file = "items.tsv", collection = "items" }}]
        qrels = "items.tsv"
        [tracks.labels.tasks.labels]
        topic_languages = ["en"]
        collections = ["items"]
        runs = [{", ".join(runs)}]
        """
    )
    return directory / "campaign.toml"


# `serve` also keeps BLAS on one thread.
@limit_blas_threads
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--multi-label", action="store_true")
    options, slow_urls = parser.parse_args(), []
    with open_scratch_site() as directory:
        path = write_campaign(directory, options.runs, options.items, options.multi_label)
        task = time_call("load", lambda: load_campaign_file(path))[0].tasks.get()
        for model in (Scoring, Job):
            model.objects.all().delete()
        _get_cached_weights.cache_clear()
        leaderboard, _seconds = time_call("rescore", lambda: wait_for_leaderboard(task, "test"))
        assert len(leaderboard.rows) == options.runs
        time_call("precompute", Precomputer().run_due_steps)
        preload_modules()
        client, row = Client(SERVER_NAME="localhost"), leaderboard.rows[0]
        # A server does this at start-up, but the test client in its first request.
        client.handler.load_middleware()
        client.force_login(User.objects.create_user("organizer@example.org", is_admin=True))
        page_url, api_url = task.get_absolute_url(), "/api/v1/campaigns/labels/tasks/labels/"
        track_paths = ("", "items/", "topics/", "assignments/", "progress/", "quality/", "qrels/")
        for url in [
            *(page_url + path for path in ("", "?sort=accuracy", "significance/", "runs/")),
            row.run.get_absolute_url(),
            f"{page_url}classes/{row.key}/",
            f"{api_url}leaderboard/",
            f"{api_url}significance/",
            f"{api_url}classes/{leaderboard.rows[-1].key}/",
            *(task.track.get_absolute_url() + path for path in track_paths),
        ]:
            for label in ("first", "again"):
                response, seconds = time_call(f"{label} {url}", partial(client.get, url))
                assert response.status_code == 200, (url, response.status_code)
                slow_urls += [url] if seconds > PAGE_TARGET_SECONDS else []
    if slow_urls:
        sys.exit(
            f"Missed the target of {PAGE_TARGET_SECONDS} s: {', '.join(dict.fromkeys(slow_urls))}"
        )


if __name__ == "__main__":
    main()
