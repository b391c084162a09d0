"""Creates a scratch site and a generated campaign for the benchmarks that need them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.checkouts import CURRENT_CHECKOUT
from poolhouse.server.startup import open_site
lazy from poolhouse.campaign_file.loader import load_campaign_file

TEAM_COUNT = 20


@contextmanager
def open_scratch_site() -> Iterator[Path]:
    """Open an empty site in this process, and yield a temporary directory.

    Models can be imported only inside the block, so import them lazily. DATABASE_URL is ignored.
    Set BENCHMARK_DATABASE_URL to use an empty database other than SQLite.
    """
    with TemporaryDirectory(prefix="poolhouse-benchmark-") as directory:
        open_site_in(Path(directory, "home"))
        yield Path(directory)


def open_site_in(home: Path, **settings: str) -> None:
    os.environ.update(settings, POOLHOUSE_HOME=str(home))
    os.environ["DATABASE_URL"] = os.environ.get("BENCHMARK_DATABASE_URL", "")
    os.environ.pop("REDIS_URL", None)
    open_site()


def generate_campaign(shape: str, directory: Path, seed: int) -> None:
    """Write a campaign of `shape` in a subprocess, so that this process's peak memory stays low."""
    CURRENT_CHECKOUT.run_python(
        "-m", "benchmarks.generator", shape, directory.resolve(), "--seed", str(seed)
    )


def load_generated_campaign(shape: str, directory: Path, seed: int = 1) -> Any:
    """Generate a campaign of `shape` in `directory`, load it, and return its task."""
    generate_campaign(shape, directory, seed)
    return load_campaign_file(write_campaign_file(shape, directory)).tasks.get()


def write_campaign_file(slug: str, directory: Path) -> Path:
    """Write `campaign.toml` and `topics.tsv` for the generated campaign in `directory`.

    The file ends in the table of its collection, so a caller can append `files`.
    """
    lines = (directory / "qrels.txt").read_text().splitlines()
    topics = dict.fromkeys(line.split()[0] for line in lines)
    (directory / "topics.tsv").write_text("".join(f"{topic}\tTopic {topic}\n" for topic in topics))
    runs = "\n".join(
        f'{{ name = "{run.stem}", team = "team{number % TEAM_COUNT}", file = "runs/{run.name}" }},'
        for number, run in enumerate(sorted((directory / "runs").iterdir()))
    )
    (directory / "campaign.toml").write_text(
        f"""
        slug = "{slug}"
        [tracks.adhoc]
        grades = {{ 0 = "Not relevant", 1 = "Marginal", 2 = "Relevant", 3 = "Key" }}
        topics.en = "topics.tsv"
        topics_release_at = 2020-01-01T00:00:00Z
        qrels = "qrels.txt"
        [tracks.adhoc.tasks.mono]
        topic_languages = ["en"]
        collections = ["news"]
        runs = [{runs}]
        [collections.news]
        language = "en"
        """
    )
    return directory / "campaign.toml"
