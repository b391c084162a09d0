"""Times reads on the site in POOLHOUSE_HOME: `python -P read_probe.py PLAN_FILE RESULT_FILE`.

It runs in this checkout and in the baseline, so it uses only Django and the public API. Each read
gets a process that is forked from one that has done what a web process does when it starts.
"""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection
from django.utils.module_loading import import_string
lazy from django.test import Client

MAX_REPEATS = 5
# Repeats stop once they have taken this long.
TIME_BUDGET_SECONDS = 0.5
DENIED_STATUS_CODES = (401, 403, 404, 405)
# Linux 5.14 and later. Earlier kernels refuse it, and first requests then seem slower.
MADV_POPULATE_WRITE = 23


def call_in_fork(function: Callable[..., Any], *args: Any) -> Any:
    """Return `function(*args)`. This process starts no Polars thread, so forking it is safe."""
    connection.close()
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(function(*args)))
    process.start()
    sender.close()
    with receiver:
        result = receiver.recv()
    process.join()
    return result


def copy_shared_pages() -> None:
    """Take a fork's copy-on-write faults now. A web process is spawned, and so has none."""
    madvise = ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_text().splitlines():
        address_range, permissions, *_ = line.split()
        if permissions == "rw-p":
            start, end = (int(address, 16) for address in address_range.split("-"))
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), MADV_POPULATE_WRITE)


def log_in(user_id: int) -> str:
    client = Client()
    client.force_login(get_user_model().objects.get(pk=user_id))
    return client.cookies[settings.SESSION_COOKIE_NAME].value


def query_value(sql: str, *parameters: Any) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchone()[0]


class ReadProbe:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.judging = plan["judging"]
        user_ids = {self.judging["user"], *(read["user"] for read in plan["reads"])}
        self.sessions = {user_id: call_in_fork(log_in, user_id) for user_id in user_ids}
        self.client = Client(raise_request_exception=False, headers={"host": "localhost"})
        self.client.handler.load_middleware()

    def time_request(self, user_id: int, url: str) -> tuple[tuple[float, float], Any]:
        """Return the wall and CPU seconds, and the response."""
        self.client.cookies[settings.SESSION_COOKIE_NAME] = self.sessions[user_id]
        start, cpu_start = time.perf_counter(), time.process_time()
        response: Any = self.client.get(url)
        for _chunk in response.streaming_content if response.streaming else ():
            pass
        return (time.perf_counter() - start, time.process_time() - cpu_start), response

    def revise_judgment(self) -> None:
        previous_key = query_value(
            "SELECT key FROM assessments_judgment WHERE is_current AND item_id = %s "
            "AND assessor_id = %s",
            self.judging["item"],
            self.judging["user"],
        )
        key = uuid4()
        judgment = {"key": str(key), "replaces": str(previous_key), "grade": key.int % 4}
        self.client.cookies[settings.SESSION_COOKIE_NAME] = self.sessions[self.judging["user"]]
        body = {"judgments": [self.judging["fields"] | judgment]}
        response = self.client.post(self.judging["url"], body, "application/json")
        if not query_value("SELECT count(*) FROM assessments_judgment WHERE key = %s", key.hex):
            raise SystemExit(f"The judgment was not saved: {response.content[:300]!r}")

    def time_url(self, user_id: int, url: str) -> dict[str, Any]:
        copy_shared_pages()
        first_timing, response = self.time_request(user_id, url)
        result = {
            "url": url,
            "status": response.status_code,
            "is_denied": response.status_code in DENIED_STATUS_CODES
            or "?next=" in response.get("Location", ""),
            "is_file": "Content-Disposition" in response
            or "image" in response.get("Content-Type", ""),
            "last_job_id": query_value("SELECT max(id) FROM campaign_job"),
            "first": first_timing,
        }
        if result["is_denied"] or result["is_file"] or response.status_code >= 500:
            return result
        timings: list[tuple[float, float]] = []
        statements: list[str] = []

        def record_statement(execute_sql: Any, sql: str, *args: Any) -> Any:
            statements.append(sql)
            return execute_sql(sql, *args)

        while len(timings) < MAX_REPEATS and sum(t[0] for t in timings) < TIME_BUDGET_SECONDS:
            self.revise_judgment()
            statements.clear()
            with connection.execute_wrapper(record_statement):
                timings.append(self.time_request(user_id, url)[0])
        medians = [statistics.median(values) for values in zip(*timings, strict=True)]
        return result | {"later": medians, "query_count": len(statements)}

    def time_read(self, read: dict[str, Any]) -> dict[str, Any]:
        """Time the first of the read's URLs that is not denied, or else the last."""
        for url in read["urls"]:
            if not (result := call_in_fork(self.time_url, read["user"], url))["is_denied"]:
                break
        wall_ms, cpu_ms = (f"{seconds * 1000:,.0f}" for seconds in result["first"])
        print(f"read {read['name']}: first {wall_ms} ms, {cpu_ms} ms CPU", file=sys.stderr)
        return result


def main(plan_path: str, result_path: str) -> None:
    plan = json.loads(Path(plan_path).read_text())
    import_string(plan["open_function"])()
    import_module(settings.ROOT_URLCONF)
    probe = ReadProbe(plan)
    import_string(plan["preload_function"])()
    results = {read["name"]: probe.time_read(read) for read in plan["reads"]}
    Path(result_path).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
