"""Chromium, driven by Playwright, against the test server."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.conf import settings
from playwright.sync_api import sync_playwright

from tests.support.factories import create_client


@pytest.fixture(scope="package")
def chromium():
    # The headless shell has the same engine, and opens a page with half the CPU time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("needs Chromium: install the chromium-headless-shell or chromium package")
    # Playwright runs an event loop in this thread, so Django would reject synchronous queries.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield browser
        browser.close()
    del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]


@pytest.fixture
def browser_factory(chromium):
    """Yield a function that opens a page in a new context. Script or CSP errors fail the test."""
    contexts, errors = [], []

    def record_csp_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_page(base_url, **kwargs):
        context = chromium.new_context(base_url=base_url, **kwargs)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", record_csp_violation)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page_factory(transactional_db, live_server, browser_factory):
    """Return a function that opens a page on the live server, signed in as `user` if given.

    Jobs run only when the test calls `run_pending_jobs()`.
    """

    def open_page(user, **kwargs):
        page = browser_factory(live_server.url, **kwargs)
        if user:
            session = create_client(user).cookies[settings.SESSION_COOKIE_NAME]
            cookie = {"name": session.key, "value": session.value, "url": live_server.url}
            page.context.add_cookies([cookie])
        return page

    return open_page


@pytest.fixture
def accessibility_scanner():
    """Return a function that lists axe's serious and critical violations on a page."""

    def scan_page(page):
        violations = Axe().run(page).response["violations"]
        return [
            (violation["id"], [node["html"] for node in violation["nodes"]])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]

    return scan_page
