"""Citations of campaigns and releases, checked with a BibTeX parser and the schema of CFF."""

import json
import re
from importlib.resources import files

import jsonschema
import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from pybtex.database import parse_string
from ruamel.yaml import YAML

from campaign.models import Campaign
from campaign.tracks.citation_fields import SPDX_LICENSES, AuthorName
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.jobs import export_to_directory
from runs.releases.citation_formats import (
    escape_bibtex,
    format_bibtex,
    format_cff,
    format_citation_text,
)
from runs.releases.citations import Citation
from runs.releases.publish import retract_release
from tests.support import factories
from tests.support.leaderboards import add_run, import_and_freeze_qrels, release_tasks

SCHEMA_FILE = files("check_jsonschema.builtin_schemas.vendor") / "citation-file-format.json"
CFF_SCHEMA = json.loads(SCHEMA_FILE.read_text())
CFF_VALIDATOR = jsonschema.Draft7Validator(CFF_SCHEMA, format_checker=jsonschema.FormatChecker())
FIELDS = {
    "title": "CLEF 2027: Q&A at 100%",
    "authors": ["van Rijsbergen, C. J.", "King, Jr., Ann", "{Food and Drug, Inc.}", "王小明"],
    "year": 2027,
    "license": "cc by 4.0",
    "doi": "https://doi.org/10.5281/zenodo.123",
}
FRAGMENTS = [
    *"{}\\\"%#&_^~$,@:'-\n\x85\x7f\u2028é猫",
    " and ",
    "others",
    "1e3",
    "no",
    "@misc{x,",
    " ",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join).map(lambda text: f"{text}1")


def parse_cff(text):
    """Parse `text` as YAML 1.2, and validate it."""
    data = YAML(typ="safe", pure=True).load(text)
    CFF_VALIDATOR.validate(data)
    return data


@pytest.fixture
def client(task):
    return factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))


@pytest.fixture
def release(task, client, settings):
    settings.PUBLIC_URL = "https://eval.example.org"
    response = client.patch("/api/v1/campaigns/clef/", FIELDS | {"is_public": True}, format="json")
    assert response.status_code == 200
    add_run(task, "run", {"1": "a"})
    import_and_freeze_qrels(task.track, "1 0 a 1\n")
    task.campaign.refresh_from_db()
    return release_tasks(task)


@given(st.lists(st.tuples(TEXTS, st.just("") | TEXTS), min_size=1, max_size=3, unique=True), TEXTS)
def test_any_text_stays_text(names, text):
    authors = [AuthorName(*parts) for parts in names]
    citation = Citation("clef", text, authors, 2027, license=text, doi="", url="", version=text)

    data = parse_cff(format_cff(citation))
    (entry,) = parse_string(format_bibtex(citation), "bibtex").entries.values()

    assert data["title"] == data["version"] == text
    assert data["message"].endswith(text)
    assert [author.get("name") or author["family-names"] for author in data["authors"]] == [
        family_names for family_names, _given_names in names
    ]
    assert set(entry.fields) == {"title", "year", "note", "copyright"}
    assert len(entry.persons["author"]) == len(authors)
    assert not re.search(r"(?<!\\)[%#&_$^~]", entry.fields["title"])


def test_commands_and_ligatures_are_escaped():
    expected = r"\textbackslash{}input\textbraceleft{}a\_b\textbraceright{} -{}- é"
    assert escape_bibtex("\\input{a_b}\n-- é") == expected


@pytest.mark.parametrize(
    ("author", "expected"),
    [
        (AuthorName("Šimić", "Željko"), r"{\v{S}}imi{\'{c}}, {\v{Z}}eljko"),
        (AuthorName("Ørsted", "E\u0301mile"), r"{\O}rsted, {\'{E}}mile"),
        (AuthorName("Nguyễn", "Đan"), r"Nguy{\~{\^{e}}}n, {\relax Đ}an"),
        (AuthorName("Décor and 王"), r"{D}{\'{e}}{cor and 王}"),
        (AuthorName("A<B", "C&D"), r"A{\textless{}}B, C{\&}D"),
    ],
)
def test_latin_letters_in_names_are_bibtex_special_characters(author, expected):
    citation = Citation("clef", "Why?", [author], 2027, license="", doi="", url="")
    assert f"author = {{{expected}}}," in format_bibtex(citation)
    assert format_citation_text(citation).endswith("(2027). Why?")


