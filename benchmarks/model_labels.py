"""Runs `poolhouse label` against llama.cpp on part of Vaswani: agreement and throughput.

The pool is BM25's top documents for the first topics. Vaswani's qrels list only relevant
documents, so any other counts as not relevant.
"""

import argparse
import os
import resource
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import polars as pl
from sklearn.metrics import cohen_kappa_score

import cranfield
from tests.support.servers import POOLHOUSE_COMMAND, find_free_port, wait_until


def run_poolhouse(*arguments: object, **variables: str) -> str:
    command = [*POOLHOUSE_COMMAND, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def get_child_cpu_seconds() -> float:
    """Return the CPU time of the child processes that have exited."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def is_server_ready(server: subprocess.Popen, url: str) -> bool:
    if server.poll() is not None:
        raise SystemExit(f"llama-server exited with code {server.returncode}.")
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


def print_agreement(labels: pl.DataFrame, qrels: pl.DataFrame) -> None:
    rows = labels.join(qrels, ["topic", "document"], "left", suffix="_human")
    is_relevant = rows["grade_human"].fill_null(0).to_numpy() > 0
    grades = rows["grade"].to_numpy()
    for name, mask in {"relevant": is_relevant, "not relevant": ~is_relevant}.items():
        print(f"Model's grades for {name}: {dict(sorted(Counter(grades[mask].tolist()).items()))}")
    for level in (1, 2, 3):
        kappa = cohen_kappa_score(is_relevant, grades >= level)
        accuracy = np.mean(is_relevant == (grades >= level))
        print(f"Relevant from grade {level}: kappa {kappa:.3f}, accuracy {accuracy:.3f}")


def run_benchmark(options: argparse.Namespace, directory: Path) -> None:
    inputs = ["--documents", options.data / "documents.trec.gz"]
    inputs += ["--topics", options.data / "topics.trec"]
    run_path, pool_path, labels_path = (directory / name for name in ("run", "pool", "labels"))
    run_path.write_text(run_poolhouse("search", *inputs, "--language", "en"))
    topics = cranfield.read_topics(options.data / "topics.trec").topics[: options.topics]
    pool = cranfield.pool(run_path, depth=options.depth).select("topic", "document")
    pool = pool.filter(pl.col("topic").is_in([topic.id for topic in topics])).sort(pool.columns)
    pool.write_csv(pool_path, separator="\t", include_header=False)

    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    server_command = [options.server, "--model", options.model, "--port", str(port)]
    server_command += ["--threads", "1", "--parallel", "1", "--ctx-size", "2048", "--log-disable"]
    label_arguments = ["label", *inputs, "--pool", pool_path, "--model", options.model.stem]
    label_arguments += ["--concurrency", "1", "--timeout", "900", "--cache", directory / "cache"]
    with subprocess.Popen(server_command) as server:
        try:
            wait_until(lambda: is_server_ready(server, url))
            initial_cpu_seconds, started_at = get_child_cpu_seconds(), time.perf_counter()
            labels_text = run_poolhouse(*label_arguments, POOLHOUSE_MODEL_URL=f"{url}/v1")
            elapsed_seconds = time.perf_counter() - started_at
            client_cpu_seconds = get_child_cpu_seconds() - initial_cpu_seconds
        finally:
            server.terminate()
    server_cpu_seconds = get_child_cpu_seconds() - initial_cpu_seconds - client_cpu_seconds
    if run_poolhouse(*label_arguments, POOLHOUSE_MODEL_URL=f"{url}/v1") != labels_text:
        raise SystemExit("With the server stopped, the cache gave other labels.")

    labels_path.write_text(labels_text)
    labels = cranfield.read_qrels(labels_path).judgments
    print(f"Graded {labels.height} of {pool.height} items in {elapsed_seconds:.0f} s")
    print(f"CPU seconds: server {server_cpu_seconds:.1f}, poolhouse {client_cpu_seconds:.1f}")
    print(f"Items per CPU second of the server: {pool.height / server_cpu_seconds:.2f}")
    print_agreement(labels, cranfield.read_qrels(options.data / "qrels.txt").judgments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("data", type=Path, help="has documents.trec.gz, topics.trec and qrels.txt")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--topics", type=int, default=5)
    parser.add_argument("--depth", type=int, default=8)
    with TemporaryDirectory() as directory:
        run_benchmark(parser.parse_args(), Path(directory))


if __name__ == "__main__":
    main()
