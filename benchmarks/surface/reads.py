"""Times every page and API read with `read_probe.py`, in this checkout and in the baseline."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django.urls import reverse
from django.utils.http import urlencode

from assessments.models import PoolItem
from benchmarks.checkouts import CURRENT_CHECKOUT, Checkout, get_baseline_checkout
from benchmarks.surface.baseline import prepare_baseline_site
from benchmarks.surface.operations import iterate_operations
from benchmarks.surface.timer import Measurement, Timer
from benchmarks.timing import Timing
from campaign.jobs import run_pending_jobs
from campaign.models import Job
from poolhouse.api.schema import precompute_schemas
from poolhouse.precompute import Precomputer
from runs.leaderboards.exports import EXPORT_FORMATS
from runs.plots.registry import PLOTS

PROBE_PATH = Path(__file__).with_name("read_probe.py")
STARTUP_FUNCTIONS = {
    "open_function": "poolhouse.server.startup.open_site",
    "preload_function": "poolhouse.server.preload.preload_modules",
}
BASELINE_STARTUP_FUNCTIONS = {
    "open_function": "poolhouse.startup.open_site",
    "preload_function": "poolhouse.serving.warm_up",
}

type Read = dict[str, Any]


def build_query_variants(large: SimpleNamespace) -> dict[str, dict[str, Any]]:
    """Return {URL name: {label: query parameters}} for the URLs that need parameters."""
    pooled_ids = PoolItem.objects.filter(topic=large.topic).values_list("document", flat=True)
    documents = {"": {"topic": large.topic.identifier, "document": list(pooled_ids[:12])}}
    search = {"": {"language": "en", "q": large.topic.texts.get().title}}
    tests = {test: {"test": test} for test in ("t", "wilcoxon", "randomization", "tukey")}
    return {
        "task": {"": {}, "each team's best": {"sort": "RR", "show": "best"}},
        "task-significance": tests,
        "api:significance": tests,
        "api:plot": {name: {"plot": name} for name in PLOTS},
        "pool-preview": {"": {"depth": 50, "order": "shuffled", "weighting": "rank"}},
        "topic-texts-delete": {"": {"language": "en"}},
        "audit-log": {"": {}, "with judgments": {"judgments": "true"}},
        "api:audit-log": {"": {}, "with judgments": {"judgments": "true"}},
        **dict.fromkeys(["api:pooled-document", "api:pooled-display"], documents),
        **dict.fromkeys(["topics-download", "api:topics-download"], {"": {"language": "en"}}),
        **dict.fromkeys(["topic-search", "judging-search"], search),
        **dict.fromkeys(["api:topic-search", "api:my-assignment-search"], search),
    }


def iterate_reads(fixtures: list[SimpleNamespace], name_pattern: str) -> Iterator[Read]:
    query_variants = build_query_variants(fixtures[0])
    for name, method, user, urls, _has_get_method in iterate_operations(fixtures, name_pattern):
        if method != "get":
            continue
        if name == "task-table":
            urls_by_label = {
                suffix: [reverse(name, args=[*fixtures[0].task.url_args, suffix])]
                for suffix in EXPORT_FORMATS
            }
        else:
            urls_by_label = {
                label: [f"{url}?{urlencode(query, doseq=True)}" for url in urls]
                for label, query in query_variants.get(name, {"": {}}).items()
            }
        for label, variant_urls in urls_by_label.items():
            yield {"name": f"{name} {label}".strip(), "user": user.pk, "urls": variant_urls}


def run_probe(
    checkout: Checkout, home: Path, large: SimpleNamespace, reads: list[Read]
) -> dict[str, dict[str, Any]]:
    judging = {
        "url": reverse("api:my-judgment-list", args=[large.campaign.slug]),
        "user": large.assignment.assessor_id,
        "item": large.item.pk,
        "fields": {"assignment": large.assignment.pk, "document": large.item.document},
    }
    functions = STARTUP_FUNCTIONS if checkout is CURRENT_CHECKOUT else BASELINE_STARTUP_FUNCTIONS
    with TemporaryDirectory() as directory:
        plan_path, result_path = Path(directory, "plan.json"), Path(directory, "results.json")
        plan_path.write_text(json.dumps({"judging": judging, "reads": reads, **functions}))
        variables = {"POOLHOUSE_HOME": str(home)}
        checkout.run_python("-P", PROBE_PATH, plan_path, result_path, variables=variables)
        return json.loads(result_path.read_text())


def build_measurement(name: str, result: dict[str, Any]) -> Measurement:
    kind = "file" if result["is_file"] else "API" if name.startswith("api:") else "page"
    later_timing = Timing(*result["later"]) if "later" in result else None
    return Measurement(
        kind, name, Timing(*result["first"]), later_timing, result.get("query_count")
    )


def time_reads(
    fixtures: list[SimpleNamespace], timer: Timer, name_pattern: str, *, with_baseline: bool
) -> None:
    """Time each read on a cache that holds only what `serve` computes in the background."""
    large, reads = fixtures[0], list(iterate_reads(fixtures, name_pattern))
    if not reads:
        return
    # A read that queues a job and shows its result must do so in every run of this benchmark.
    Job.objects.filter(handler="runs.reusability").delete()
    caches["derived"].clear()
    timer.time_call("job", "precompute all tracks", Precomputer().run_due_steps)
    precompute_schemas()
    last_job_id, job_reads = Job.objects.latest("pk").pk, []
    results = run_probe(CURRENT_CHECKOUT, settings.HOME, large, reads)
    for read in reads:
        if results[read["name"]]["last_job_id"] > last_job_id:
            last_job_id = results[read["name"]]["last_job_id"]
            job_reads.append(read)
    if job_reads:
        names = ", ".join(read["name"] for read in job_reads)
        timer.time_call("job", f"for {names}", run_pending_jobs)
        # An API read may show the result of a job that its page queued.
        stems = tuple(read["name"].split()[0].split("-")[-1] for read in job_reads)
        job_reads = [read for read in reads if read["name"].split()[0].endswith(stems)]
        results |= run_probe(CURRENT_CHECKOUT, settings.HOME, large, job_reads)
    if failed_names := [name for name, result in results.items() if result["status"] >= 500]:
        raise SystemExit(f"Server error in {', '.join(failed_names)}.")
    baseline_results = {}
    if with_baseline:
        baseline = get_baseline_checkout()
        reads = [read | {"urls": [results[read["name"]]["url"]]} for read in reads]
        home = prepare_baseline_site(settings.HOME, baseline)
        baseline_results = run_probe(baseline, home, large, reads)
    for name, result in results.items():
        measurement = build_measurement(name, result)
        if baseline_results.get(name, {}).get("status") == result["status"]:
            measurement.baseline = build_measurement(name, baseline_results[name])
        timer.measurements.append(measurement)
