import csv

from playwright.sync_api import expect

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.models import User
from campaign.teams.agreements import must_accept_agreement
from tests.support import factories

PASSWORD = "correct horse"


def test_roster_enrolment_works_without_mail_server(page_factory, accessibility_scanner):
    campaign = factories.make_campaign()
    lecturer = page_factory(None)
    lecturer.goto(create_sign_in_link(Purpose.FIRST_ORGANIZER))
    lecturer.get_by_label("Name").fill("Lecturer")
    lecturer.get_by_label("E-mail address").fill("lecturer@example.org")
    lecturer.get_by_label("Password").fill(PASSWORD)
    lecturer.get_by_role("button", name="Create account").click()
    expect(lecturer.get_by_role("button", name="Sign out")).to_be_visible()

    lecturer.goto("/c/clef/people/")
    lecturer.get_by_role("link", name="Write one").click()
    lecturer.get_by_label("Text").fill("For this course only.")
    lecturer.get_by_role("button", name="Save").click()
    lecturer.get_by_role("link", name="People").click()
    lecturer.get_by_role("link", name="Import a roster").click()
    roster = "email;name;team\nzoe@example.org;Zoé;Group A\nli@example.org;Li;Group A\n".encode()
    upload = {"name": "roster.csv", "mimeType": "text/csv", "buffer": roster}
    lecturer.get_by_label("Roster").set_input_files(upload)
    lecturer.get_by_role("button", name="Import").click()
    with lecturer.expect_download() as download:
        lecturer.get_by_role("link", name="Download the links").click()
    zoe, _li = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())

    student = page_factory(None)
    student.goto(zoe["link"])
    expect(student.get_by_label("Name")).to_have_value("Zoé")
    assert accessibility_scanner(student) == []
    student.get_by_label("Password").fill(PASSWORD)
    student.get_by_role("button", name="Accept the invitation").click()
    expect(student.get_by_role("status")).to_contain_text("a member of the team “Group A”")
    student.goto("/c/clef/my-team/")
    student.get_by_role("button", name="Revoke").click()
    expect(student.get_by_role("status")).to_contain_text("li@example.org is revoked")
    student.get_by_role("link", name="Read the agreement").click()
    student.get_by_role("button", name="I accept").click()
    expect(student.get_by_text("You accepted it")).to_be_visible()
    assert not must_accept_agreement(User.objects.get(name="Zoé"), campaign)

    for url in ("/c/clef/people/", "/c/clef/audit-log/"):
        lecturer.goto(url)
        assert accessibility_scanner(lecturer) == []
    expect(lecturer.get_by_text("Zoé accepted version 1")).to_be_visible()


def test_double_click_submits_form_once(page_factory):
    page, requests = page_factory(factories.make_user()), []
    page.goto("/accounts/tokens/new/")
    # A 204 response keeps the page open, as a slow server would.
    page.route("**/new/", lambda route: (requests.append(route), route.fulfill(status=204)))
    page.get_by_label("Name").fill("laptop")
    page.evaluate("""async () => {
        const button = document.querySelector("main form button");
        const pause = () => new Promise((done) => setTimeout(done, 200));
        button.click(); await pause(); button.click(); await pause();
    }""")
    assert len(requests) == 1
