"""The format of request logs, and redaction of secrets."""

import json
import logging

import pytest
from django.urls import get_resolver, reverse

from poolhouse.config.log_formatters import JsonLogFormatter, PlainLogFormatter
from tests.support import factories

pytestmark = pytest.mark.django_db


def test_one_time_link_tokens_are_redacted(caplog, client):
    caplog.set_level(logging.INFO, "poolhouse")
    secret = "s3cret-T0ken_"
    links = [
        reverse(prefix + name, kwargs={"token": secret})
        for prefix, resolver in [
            ("", get_resolver()),
            ("api:", get_resolver().namespace_dict["api"][1]),
        ]
        for name in resolver.reverse_dict
        if isinstance(name, str) and "token" in resolver.reverse_dict[name][0][0][1]
    ]
    assert len(links) >= 7
    for link in links:
        for path in (
            link,
            f"/accounts/login/?next={link}",
            link.replace(f"/{secret}", f"x/{secret}"),
        ):
            client.get(path)
        logging.getLogger("django.request").error("Internal Server Error: %s", link)
    for formatter in JsonLogFormatter(), PlainLogFormatter():
        assert not [line for line in map(formatter.format, caplog.records) if secret in line]


def test_request_is_logged_as_one_json_line(caplog):
    caplog.set_level(logging.INFO, "poolhouse")
    user = factories.make_user()
    for path in "/", "/api/v1/account/":
        factories.create_client(user).get(f"{path}?q=private")
        line = json.loads(JsonLogFormatter().format(caplog.records[-1]))
        assert (line["path"], line["status"], line["user"]) == (path, 200, user.pk)
