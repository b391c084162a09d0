"""Fuzz the API from its schema: `python -m benchmarks.fuzz_api [--postgresql] [--seconds N]`.

schemathesis sends valid and invalid requests, as an organizer and as a participant, to a scratch
site on loopback. The request with the lowest status is then repeated with boundary values in each
field. No request, and no job that it enqueues, may raise an unhandled exception.
"""

import argparse
import logging
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any
from uuid import uuid4

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.errors import SchemathesisError
from schemathesis.transport.serialization import Binary
lazy from knox.models import AuthToken

from benchmarks.sites import open_scratch_site
from tests.support.servers import run_postgresql_server
lazy from benchmarks import fuzz_site

# The first two roles try every operation. The others try those that denied both.
ROLES = ("organizer", "member", "assessor", "admin")
DENIED_STATUSES = (401, 403, 404)
# Never sent, because it makes the site download a collection.
DOWNLOAD_FIELD = "dataset"
BOUNDARY_STRINGS = ["a\0b", "\ud800", "a" * 3000, "0001-01-01T00:00:00+14:00", "", None]
BOUNDARY_NUMBERS = [2**31, 10**400, -1, 0, "nan", None]
BOUNDARY_VALUES = {
    "string": BOUNDARY_STRINGS,
    "integer": BOUNDARY_NUMBERS,
    "number": BOUNDARY_NUMBERS,
    "array": [[], ["a\0b"], ["a" * 3000], [2**63], [None], [{}], [[]], None],
    "object": [{"a\0": 1}, {"en": "a\0"}, {"en": 2**63}, {"9" * 30: "\ud800"}, [1], "a", None],
}
SCHEMA_TYPES = {str: "string", int: "integer", list: "array", dict: "object"}
# File content to upload, by a substring of the URL.
UPLOAD_CONTENTS = {
    "submissions": "1 Q0 DOCID-1 1 2 tag\n",
    "roster": "email,team\nfresh@example.org,Fresh\n",
    "topics": "id,title\n9,Owls\n",
    "collections": "id,text\nD9,Owls\n",
    "sources": "1 0 DOCID-1 1\n",
}


def get_valid_values(site: Any) -> dict[str, Any]:
    """Return valid values by field name, which random generation is unlikely to produce."""
    return {
        **dict.fromkeys(["language", "topic_language"], "en"),
        **dict.fromkeys(["languages", "topic_languages"], ["en"]),
        **dict.fromkeys(["name", "title", "slug", "identifier"], "fresh"),
        "email": "fresh@example.org",
        "track": site.track.slug,
        "tasks": [site.task.slug],
        "collections": [site.collection.slug],
        "topic": site.topic.identifier,
        "document": site.item.document,
        **dict.fromkeys(["grade", "version"], 1),
        **dict.fromkeys(["note", "comment", "text", "description"], "Owls"),
        **dict.fromkeys(["deadline", "extended_to"], "2100-01-01T00:00:00Z"),
        "depth": 5,
        "priority": 1,
        "twice_percent": 10,
        "password": "owls hunt by night",
        "judgments": [
            {"assignment": site.assignment.pk, "document": site.item.document, "grade": 1}
            | {"key": str(uuid4()), "replaces": str(site.judgment.key)}
        ],
        "team": site.team.name,
        "assessor": site.users["assessor"].email,
        "measures": ["AP"],
        "time_zone": "UTC",
    }


