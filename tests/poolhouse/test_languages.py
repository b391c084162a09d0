"""Assessors' pages are wholly in their language, and nothing else depends on that language."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event
from time import sleep
from uuid import uuid4

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client
from django.urls import get_resolver, reverse
from django.utils import translation
from django.utils.translation import trans_real
from lxml import html

from campaign.common import group_commit
from campaign.common.localization import get_localized_language_name, get_plural_samples
from campaign.common.time_zones import format_datetime
from campaign.models import AuditEvent, Invitation, Job, MailBody, MailDelivery
from campaign.teams.agreements import set_agreement
from campaign.teams.invitations import create_invitation
from cranfield.qa.answers import VERDICT_LABELS
from poolhouse.i18n import catalogs
from poolhouse.i18n.extraction import extract_messages
from poolhouse.i18n.pages import LOCALIZED_ENDPOINTS, LOCALIZED_PAGES
from tests.support import factories
from tests.support.assignments import get_judging_url, make_assignment_fixture
from tests.support.nuggets import make_nugget_fixture
from tests.support.qa import make_qa_fixture

GERMAN = {"Accept-Language": "de-AT,de;q=0.9,en;q=0.5"}


def get_html_attributes(response):
    return re.search("<html (.*)>", response.text)[1]


def invite_assessor(campaign, email="new@example.org", **fields):
    invitation = Invitation(campaign=campaign, kind="assessor", email=email, **fields)
    return create_invitation(invitation, actor=None)


def test_catalogs_are_complete_and_compiled():
    source_messages = catalogs.extract_source_messages()
    paths = catalogs.get_catalog_paths()
    assert set(paths) >= {"de", "es", "fr", "it", "pt", "ru", "ar", "zh_Hans"}
    assert all(label in source_messages for label in VERDICT_LABELS.values())
    errors = [
        error
        for path in paths.values()
        for error in catalogs.find_catalog_errors(path, source_messages)
    ]
    assert not errors, "Run `make translations`, and translate what it lists."


@pytest.mark.parametrize(
    "file_name, old_text, new_text, expected_error",
    [
        ("page.html", "Hello", "Goodbye", "'Goodbye {name}' is missing"),
        ("page.html", "Hello", "Goodbye", "'Hello {name}' is no longer used"),
        ("django.po", "Hallo {name}", "", "is not translated"),
        ("django.po", "Hallo {name}", "Hallo {Name}", "needs the placeholders"),
        ("django.po", "Hallo {name}", "<b>Hallo {name}", "needs the placeholders"),
        ("django.po", "Hallo {name}", "Servus {name}", "compiled file is out of date"),
        ("django.po", 'msgid "Hello', '#, fuzzy\nmsgid "Hello', "is flagged as fuzzy"),
    ],
)
def test_catalog_error_is_reported(tmp_path, file_name, old_text, new_text, expected_error):
    path, edited_path = tmp_path / "django.po", tmp_path / file_name
    (tmp_path / "page.html").write_text('<p>\n  {% translate "Hello {name}" %}\n </p>')

    def list_errors():
        return list(catalogs.find_catalog_errors(path, extract_messages(tmp_path, ["*.html"])))

    path.write_text('msgid "Hello {name}"\nmsgstr "Hallo {name}"\n')
    catalogs.update_catalog(path, "de", extract_messages(tmp_path, ["*.html"]))
    assert list_errors() == []
    edited_path.write_text(edited_path.read_text().replace(old_text, new_text))
    assert any(expected_error in error for error in list_errors())


def test_localized_url_names_exist():
    resolver = get_resolver()
    api_names = resolver.namespace_dict["api"][1].reverse_dict
    assert not {name for name in LOCALIZED_PAGES if name not in resolver.reverse_dict}
    assert all(name.removeprefix("api:") in api_names for name in LOCALIZED_ENDPOINTS)


@pytest.mark.django_db
def test_every_message_on_assessors_pages_has_a_translation(monkeypatch):
    """Finds a file that MESSAGE_SOURCES lacks, and gaps in the libraries' own catalogues."""
    fixture = make_assignment_fixture(1, absent=["d2"])
    qa_campaign = factories.make_campaign("qa")
    qa_assessor = factories.make_user_with_role(qa_campaign, "assessor")
    qa = make_qa_fixture(qa_campaign, factories.make_team(qa_campaign), qa_assessor)
    rag = make_nugget_fixture(qa_campaign, qa.team, qa_assessor)
    invitation_url = invite_assessor(fixture.campaign)
    used_messages = set()

    def record_calls(method):
        def wrapper(self, message, *args):
            if self.language() == "de":
                used_messages.add((message, 0) if args else message)
            return method(self, message, *args)

        return wrapper

    for name in ("gettext", "ngettext"):
        method = getattr(trans_real.DjangoTranslation, name)
        monkeypatch.setattr(trans_real.DjangoTranslation, name, record_calls(method))

    def visit(user, *urls):
        client = factories.create_client(user) if user else Client()
        for url in urls:
            url = url if url.startswith("/") else reverse(url)
            assert get_html_attributes(client.get(url, headers=GERMAN)) == 'lang="de"', url
            invalid_form = {"email": "x", "login": "x", "password1": "123", "password2": "4"}
            client.post(url, invalid_form, headers=GERMAN, follow=True)

    visit(None, "/", "/absent/", "account_login", "account_signup", "account_reset_password")
    visit(None, invitation_url, "/invitation/0/", "/new-password/0/", "account_inactive")
    visit(qa_assessor, "/", get_judging_url(qa.assignments["1"]), get_judging_url(rag.assignment))
    visit(qa_assessor, reverse("my-nuggets", args=rag.track.url_args))
    visit(qa_assessor, reverse("topic-nuggets", args=rag.topic.url_args))
    visit(fixture.assessor, "/", "/c/clef/judging/", fixture.url, f"{fixture.url}search/")
    set_agreement(fixture.campaign, "Terms", edited_version=0, actor=None)
    visit(fixture.assessor, reverse("agreement", args=["clef"]), "account", "address-change")
    visit(fixture.assessor, "token-new", invitation_url)
    fixture.assessor.set_password("a long password")
    fixture.assessor.save()
    visit(fixture.assessor, "account_change_password", "account_logout")

    assert "Mark done" in used_messages
    untranslated = {
        (code, message)
        for code, _name in settings.LANGUAGES[1:]
        for message in used_messages
        if trans_real.translation(code)._catalog.get(message) is None
    }
    assert not untranslated


