"""Times indexing and searching against bm25s, including process startup."""

import json
import string
from collections.abc import Iterator
from functools import partial
from pathlib import Path

lazy import numpy as np

from benchmarks.speed.harness import Harness
from benchmarks.speed.report import Row, build_bound_row, build_row

VASWANI_DOCUMENT_COUNT, VASWANI_MEAN_LENGTH = 11_429, 42
VOCABULARY_SIZE = 500_000
SUFFIXES = ["", "", "", "s", "ed", "ing", "ation"]
STOP_WORDS = ["the", "of", "and", "to", "a", "in", "is", "that", "for", "it", "with", "as", "was"]
# The bm25s script uses the fastest parsing, without validation.
BM25S_SCRIPT = r"""
import gzip, json, re, sys
import bm25s, Stemmer

def read(path, pattern):
    if path.endswith(".jsonl"):
        return zip(*((record["id"], record["text"]) for record in map(json.loads, open(path))))
    text = (gzip.open if path.endswith(".gz") else open)(path, "rt").read()
    return zip(*re.findall(pattern, text, re.S))

ids, texts = read(sys.argv[1], "<DOCNO>(.*?)</DOCNO>(.*?)</DOC>")
topics, queries = read(sys.argv[2], "<num>(.*?)</num><title>(.*?)</title>")
options = dict(stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False)
tokens = bm25s.tokenize(texts, **options)
del texts
index = bm25s.BM25(k1=1.2, b=0.75)
index.index(tokens, show_progress=False)
rows, scores = index.retrieve(bm25s.tokenize(queries, **options), k=1000, show_progress=False)
for topic, topic_rows, values in zip(topics, rows, scores):
    hits = enumerate(zip(topic_rows.tolist(), values.tolist()), 1)
    print("\n".join(f"{topic} Q0 {ids[row]} {rank} {score} bm25s" for rank, (row, score) in hits))
"""


def generate_collection(count: int, mean_length: int, directory: Path) -> None:
    """Write `count` documents and 50 topics of random words with Zipf-distributed frequencies."""
    rng = np.random.default_rng(1)
    letters = np.frombuffer(string.ascii_lowercase.encode(), np.uint8)
    roots = rng.choice(letters, (VOCABULARY_SIZE, 8))
    words = STOP_WORDS + [
        root[: 4 + n % 5].tobytes().decode() + SUFFIXES[n % 7] for n, root in enumerate(roots)
    ]
    cumulative_weights = np.cumsum(1 / np.arange(2, len(words) + 2))

    def generate_text(length: int) -> str:
        word_indexes = np.searchsorted(
            cumulative_weights, rng.random(length) * cumulative_weights[-1]
        ).tolist()
        sentences = (word_indexes[start : start + 17] for start in range(0, length, 17))
        return " ".join(
            " ".join(words[n] for n in sentence).capitalize() + "." for sentence in sentences
        )

    directory.mkdir()
    lengths = {"documents": 5 + rng.gamma(3, (mean_length - 5) / 3, count), "topics": [12] * 50}
    for name, text_lengths in lengths.items():
        with (directory / f"{name}.jsonl").open("w") as file:
            for number, length in enumerate(text_lengths, 1):
                print(
                    json.dumps({"id": str(number), "text": generate_text(int(length))}), file=file
                )


def _parse_top_ten(output: str) -> set[tuple[str, str]]:
    lines = (line.split() for line in output.splitlines() if " Q0 " in line)
    return {(line[0], line[2]) for line in lines if int(line[3]) <= 10}


def get_generated_collection(harness: Harness, count: int, mean_length: int) -> tuple[Path, Path]:
    directory = harness.prepare_directory(
        f"documents-{count}", partial(generate_collection, count, mean_length)
    )
    return directory / "documents.jsonl", directory / "topics.jsonl"


def compare_with_bm25s(
    harness: Harness,
    name: str,
    documents: Path,
    topics: Path,
    repeats: int,
    memory_targets: tuple[float, ...] = (),
) -> Iterator[Row]:
    options = ["--documents", documents, "--topics", topics, "--language", "en"]
    peer_command = [harness.get_peer_python("bm25s[stem]"), "-c", BM25S_SCRIPT, documents, topics]
    timings = harness.time_poolhouse("search", *options, repeats=repeats)
    peer_timing = harness.time_commands(peer_command, repeats=repeats)
    # The stop word lists differ, so the rankings differ slightly.
    peer_top_documents = _parse_top_ten(peer_timing.output)
    shared_documents = _parse_top_ten(timings.current.output) & peer_top_documents
    if len(shared_documents) < 0.8 * len(peer_top_documents):
        raise SystemExit(f"On {name}, the top documents are not those of bm25s.")
    yield build_row(f"search, {name}", timings, "bm25s", peer_timing, peer_targets=(1, 2))
    if peer_timing.megabytes:
        ratio = timings.current.megabytes / peer_timing.megabytes
        reference_text = f"bm25s {peer_timing}"
        yield build_bound_row(
            f"search, {name}: memory", timings.current, reference_text, ratio, *memory_targets
        )


def measure_rows(harness: Harness) -> Iterator[Row]:
    if (directory := harness.vaswani_directory).exists():
        name, paths = "vaswani", (directory / "documents.trec.gz", directory / "topics.trec")
    else:
        name = "generated text of vaswani's size"
        paths = get_generated_collection(harness, VASWANI_DOCUMENT_COUNT, VASWANI_MEAN_LENGTH)
    yield from compare_with_bm25s(harness, name, *paths, repeats=3 * harness.repeats)
