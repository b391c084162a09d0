import csv
from io import BytesIO, StringIO

import openpyxl
import pytest
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from campaign.models import Invitation, Role, Team
from campaign.teams.roster_reader import read_roster
from tests.support import factories
from tests.support.factories import create_client

ROWS = [
    ["email", "name", "team", "affiliation", "role", "track", "languages"],
    ["zoe@example.org", "Zoé Müller", "Genève", "", "", "", ""],
    ["li@example.org", "", "GENÈVE", "Université", "member", "", ""],
    ["", "", "007", "", "", "", ""],
    ["sam@example.org", "=Sam", "", "", "Assessor", "", "German en"],
    ["kim@example.org", "", "", "", "coordinator", "AdHoc", ""],
]
ROSTER_CSV = "\n".join(",".join(row) for row in ROWS)


def make_workbook():
    book, buffer = openpyxl.Workbook(), BytesIO()
    for row in [["Our course"], [], *ROWS]:
        book.active.append(row)
    book.active["B7"].data_type = "s"
    book.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def campaign(db):
    return factories.make_track(factories.make_campaign()).campaign


@pytest.fixture
def upload_roster(campaign):
    client = create_client(factories.make_user_with_role(campaign, "organizer"))

    def post_roster(content, **options):
        form_data = {"file": factories.make_uploaded_file("roster.csv", content), **options}
        return client.post(reverse("api:roster", args=["clef"]), form_data, HTTP_ACCEPT="text/csv")

    return post_roster


def parse_csv_response(response):
    return list(csv.DictReader(StringIO(response.content.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    "content",
    [
        ROSTER_CSV,
        make_workbook(),
        ("Our course\n\n" + ROSTER_CSV.replace(",", ";").replace("email", "E-Mail")).encode(
            "cp1252"
        ),
        ROSTER_CSV.replace(",", "\t").replace("zoe@", "Zoe@").encode("utf-16"),
        ROSTER_CSV.replace("zoe@example.org,Zoé Müller", "Zoé Müller <zoe@example.org>,"),
        ROSTER_CSV.replace("GENÈVE", "GENE\u0300VE"),
    ],
    ids=["clean", "xlsx", "excel", "utf-16", "named address", "combining accent"],
)
def test_roster_creates_same_teams_and_invitations_in_every_format(upload_roster, content):
    rows = parse_csv_response(upload_roster(content))
    assert [(row["email"], row["name"], row["role"], row["team"]) for row in rows] == [
        ("zoe@example.org", "Zoé Müller", "member", "Genève"),
        ("li@example.org", "", "member", "Genève"),
        ("sam@example.org", "'=Sam", "assessor", ""),
        ("kim@example.org", "", "coordinator", ""),
    ]
    teams = Team.objects.values_list("name", "affiliation")
    assert list(teams) == [("007", ""), ("Genève", "Université")]
    create_client(factories.make_user()).post(rows[2]["link"])
    assert Role.objects.get(kind="assessor").languages == ["de", "en"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("not-an-address,,A,,,,", "“not-an-address” is not an e-mail address"),
        (",Ada,A,,,,", "has no e-mail address"),
        ("a@example.org,,,,,,", "has no team"),
        ("a@example.org,,,,boss,,", "“boss” is not a role"),
        ("a@example.org,,A,,assessor,,", "has both a team and the role assessor"),
        ("a@example.org,,,,organizer,adhoc,", "has both a track and the role organizer"),
        ("a@example.org,,,,coordinator,qa,", "the campaign has no track “qa”"),
        ("a@example.org,,,,assessor,,Elvish", "“Elvish” is not a language"),
        (f"a@example.org,,{'x' * 101},,,,", "the team has over 100 characters"),
        ("sam@example.org,,,,assessor,,fr", "sam@example.org is at line 5 too"),
    ],
)
def test_invalid_row_is_reported_by_line_and_nothing_is_created(upload_roster, row, reason):
    [message] = upload_roster(f"{ROSTER_CSV}\n{row}\n").json()["non_field_errors"]
    assert message.startswith(f"roster.csv:7: {reason}")
    assert not Team.objects.exists() and not Invitation.objects.exists()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("a@example.org,A", "no column named email"),
        ("email,e-mail,team\na@example.org,b@example.org,A", "several columns for email"),
        ("email,team", "has 0 rows"),
        ("email,team\n" + "a@example.org,A\n" * 1001, "has 1,001 rows"),
    ],
    ids=["no header", "two addresses", "empty", "long"],
)
def test_invalid_roster_file_is_rejected(upload_roster, content, reason):
    assert reason in upload_roster(content).json()["non_field_errors"][0]