@pytest.mark.django_db
def test_link_is_marked_if_and_only_if_its_page_is_english():
    fixture = make_assignment_fixture(1)
    client = factories.create_client(fixture.assessor)
    is_marked_by_url = {
        link.get("href"): "(englische Seite)" in link.text_content()
        for url in ("/", "/c/clef/judging/", fixture.url, reverse("account"))
        for link in html.fromstring(client.get(url, headers=GERMAN).text).xpath(
            "//a[starts-with(@href, '/')]"
        )
    }
    assert set(is_marked_by_url.values()) == {True, False}
    for url, is_marked in is_marked_by_url.items():
        attributes = get_html_attributes(client.get(url, headers=GERMAN, follow=True))
        assert is_marked == (attributes == 'lang="en"'), url
    assert "English page" not in client.get("/c/clef/judging/").text


@pytest.mark.django_db
def test_language_follows_browser_then_switch_and_other_pages_stay_english():
    fixture = make_assignment_fixture(1, language="ru")
    client = factories.create_client(fixture.assessor)
    for accepted, expected_attributes in [
        ("ja, pt-BR;q=0.8", 'lang="pt"'),
        ("zh-CN", 'lang="zh-hans"'),
        ("zh-TW", 'lang="zh-hans"'),
        ("he", 'lang="en"'),
    ]:
        response = client.get(fixture.url, headers={"Accept-Language": accepted})
        assert get_html_attributes(response) == expected_attributes
    response = client.get(fixture.url, headers=GERMAN)
    assert "Teilweise relevant" in response.text and "Russisch" in response.text
    assert "Accept-Language" in response["Vary"]

    switch_form = {"language": "ar", "next": "/c/clef/judging/"}
    response = client.post(reverse("interface-language"), switch_form, headers=GERMAN, follow=True)
    assert get_html_attributes(response) == 'lang="ar" dir="rtl"'
    assert translation.get_language() == "en"
    response = client.get(fixture.campaign.get_absolute_url())
    assert get_html_attributes(response) == 'lang="en"' and "My judging" in response.text
    organizer = factories.make_user_with_role(fixture.campaign, "organizer")
    response = factories.create_client(organizer).get("/", headers=GERMAN)
    assert get_html_attributes(response) == 'lang="en"' and "language-switch" not in response.text


