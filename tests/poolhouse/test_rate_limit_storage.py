"""Eviction and growth of the caches that store rate limit counters."""

from datetime import timedelta

import pytest
from django.core.cache import cache, caches
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from campaign.accounts.users import issue_token
from tests.support import factories

pytestmark = pytest.mark.django_db
# Django's caches hold 300 entries by default.
ENTRY_COUNT = 700


def post_wrong_password(email, client_address):
    credentials = {"email": email, "password": "wrong"}
    response = Client().post(reverse("api:sign-in"), credentials, REMOTE_ADDR=client_address)
    return response.status_code


def count_cache_rows():
    with connection.cursor() as cursor:
        cursor.execute("SELECT COUNT(*) FROM cache")
        return cursor.fetchone()[0]


def test_lockout_survives_sign_ins_of_other_clients():
    email = factories.make_user().email
    assert [post_wrong_password(email, "127.0.0.1") for _ in range(6)] == [400] * 5 + [429]
    for index in range(ENTRY_COUNT):
        # Django evicts in key order, and these sort after django-allauth's keys.
        cache.set(f"other-client:{index}", [0.0], 300)
    assert post_wrong_password(email, "127.0.0.2") == 429


def test_one_client_cannot_grow_the_table_past_its_own_limit():
    for index in range(60):
        post_wrong_password(f"guess{index}@example.org", "127.0.0.1")
    # 30 failures a minute, each with a counter for its account, and two counters for the client.
    assert count_cache_rows() == 32


def test_expired_counters_are_deleted(monkeypatch):
    for index in range(ENTRY_COUNT):
        cache.set(f"client:{index}", [0.0], 60)
    cache.set("hourly", [0.0], 3600)
    later = timezone.now() + timedelta(minutes=2)
    monkeypatch.setattr("django.core.cache.backends.db.tz_now", lambda: later)
    cache.set("new", [0.0], 3600)
    assert count_cache_rows() == 2


def test_token_limit_survives_requests_of_other_accounts(settings):
    settings.TOKEN_REQUESTS_PER_MINUTE = 1
    headers = {"Authorization": f"Token {issue_token(factories.make_user(), 'test')[1]}"}
    assert Client().get(reverse("api:account"), headers=headers).status_code == 200
    for index in range(ENTRY_COUNT):
        caches["requests"].set(f"other-account:{index}", [0.0], 60)
    assert Client().get(reverse("api:account"), headers=headers).status_code == 429
