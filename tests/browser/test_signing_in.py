"""Uploads after a session has ended, and sign-in through a provider, in a browser."""

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from campaign.models import User
from runs.models import Submission
from tests.support.oidc_server import run_oidc_server
from tests.support.submissions import VALID_RUN, make_submission_fixture

PASSWORD = "correct horse"


def sign_in_from_notice(page, user):
    with page.context.expect_page() as new_page:
        page.get_by_role("alert").get_by_role("link", name="Sign in in a new tab").click()
    tab = new_page.value
    tab.get_by_label("E-mail address").fill(user.email)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in").click()
    expect(tab.get_by_role("button", name="Sign out")).to_be_visible()
    tab.close()


def test_upload_forms_keep_their_file_and_values_through_a_new_sign_in(page_factory):
    site = make_submission_fixture()
    for user in (site.member, site.organizer):
        user.set_password(PASSWORD)
        user.save()
    page = page_factory(site.member)

    page.goto("/c/clef/tasks/mono/upload/")
    file = {"name": "run.txt", "mimeType": "text/plain", "buffer": VALID_RUN.encode()}
    page.get_by_label("Run file").set_input_files(file)
    page.get_by_label("Name", exact=True).fill("typed")
    Session.objects.all().delete()
    page.get_by_role("button", name="Submit the run").click()
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")
    sign_in_from_notice(page, site.member)
    page.get_by_role("button", name="Submit the run").click()
    expect(page.locator("#receipt")).to_be_visible(timeout=20_000)
    assert list(Submission.objects.values_list("name", "size")) == [("typed", len(VALID_RUN))]

    # htmx sends the other upload forms.
    page = page_factory(site.organizer)
    page.goto("/c/clef/people/roster/")
    roster = b"email,name,team\nada@example.org,Ada,larks\n"
    page.get_by_label("Roster").set_input_files(file | {"name": "roster.csv", "buffer": roster})
    page.context.clear_cookies()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")
    sign_in_from_notice(page, site.organizer)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("main")).to_contain_text("ada@example.org")


def test_browser_reaches_the_provider_under_the_content_security_policy(
    page_factory, live_server, settings
):
    with run_oidc_server() as server:
        settings.OIDC_PROVIDERS = {"uni": server.register_client(live_server.url)}
        server.set_claims("ada", name="Ada Lovelace", email="ada@example.org")
        page = page_factory(None)
        # The provider's page loads a style sheet from the internet.
        page.route(
            lambda url: not url.startswith((live_server.url, server.url)),
            lambda route: route.abort(),
        )
        page.goto("/accounts/login/?next=/accounts/")
        page.get_by_role("button", name="Sign in with Example University").click()
        page.get_by_placeholder("sub").fill("ada")
        page.get_by_role("button", name="Authorize").click()
        page.get_by_role("button", name="Create account").click()
        expect(page.get_by_role("button", name="Disconnect")).to_be_visible()
    assert User.objects.get().name == "Ada Lovelace"