@pytest.mark.django_db
@pytest.mark.parametrize(
    "headers, expected_reason",
    [
        (GERMAN, "7 is not a grade"),
        ({"Poolhouse-Language": "de"}, "7 ist keine Stufe"),
        ({"Poolhouse-Language": "../de"}, "7 is not a grade"),
    ],
)
def test_refusal_is_translated_only_for_the_judging_screen(headers, expected_reason):
    fixture = make_assignment_fixture(1)
    judgment = {"assignment": fixture.assignment.pk, "document": "d1", "key": uuid4(), "grade": 7}
    response = factories.create_client(fixture.assessor).post(
        reverse("api:my-judgment-list", args=["clef"]),
        {"judgments": [judgment]},
        content_type="application/json",
        headers=headers,
    )
    assert response.json()["results"][0]["reason"].startswith(expected_reason)


@pytest.mark.django_db
def test_audit_log_and_job_titles_stay_english():
    fixture = make_assignment_fixture(1, language="ru")
    invitation_url = invite_assessor(fixture.campaign)
    form = {"name": "Uwe", "email": "new@example.org", "password": "ein langes Passwort"}
    response = Client().post(invitation_url, form, headers=GERMAN, follow=True)
    assert "Sie sind jetzt Bewerter/in" in response.text
    subjects = dict(AuditEvent.objects.filter(actor__name="Uwe").values_list("action", "subject"))
    assert subjects["role.taken"] == "an assessor"
    assert subjects["invitation.accepted"] == "new@example.org as an assessor"
    factories.create_client(fixture.assessor).get(f"{fixture.url}search/", headers=GERMAN)
    assert Job.objects.latest("pk").title == "Index the documents in Russian"


@pytest.mark.django_db
def test_invitation_mail_is_in_the_invitees_languages_and_english(settings):
    settings.SENDS_MAIL = True
    with translation.override("ru"):
        invite_assessor(factories.make_campaign(), languages=["hi", "de", "zh-Hant"])
    assert MailDelivery.objects.get().subject.startswith("Einladung zu")
    german, chinese, english = MailBody.objects.get().text.split("* * *")
    assert "als Bewerter/in" in german and "评判员" in chinese and "as an assessor" in english


@pytest.mark.django_db(transaction=True)
def test_write_in_a_shared_commit_keeps_its_callers_language():
    may_commit = Event()

    def run_write(language, write):
        with translation.override(language):
            result = group_commit.run_in_group_commit(write)
        connection.close()
        return result

    # While the first commit is blocked, the others join one group. PostgreSQL has no groups.
    with ThreadPoolExecutor(3) as executor:
        has_started = Event()
        executor.submit(run_write, "en", lambda: has_started.set() or may_commit.wait(10))
        has_started.wait(10)
        futures = [
            executor.submit(run_write, code, translation.get_language) for code in ("de", "ar")
        ]
        while len(group_commit._pending_writes) < 2 and not futures[0].done():
            sleep(0.01)
        may_commit.set()
    assert [future.result() for future in futures] == ["de", "ar"]


@pytest.mark.parametrize(
    "language, expected_date, expected_name",
    [
        ("en", "1 May 2027, 09:05 UTC", "Portuguese (Brazil)"),
        ("de", "1. Mai 2027, 09:05 UTC", "Portugiesisch (Brasilien)"),
        ("zh-hans", "2027年5月1日 09:05 UTC", "葡萄牙语 (巴西)"),
    ],
)
def test_dates_and_language_names_are_localized(language, expected_date, expected_name):
    with translation.override(language):
        text = format_datetime(datetime(2027, 5, 1, 9, 5, tzinfo=UTC), "UTC")
        assert text == expected_date
        assert get_localized_language_name("pt-BR") == expected_name


def test_plural_samples_cover_each_category():
    expected_arabic = {"zero": 0, "one": 1, "two": 2, "few": 3, "many": 11, "other": 100}
    assert get_plural_samples("ar") == expected_arabic
    assert get_plural_samples("ru") == {"many": 0, "one": 1, "few": 2, "other": 200}
