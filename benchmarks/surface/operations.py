"""Lists each URL name and method in the access tests' rule table, with a user who may call it."""

import re
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from django.urls import reverse

from tests.access.test_every_url import METHODS, RULES

ROLES = ("organizer", "assessor", "member", "admin")


class Operation(NamedTuple):
    name: str
    method: str
    user: Any
    # For each fixture, starting with the large one.
    urls: list[str]
    has_get_method: bool


def iterate_operations(fixtures: list[SimpleNamespace], name_pattern: str) -> Iterator[Operation]:
    for name, rule in RULES.items():
        if not re.search(name_pattern, name):
            continue
        try:
            urls = [reverse(name, args=rule.arguments(fixture)) for fixture in fixtures]
        except AttributeError as error:
            print(f"Skipped {name}. Build the kept site again: {error}", file=sys.stderr)
            continue
        methods = [method for method in METHODS if getattr(rule, method)] or ["get"]
        for method in methods:
            allowed_roles = rule.get_allowed_roles(method, "released")
            role = next((role for role in ROLES if role in allowed_roles), "organizer")
            yield Operation(name, method, fixtures[0].users[role], urls, "get" in methods)