def test_reimport_keeps_existing_links_unless_renew_is_set(upload_roster):
    first = parse_csv_response(upload_roster(ROSTER_CSV))
    create_client(factories.make_user()).post(first[0]["link"])
    second = parse_csv_response(upload_roster(ROSTER_CSV + "\nnew@example.org,,007"))
    statuses = ["already joined", *["already invited"] * 3, "invited"]
    assert [row["status"] for row in second] == statuses
    assert create_client(None).get(first[1]["link"]).status_code == 200
    assert parse_csv_response(upload_roster(ROSTER_CSV, renew=True))[1]["status"] == "renewed"
    assert create_client(None).get(first[1]["link"]).status_code == 404
    assert (Team.objects.count(), Invitation.objects.count()) == (2, 5)


WORDS = st.text('ab0é語ع,;"-=@', min_size=1, max_size=8)


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    people=st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
)
def test_names_and_teams_round_trip(campaign, people, separator):
    rows = [(f"p{number}@example.org", *person) for number, person in enumerate(people)]
    buffer = StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("email", "name", "team"), *rows])
    entries, _report = read_roster(
        campaign, factories.make_uploaded_file("roster.csv", buffer.getvalue())
    )
    assert [(entry.email, entry.name, entry.team) for entry in entries] == rows


@pytest.mark.parametrize("name", ["Group A", "GROUP  a", " group\N{NO-BREAK SPACE}a"])
@pytest.mark.parametrize(
    ("fields", "expected_reason"),
    [
        ({"state": "declined"}, "Declined"),
        ({"state": "pending"}, "Awaiting approval"),
        ({"is_organizers": True}, "organizers' runs"),
    ],
)
def test_row_for_unapproved_team_is_rejected(
    campaign, upload_roster, name, fields, expected_reason
):
    factories.make_team(campaign, "Group A", **fields)
    response = upload_roster(f"email,team\nli@example.org,Group B\nzoe@example.org,{name}\n")
    assert response.status_code == 400
    assert "roster.csv:3" in response.text and expected_reason in response.text
    assert Team.objects.count() == 1 and not Invitation.objects.exists()


def test_a_self_registered_team_is_extended_only_if_a_member_is_listed(campaign, upload_roster):
    campaign.registration = "open"
    campaign.save()
    member = factories.make_member(factories.make_team(campaign, "Group A"))
    roster = "email,team\nzoe@example.org,Group A\n"
    assert "registered itself" in upload_roster(roster).text
    assert upload_roster(f"{roster}{member.email},Group A\n").status_code == 200
    assert upload_roster("email,team\nli@example.org,Group A\n").status_code == 200


def test_reimport_succeeds_after_team_is_declined(upload_roster):
    roster = "email,team\nzoe@example.org,Group A\n"
    upload_roster(roster)
    Team.objects.update(state="declined")
    rows = parse_csv_response(upload_roster(f"{roster}li@example.org,Group B\n"))
    assert [row["status"] for row in rows] == ["already invited", "invited"]


def test_members_are_listed_as_assessors_only_where_the_campaign_allows_it(campaign, upload_roster):
    roster = "email,team,role\nzoe@example.org,Group A,\nzoe@example.org,,assessor\n"
    assert "both an assessor and a team member" in upload_roster(roster).text
    campaign.members_may_assess = True
    campaign.save()
    assert len(parse_csv_response(upload_roster(roster))) == 2