def test_listed_licenses_are_in_the_schema():
    assert set(SPDX_LICENSES) <= set(CFF_SCHEMA["definitions"]["license-enum"]["enum"])


@pytest.mark.django_db
def test_release_page_and_files_cite_the_release(release):
    visitor, url = factories.create_client(None), release.get_absolute_url()
    data = parse_cff(visitor.get(f"{url}CITATION.cff").text)
    bibtex = visitor.get(f"{url}citation.bib").text
    entry = parse_string(bibtex, "bibtex").entries["clef:mono:1"]

    assert data["authors"] == [
        {"family-names": "van Rijsbergen", "given-names": "C. J."},
        {"family-names": "King", "given-names": "Ann", "name-suffix": "Jr."},
        {"name": "Food and Drug, Inc."},
        {"name": "王小明"},
    ]
    assert (data["license"], data["doi"]) == ("CC-BY-4.0", "10.5281/zenodo.123")
    assert data["preferred-citation"]["year"] == 2027
    assert entry.fields["title"] == r"{CLEF 2027: Q\&A at 100\%}"
    assert entry.fields["note"] == "mono, release 1, qrels version 1"
    assert entry.fields["url"] == f"https://eval.example.org{url}"
    assert [person.lineage_names for person in entry.persons["author"]] == [[], ["Jr."], [], []]
    assert "王小明 (2027). CLEF 2027: Q&amp;A at 100%." in visitor.get(url).text
    api_url = reverse("api:release-citation", args=["clef", "mono", 1])
    assert visitor.get(api_url).json()["bibtex"] == bibtex

    retract_release(release, reason="", actor=None)
    assert visitor.get(api_url).status_code == 404
    assert "How to cite" not in visitor.get(url).text


@pytest.mark.django_db
def test_export_cites_and_loads_the_fields_again(release, tmp_path):
    export_to_directory(release.task.campaign, tmp_path)

    for directory in (".", "leaderboards/public", "leaderboards/public/mono/1"):
        assert (
            parse_cff((tmp_path / directory / "CITATION.cff").read_text())["title"]
            == FIELDS["title"]
        )
        assert (tmp_path / directory / "citation.bib").read_text().startswith("@misc{clef")
    assert "```bibtex\n@misc{clef,\n" in (tmp_path / "README.md").read_text()
    assert 'href="CITATION.cff"' in (tmp_path / "leaderboards/public/mono/1/index.html").read_text()
    Campaign.objects.update(slug="exported")
    loaded = load_campaign_file(tmp_path / "campaign.toml")
    assert (loaded.authors, loaded.year, loaded.license) == (FIELDS["authors"], 2027, "CC-BY-4.0")


@pytest.mark.django_db
def test_reloading_another_spelling_changes_nothing(tmp_path):
    path, messages = tmp_path / "campaign.toml", []
    path.write_text('slug = "c"\ndoi = "doi:10.1000/a"\nlicense = "mit"\nauthors = ["A,  B"]\n')
    campaign = load_campaign_file(path)
    load_campaign_file(path, messages.append)
    assert (campaign.doi, campaign.license, campaign.authors) == ("10.1000/a", "MIT", ["A, B"])
    assert messages == []


@pytest.mark.django_db
def test_campaign_without_citation_fields_is_still_citable(client, settings):
    settings.PUBLIC_URL = "http://localhost:8000"
    Campaign.objects.update(license="https://example.org/terms")
    data = parse_cff(client.get(reverse("api:campaign-citation", args=["clef"])).json()["cff"])
    assert data["authors"] == [{"name": "The organizers of CLEF"}]
    assert data["license-url"] == "https://example.org/terms" and "url" not in data
    assert factories.create_client(None).get("/c/clef/CITATION.cff").status_code == 404


@pytest.mark.django_db
@pytest.mark.parametrize(
    "fields",
    [
        {"doi": "10.5281/a}b"},
        {"doi": "doi:"},
        {"authors": ["A, B, C, D"]},
        {"authors": ["{}"]},
        {"year": 27},
    ],
    ids=str,
)
def test_invalid_field_is_refused(client, fields):
    response = client.patch("/api/v1/campaigns/clef/", fields, format="json")
    assert response.status_code == 400 and response.json().keys() == fields.keys()