class Fuzzer:
    def __init__(
        self,
        url: str,
        tokens: list[str],
        crashes: list[str],
        valid_values: dict[str, Any],
        examples: int,
    ) -> None:
        self.url, self.crashes, self.valid_values, self.examples = (
            url,
            crashes,
            valid_values,
            examples,
        )
        self.tokens, self.token, self.last_response = tokens, tokens[0], ""
        self.session = requests.Session()
        self.session.trust_env = False  # Ignore proxy settings.
        self.statuses: Counter[int] = Counter()
        self.crash_signatures: set[str] = set()
        self.deadline = 0.0
        self.has_tested_pagination = False  # All lists share one paginator, so test it once.

    def send(self, case: Any, **overrides: Any) -> int | None:
        """Send `case` and return its status, or None if it is skipped or cannot be encoded."""
        if time.monotonic() > self.deadline or f"{DOWNLOAD_FIELD!r}" in repr(case.body):
            return None
        try:
            request = case.as_transport_kwargs(base_url=self.url) | overrides
            request["headers"] = {**request["headers"], "Authorization": f"Token {self.token}"}
            request["cookies"] = None
            response = self.session.request(**request, allow_redirects=False, timeout=60)
        except SchemathesisError, ValueError, TypeError:
            return None
        self.session.cookies.clear()
        self.last_response = f"{response.status_code} {response.content[:150]!r}"
        self.statuses[response.status_code] += 1
        if response.status_code >= 500 and not self.crashes:
            self.crashes.append(f"status {response.status_code}")
        for crash in set(self.crashes):
            if (
                signature := f"{case.operation.label}: {crash.partition(': ')[0]}"
            ) not in self.crash_signatures:
                self.crash_signatures.add(signature)
                payload = {key: request.get(key) for key in ("params", "json", "data")}
                payload = re.sub(r"(.)\1{40,}", r"\1...", ascii(payload))
                print(f"{case.operation.label}\n  {crash}\n  {payload:.400}", flush=True)
        self.crashes.clear()
        return response.status_code

    def generate_cases(
        self, operation: Any, path: dict[str, str], mode: GenerationMode
    ) -> list[Any]:
        cases: list[Any] = []

        @seed(1)
        @settings(
            max_examples=self.examples,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode, path_parameters=path))
        def collect_case(case: Any) -> None:
            cases.append(case)

        # An operation without input has no invalid request.
        with suppress(Unsatisfiable, schemathesis.core.control.SkipTest):
            collect_case()
        return cases

    def fuzz_operation(self, operation: Any, path: dict[str, str], fields: dict[str, Any]) -> None:
        valid_cases, invalid_cases = (
            self.generate_cases(operation, path, mode) for mode in GenerationMode
        )
        bodies = [case for case in valid_cases if isinstance(case.body, dict)]
        realistic_cases = [
            self.fill_valid_values(case, fields, fills_all=True) for case in bodies[:1]
        ]
        realistic_cases += [
            self.fill_valid_values(case, fields, fills_all=False) for case in bodies
        ]
        empty_case = operation.Case(path_parameters=path)
        attempts = []
        for number, token in enumerate(self.tokens):
            if number > 1 and any(status not in DENIED_STATUSES for status, *_ in attempts):
                break
            self.token = token
            if (status := self.send(empty_case)) in DENIED_STATUSES and not len(operation.query):
                continue
            for case in valid_cases + invalid_cases:
                self.send(case)
            attempts += [(self.send(case) or 600, token, case) for case in realistic_cases]
            attempts += [] if realistic_cases else [(status or 600, token, empty_case)]
        if attempts:
            status, self.token, best_case = min(attempts, key=lambda attempt: attempt[0])
            if status >= 300:
                self.send(best_case)
                print(f"Never accepted: {operation.label}: {self.last_response}", flush=True)
            self.send_boundary_values(best_case, fields)

    def fill_valid_values(self, case: Any, fields: dict[str, Any], fills_all: bool) -> Any:
        """Return `case` with known valid values, as JSON unless it includes a file."""
        valid_values = {
            name: value
            for name, value in self.valid_values.items()
            if (name in case.body or fills_all)
            and fields.get(name, {}).get("type") == SCHEMA_TYPES[type(value)]
        }
        content = next(
            (UPLOAD_CONTENTS[word] for word in UPLOAD_CONTENTS if word in case.path),
            UPLOAD_CONTENTS["topics"],
        )
        file = Binary(content.encode())
        uploads = {"file": file, "files": [file]}
        uploads = {name: file for name, file in uploads.items() if name in fields}
        return case.operation.Case(
            path_parameters=dict(case.path_parameters),
            body=case.body | valid_values | uploads,
            media_type="multipart/form-data" if uploads else "application/json",
        )

    def send_boundary_values(self, case: Any, fields: dict[str, Any]) -> None:
        for parameter in case.operation.query:
            if parameter.name in ("page", "page_size") and self.has_tested_pagination:
                continue
            for value in ("a\0b", "9" * 30, "²"):
                self.send(case, params={parameter.name: value})
        self.has_tested_pagination |= "page" in (
            parameter.name for parameter in case.operation.query
        )
        for name, value in list(case.path_parameters.items())[-1:]:
            for invalid_value in ("9" * 30, "%00"):
                case.path_parameters[name] = invalid_value
                self.send(case)
            case.path_parameters[name] = value
        if not isinstance(body := case.body, dict):
            return
        for name, field in fields.items():
            # A field without a type of its own refers to a list of choices, or takes any JSON.
            kind = "choice" if "Enum" in str(field) else field.get("type", "object")
            for value in BOUNDARY_VALUES.get(kind, [None]):
                case.body = body | {name: value}
                self.send(case)
        for judgment in self.valid_values["judgments"] if "my-judgments" in case.path else []:
            for name in [*judgment, "comment", "answer", "seconds", "topic_revision"]:
                for value in BOUNDARY_STRINGS + BOUNDARY_NUMBERS:
                    case.body = {"judgments": [judgment | {name: value}]}
                    self.send(case)
        case.body = [body]
        self.send(case)


