"""Request every URL with every method, as every role, in every phase.

The modules of `rules` define the access matrix. Each has RULES, and may have SECRETS,
`populate_fixture(campaign_fixture)` and `enter_phase(phase, campaign_fixture)` for its own objects.
"""

import pkgutil
from copy import deepcopy
from importlib import import_module
from io import BytesIO
from zipfile import ZipFile, is_zipfile

import pytest
from django.core.cache import caches
from django.db import transaction
from django.test.client import ClientHandler
from django.urls import URLResolver, get_resolver, reverse

from poolhouse.server.application import CachingWSGIHandler
from tests.access import rules
from tests.access.fixtures import SECRETS, build_campaign_fixture, enter_phase, populate_fixture
from tests.access.matrix import ORGANIZERS, PHASES, get_phase_roles
from tests.support.factories import create_client

RULE_MODULES = {
    module.name: import_module(f"{rules.__name__}.{module.name}")
    for module in pkgutil.iter_modules(rules.__path__)
}
RULES = {name: rule for module in RULE_MODULES.values() for name, rule in module.RULES.items()}
METHODS = ("get", "post", "put", "patch", "delete")
DENIED_STATUS_CODES = (401, 403, 404, 405)
# These differ from another role in a way that no phase affects, so one phase is enough for them.
SINGLE_PHASE_ROLES = {"admin", "other_coordinator", "applicant", "translator"}


def iter_url_names(patterns, namespace=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            prefix = f"{pattern.namespace}:" if pattern.namespace else ""
            yield from iter_url_names(pattern.url_patterns, namespace + prefix)
        else:
            yield f"{namespace}{pattern.name or pattern.pattern}"


def test_every_url_has_exactly_one_access_rule():
    rule_names = [name for module in RULE_MODULES.values() for name in module.RULES]
    assert sorted(rule_names) == sorted(iter_url_names(get_resolver().url_patterns))


def read_response_text(response):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    if is_zipfile(BytesIO(body)):
        archive = ZipFile(BytesIO(body))
        body = b"".join(archive.read(name) for name in archive.namelist())
    return f"{response.headers} {body.decode(errors='replace')}"


def send_and_roll_back(client, method, url):
    """Send the request in a transaction that is rolled back; return the response and its text."""
    cookies = client.cookies.copy()
    with transaction.atomic():
        response = getattr(client, method)(url)
        text = read_response_text(response)
        transaction.set_rollback(True)
    client.cookies.clear()
    client.cookies.update(cookies)
    return response, text


def is_access_denied(response):
    redirects_to_login = response.get("Location", "").startswith(
        reverse("account_login") + "?next="
    )
    return response.status_code in DENIED_STATUS_CODES or redirects_to_login


def get_supported_methods(rule, url, admin):
    """Return the HTTP methods that `url` handles. These do not depend on role or phase."""
    return [
        method
        for method in METHODS
        if getattr(rule, method) or send_and_roll_back(admin, method, url)[0].status_code != 405
    ]


def find_violations(rule, url, methods, phase, role, client, secrets):
    for method in methods:
        could_leak = method == "get" and role not in ORGANIZERS
        for query in ("", *rule.queries) if could_leak else ("",):
            response, text = send_and_roll_back(client, method, f"{url}?{query}" if query else url)
            request = f"{phase}: {role} {method.upper()} {url} {query}"
            if not query and is_access_denied(response) == (
                role in rule.get_allowed_roles(method, phase)
            ):
                yield f"{request} got {response.status_code}"
            for secret, readers in secrets.items():
                if (
                    secret in text
                    and secret not in query
                    and role not in get_phase_roles(readers, phase)
                ):
                    yield f"{request} shows {secret}"


@pytest.fixture(scope="module")
def shared_campaign_fixture(django_db_setup, django_db_blocker):
    """Create the campaign once, in a transaction in which each test has its own savepoint."""
    caches["requests"].clear()
    with django_db_blocker.unblock(), transaction.atomic():
        yield populate_fixture(build_campaign_fixture(), RULE_MODULES.values())
        transaction.set_rollback(True)


@pytest.mark.parametrize("module_name", RULE_MODULES)
def test_responses_match_access_rules_and_leak_no_secret(
    module_name, shared_campaign_fixture, db, settings, monkeypatch
):
    # As in `serve`, each path is resolved once.
    monkeypatch.setattr(ClientHandler, "resolve_request", CachingWSGIHandler.resolve_request)
    settings.ACCOUNT_RATE_LIMITS = False
    site, secrets = deepcopy(shared_campaign_fixture), dict(SECRETS)
    for module in RULE_MODULES.values():
        secrets |= getattr(module, "SECRETS", {})
    clients = {role: create_client(user) for role, user in site.users.items()}
    violations, methods_by_name = [], {}
    for phase in PHASES:
        enter_phase(phase, site)
        if hasattr(RULE_MODULES[module_name], "enter_phase"):
            RULE_MODULES[module_name].enter_phase(phase, site)
        for name, rule in RULE_MODULES[module_name].RULES.items():
            url = reverse(name, args=rule.arguments(site))
            if name not in methods_by_name:
                methods_by_name[name] = get_supported_methods(rule, url, clients["admin"])
            methods = methods_by_name[name]
            for role, client in clients.items():
                if role not in SINGLE_PHASE_ROLES or phase == "embargo":
                    violations += find_violations(rule, url, methods, phase, role, client, secrets)
    assert not violations, "\n".join(violations[:60])
