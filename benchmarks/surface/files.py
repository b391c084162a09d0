"""Generates a campaign's files: runs, qrels, documents and a question answering track."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks.answers import write_qa_files
from benchmarks.sites import generate_campaign
from benchmarks.speed.harness import Campaign

RUNS_PER_TEAM = 5
WORDS_PER_DOCUMENT = 60


@dataclass(frozen=True)
class CampaignFiles(Campaign):
    def __truediv__(self, name: str) -> Path:
        return self.directory / name


def write_files(shape: str, directory: Path, seed: int) -> CampaignFiles:
    generate_campaign(shape, directory, seed)
    files, rng = CampaignFiles(directory), random.Random(seed)
    words = ["".join(rng.choices("abcdeghilmnoprstu", k=6)) for _ in range(20_000)]
    weights = [1 / rank for rank in range(10, len(words) + 10)]
    texts = [" ".join(rng.choices(words, weights, k=WORDS_PER_DOCUMENT)) for _ in range(5000)]
    lines = pl.scan_csv(files.runs, separator=" ", has_header=False, infer_schema=False)
    retrieved = lines.select(pl.nth(2).unique()).collect(engine="streaming").to_series()
    qrels_fields = files.qrels.read_text().split()
    with (files / "news.jsonl").open("w") as news:
        for document in sorted({*retrieved, *qrels_fields[2::4]}):
            print(json.dumps({"id": document, "text": rng.choice(texts)}), file=news)
    topics = dict.fromkeys(qrels_fields[::4])
    (files / "topics.tsv").write_text(
        "".join(f"{topic}\t{' '.join(rng.sample(words[:2000], 6))}\n" for topic in topics)
    )
    (files / "labels.txt").write_text(
        "".join(
            f"{topic} 0 {document} {grade if rng.random() < 0.9 else rng.randrange(4)}\n"
            for topic, document, grade in zip(
                qrels_fields[::4], qrels_fields[2::4], qrels_fields[3::4], strict=True
            )
        )
    )
    team_count = len(files.runs) // RUNS_PER_TEAM
    runs = ", ".join(
        f'{{ team = "Group {number % team_count}", file = "runs/{run.name}" }}'
        for number, run in enumerate(files.runs)
    )
    answers = write_qa_files(directory, len(files.runs), seed)
    (files / "campaign.toml").write_text(
        f"""
        slug = "clef"
        collections.papers = {{ language = "en", files = ["news.jsonl"], is_restricted = false }}
        collections.unseen.language = "en"
        [tracks.large]
        grades = {{ 0 = "Not relevant", 1 = "Marginal", 2 = "Relevant", 3 = "Key" }}
        topics.en = "topics.tsv"
        topics_release_at = 2020-01-01T00:00:00Z
        qrels = "qrels.txt"
        tasks.large = {{ topic_languages = ["en"], collections = ["papers"], runs = [{runs}] }}
        [tracks.answers]
        kind = "qa"
        topics.en = "questions.txt"
        topics_release_at = 2020-01-01T00:00:00Z
        qrels = "judged.txt"
        tasks.answers = {{ topic_languages = ["en"], collections = ["unseen"], runs = {answers} }}
        """
    )
    return files
