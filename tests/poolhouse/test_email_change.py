"""Changing an account's e-mail address."""

import pytest
from django.core.cache import cache
from django.urls import reverse

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.models import User
from tests.support import factories

PASSWORD = "three grey herons"


def sign_up(email):
    client = factories.create_client(None)
    client.post(reverse("account_signup"), {"name": "A", "email": email, "password1": PASSWORD})
    return client


def can_sign_in(email):
    credentials = {"email": email, "password": PASSWORD}
    return (
        factories.create_client(None).post(reverse("api:sign-in"), credentials).status_code == 201
    )


@pytest.fixture(params=["address-change", "api:address"])
def change_email(db, request):
    cache.clear()
    client = sign_up("old@example.org")
    return lambda email, password=PASSWORD: client.post(
        reverse(request.param), {"email": email, "password": password}
    )


def test_only_new_email_signs_in_and_old_email_is_reusable(change_email):
    link = create_sign_in_link(Purpose.RESET_PASSWORD, User.objects.get())
    change_email("New@example.org")
    assert can_sign_in("new@example.org") and not can_sign_in("old@example.org")
    assert factories.create_client(None).get(link).status_code == 404
    sign_up("old@example.org")
    assert User.objects.count() == 2


def test_change_requires_password_and_unused_email(change_email):
    factories.make_user("taken")
    assert "password is wrong" in change_email("new@example.org", "a guess").text
    assert "Another account" in change_email("Taken@example.org").text
    assert can_sign_in("old@example.org")
