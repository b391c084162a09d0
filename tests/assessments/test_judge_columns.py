"""Importing a file with a column for each judge."""

import pytest
from click.testing import CliRunner
from django.urls import reverse

from assessments.models import JudgmentImport
from campaign.models import QrelsVersion
from campaign.storage.files import load_table
from poolhouse.cli import main
from tests.support import factories
from tests.support.assignments import GRADES

BOOK = "query,docid,Ann,Robot\nstar wars,d1,2,1\nstar wars,d2,,0\nstar trek,,,\n"


@pytest.fixture
def track(db):
    track = factories.make_track(factories.make_campaign(), topics=(), grades=GRADES)
    factories.make_task(track)
    track.client = factories.create_client(
        factories.make_user_with_role(track.campaign, "organizer")
    )
    data = {"file": factories.make_uploaded_file("book.csv", BOOK), "language": "en"}
    response = track.client.post(reverse("api:topic-import", args=track.url_args), data)
    assert response.json()["new_topics"] == 2
    return track


def post_book(track, url_name, content=BOOK, **fields):
    data = {"file": factories.make_uploaded_file("book.csv", content), "name": "book", **fields}
    return track.client.post(reverse(url_name, args=track.url_args), data | {"kind": "people"})


def get_sources():
    return list(
        JudgmentImport.objects.filter(is_current=True).values_list("name", "kind", "judgments")
    )


@pytest.mark.parametrize("url_name", ["api:judgment-source-list", "judgment-import"])
def test_each_judge_becomes_a_source(track, url_name):
    post_book(track, url_name, model_judges="Robot")
    assert get_sources() == [("book: Ann", "people", 1), ("book: Robot", "model", 2)]
    post_book(track, url_name, BOOK.replace("d2,,", "d2,1,"), model_judges="Robot")
    assert get_sources() == [("book: Robot", "model", 2), ("book: Ann", "people", 2)]


def test_one_invalid_column_stores_no_source(track):
    response = post_book(track, "api:judgment-source-list", BOOK.replace(",,0", ",,7"))
    assert "book.csv:3: document d2 has grade 7" in response.text
    response = post_book(track, "api:judgment-source-list", model_judges="Robo")
    assert "named Robo" in response.text
    assert get_sources() == []


def test_campaign_file_loads_a_source_for_each_judge(transactional_db, tmp_path):
    book = "query,docid,Ann,Bo,Cy,Robot\na b,d1,1,1,0,0\na b,d2,0,,,1\na b,d3,,,,1\n"
    (tmp_path / "lab.toml").write_text(
        'slug = "lab"\ntitle = "Lab"\n[tracks.shop]\ntopics = { en = "book.csv" }\n'
        'qrels = "book.csv"\nqrels_source = "book"\nqrels_model_judges = ["Robot"]\n'
    )

    def load_book(content):
        (tmp_path / "book.csv").write_text(content)
        result = CliRunner().invoke(main, ["load", str(tmp_path / "lab.toml")])
        assert result.exit_code == 0, result.output
        versions = QrelsVersion.objects.order_by("pk")
        return [
            load_table(version.file).sort("document")["grade"].to_list() for version in versions
        ]

    assert load_book(book) == load_book(book) == [[1, 0]]
    assert ("book: Robot", "model", 3) in get_sources() and len(get_sources()) == 4
    assert load_book(book.replace("d1,1,1", "d1,1,0")) == [[1, 0], [0, 0]]


def test_first_judge_is_not_counted_twice_once_another_has_graded(track):
    post_book(track, "api:judgment-source-list", "query,docid,Ann,Robot\nstar wars,d1,2,\n")
    post_book(track, "api:judgment-source-list", model_judges="Robot")
    assert get_sources() == [("book: Ann", "people", 1), ("book: Robot", "model", 2)]