def iterate_operations(
    raw_schema: dict[str, Any], urls: list[str]
) -> Iterator[tuple[Any, dict, dict]]:
    """Yield each operation, with an existing object's path parameters and its body fields."""
    components = raw_schema["components"]["schemas"]
    for component in components.values():
        component.get("properties", {}).pop(DOWNLOAD_FIELD, None)
    schema = schemathesis.openapi.from_dict(raw_schema)
    # Match teams/mine/ before teams/{id}/ can consume its URL.
    for template, methods in sorted(
        raw_schema["paths"].items(), key=lambda item: item[0].count("{")
    ):
        pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))
        if not (match := next(filter(None, map(pattern.fullmatch, urls)), None)):
            raise SystemExit(f"tests/access/rules has no URL matching {template}")
        urls.remove(match[0])
        for method, definition in methods.items():
            body = re.search(r"schemas/(\w+)", str(definition.get("requestBody")))
            fields = components[body[1]].get("properties", {}) if body else {}
            yield schema[template][method], match.groupdict(), fields


def fuzz_api(seconds: float, examples: int, label_pattern: str) -> bool:
    site, urls = fuzz_site.build_site()
    url, crashes = fuzz_site.start_server(), fuzz_site.CrashCollector()
    for logger in map(logging.getLogger, ["", *logging.root.manager.loggerDict]):
        logger.handlers, logger.propagate = [], True
    logging.root.addHandler(crashes)
    tokens = [AuthToken.objects.create(site.users[role])[1] for role in ROLES]
    fuzzer = Fuzzer(url, tokens, crashes.messages, get_valid_values(site), examples)
    raw_schema = fuzzer.session.get(
        f"{url}/api/v1/schema/", headers={"Accept": "application/json"}
    ).json()
    operations = [
        entry
        for entry in iterate_operations(raw_schema, urls)
        if re.search(label_pattern, entry[0].label)
    ]
    fuzzer.deadline = time.monotonic() + seconds
    for completed_count, (operation, path, fields) in enumerate(operations):
        fuzzer.fuzz_operation(operation, path, fields)
        if time.monotonic() > fuzzer.deadline:
            print(f"Time ran out after {completed_count} of {len(operations)} operations.")
            break
    statuses = dict(sorted(fuzzer.statuses.items()))
    print(f"{len(operations)} operations, {fuzzer.statuses.total():,} requests: {statuses}")
    print(f"{len(fuzzer.crash_signatures)} crashes")
    return bool(fuzzer.crash_signatures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--postgresql", action="store_true", help="use PostgreSQL instead of SQLite"
    )
    parser.add_argument("--seconds", type=float, default=600, help="total time limit")
    parser.add_argument("--examples", type=int, default=4, help="per operation and kind")
    parser.add_argument("--only", default="", metavar="REGEX", help="such as 'POST .*/topics/'")
    args = parser.parse_args()
    # No setting may point the site at a mail server or a bucket, and nothing can be downloaded.
    for name in [name for name in os.environ if name.startswith("POOLHOUSE_")]:
        del os.environ[name]
    sys.modules["ir_datasets"] = None  # type: ignore[assignment]
    for rate in ("UPLOADS", "TOKEN_REQUESTS"):
        os.environ[f"POOLHOUSE_{rate}_PER_MINUTE"] = "1000000"
    with ExitStack() as stack:
        database = stack.enter_context(run_postgresql_server()) if args.postgresql else ""
        os.environ["BENCHMARK_DATABASE_URL"] = database
        stack.enter_context(open_scratch_site())
        stack.callback(import_module("benchmarks.fuzz_site").close_connections)
        return fuzz_api(args.seconds, args.examples, args.only)


if __name__ == "__main__":
    sys.exit(main())
