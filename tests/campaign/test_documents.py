"""Importing, fetching and downloading documents and their media."""

import gzip
import json
import sys
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple
from unittest.mock import Mock

import polars as pl
import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from campaign.documents import locations, row_groups, writer
from campaign.documents.collections import save_collection
from campaign.documents.datasets import import_dataset
from campaign.documents.ids import locate_track_documents
from campaign.documents.imports import import_documents, run_file_import
from campaign.documents.reader import DocumentSequence, fetch_documents
from campaign.jobs import JobContext, run_pending_jobs
from campaign.models import Collection, DocumentUpload, Task
from campaign.storage.files import save_table
from campaign.teams.agreements import accept_agreement, set_agreement
from campaign.tracks import updates
from cranfield.diagnostics import InputError
from cranfield.formats.documents.passages import SAMPLE_RECORDS
from tests.support import factories
from tests.support.media import PNG, make_noise_wav, make_zip, read_zip_response
from tests.support.requirements import require_shared_path


@pytest.fixture
def news(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "stored"
    return factories.make_collection(factories.make_campaign())


@pytest.fixture
def track(news):
    return factories.make_task(factories.make_track(news.campaign)).track


@pytest.fixture
def organizer(news):
    return factories.create_client(factories.make_user_with_role(news.campaign, "organizer"))


def format_jsonl(*records):
    records = [
        {"id": record, "text": f"About {record}"} if isinstance(record, str) else record
        for record in records
    ]
    return "".join(json.dumps(record) + "\n" for record in records)


def make_jsonl_upload(*entries, name="docs.jsonl"):
    return factories.make_uploaded_file(name, format_jsonl(*entries))


def run_and_refresh_job(job):
    run_pending_jobs()
    job.refresh_from_db()
    return job


def run_import(collection, source, **options):
    job = run_and_refresh_job(import_documents(collection, source, **options, actor=None))
    collection.refresh_from_db()
    return job


def get_media(client, collection, document, field="image", **headers):
    url = reverse("collection-media", args=[*collection.url_args, field])
    return client.get(url, {"id": document}, headers=headers)


def test_fetched_document_has_its_fields_and_language(news, track):
    run_import(
        news,
        make_jsonl_upload(
            "a", {"id": "b/#?", "title": "T", "text": "Tag", "lang": "deu", "n": [1]}
        ),
    )
    documents = fetch_documents(track, ["b/#?", "a", "A"])
    assert {
        key: (document.text, document.language, document.fields)
        for key, document in documents.items()
    } == {
        "a": ("About a", "en", {}),
        "b/#?": ("Tag", "de", {"title": "T", "n": [1]}),
    }
    assert (news.size, news.size_by_language) == (2, {"en": 1, "de": 1})


def sort_in_small_segments(monkeypatch):
    monkeypatch.setattr(writer, "GROUP_ROWS", 2)
    monkeypatch.setattr(writer, "MAX_BUFFERED_LOCATIONS", 1)
    monkeypatch.setattr(locations, "SEGMENT_ROWS", 3)
    monkeypatch.setattr(locations, "MERGE_ROWS", 2)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.text("aB中", min_size=1, max_size=2), max_size=6), max_size=6))
def test_locations_are_sorted_and_no_id_spans_two_blocks(monkeypatch, id_groups):
    sort_in_small_segments(monkeypatch)
    row_groups_by_index = [
        [(document_id, "en", group, row, 0, 1) for row, document_id in enumerate(ids)]
        for group, ids in enumerate(id_groups)
    ]
    with closing(locations.DocumentLocations()) as table:
        for rows in row_groups_by_index:
            table.extend(rows)
        blocks = [block.rows() for block in table.iter_blocks()]
    assert sum(blocks, []) == sorted(sum(row_groups_by_index, []))
    assert all(first[-1][0] < second[0][0] for first, second in pairwise(blocks))


def test_duplicate_ids_are_found_across_sort_segments(news, monkeypatch):
    sort_in_small_segments(monkeypatch)
    job = run_import(news, make_jsonl_upload(*"zbcdefghijzb"))
    assert job.state == "refused"
    assert ":11: document z is already at line 1" in job.error
    assert run_import(news, make_jsonl_upload(*"abcdefghijz")).state == "done"
    job = run_import(news, make_jsonl_upload(*"klmnopqrstzb"))
    assert ":11: document z is already in this collection" in job.error


@pytest.mark.parametrize("has_statistics", [True, False])
def test_index_written_by_polars_is_searched(has_statistics):
    ids = [f"{'é' * 200}{number}" for number in range(9)]
    index = save_table(
        "documents", pl.DataFrame({"id": ids}), row_group_size=2, statistics=has_statistics
    )
    rows = row_groups.read_index_rows(index, "id", [ids[0], ids[5], ids[8], "a", "中"])
    assert rows["id"].to_list() == [ids[0], ids[5], ids[8]]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.dictionaries(st.text("aB0é/中", min_size=1, max_size=4), st.text(), min_size=1))
def test_every_document_is_found_across_groups_and_files(texts, news, track, monkeypatch):
    for name, size in {"GROUP_BYTES": 8, "FILE_BYTES": 60, "INDEX_ROW_GROUP_SIZE": 2}.items():
        monkeypatch.setattr(row_groups, name, size)
    sort_in_small_segments(monkeypatch)
    news.batches.all().delete()
    run_import(news, make_jsonl_upload(*({"id": key, "text": text} for key, text in texts.items())))
    assert {key: document.text for key, document in fetch_documents(track, texts).items()} == texts
    assert [document.id for document in DocumentSequence(news)[1:6]] == sorted(texts)[1:6]


def test_stored_files_have_format_metadata(news, settings):
    run_import(
        news,
        [
            make_jsonl_upload({"id": "a", "image": "a.png"}),
            factories.make_uploaded_file("a.png", PNG),
        ],
    )
    stored = list((settings.MEDIA_ROOT / "documents").iterdir())
    assert [pl.read_parquet_metadata(file)["poolhouse.format"] for file in stored] == ["1"] * 4


def test_importing_the_same_content_again_changes_nothing(news, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text(format_jsonl("a"))
    first, second = (import_documents(news, tmp_path / "in", actor=None) for _ in range(2))
    assert (run_and_refresh_job(first).state, run_and_refresh_job(second).state) == ("done", "done")
    assert import_documents(news, tmp_path / "in", actor=None) is None
    assert (news.batches.count(), Collection.objects.get().size) == (1, 1)


def test_one_invalid_file_rolls_back_whole_import(news, settings, monkeypatch):
    monkeypatch.setattr("campaign.documents.writer.GROUP_BYTES", 1000)
    monkeypatch.setattr(row_groups, "FILE_BYTES", 1)
    save_file = Mock(wraps=row_groups.save_file)
    monkeypatch.setattr(row_groups, "save_file", save_file)
    valid_file = make_jsonl_upload(*map(str, range(SAMPLE_RECORDS + 1)))
    job = run_import(
        news, [valid_file, factories.make_uploaded_file("z.jsonl", format_jsonl("c") + "{oops\n")]
    )
    assert save_file.call_count > 1
    assert (job.state, news.size) == ("refused", 0)
    assert job.error.startswith("upload/z.jsonl:2: is not JSON")
    assert not list((settings.MEDIA_ROOT / "documents").iterdir())
    assert not DocumentUpload.objects.exists()


def test_duplicate_id_error_reports_both_locations(news):
    job = run_import(news, make_jsonl_upload("a", "b", "a"))
    assert job.error.startswith("docs.jsonl:3: document a is already at line 1.")
    job = run_import(
        news, [make_jsonl_upload("a", name="1.jsonl"), make_jsonl_upload("b", "a", name="2.jsonl")]
    )
    assert job.error.startswith("upload/2.jsonl:2: document a is already at upload/1.jsonl:1.")


def test_import_job_finishes_with_null_character_in_report(news):
    assert run_import(news, make_jsonl_upload("a\0", "a\0")).state == "refused"
    assert run_import(news, make_jsonl_upload({"id": "a\0"})).state == "done"


def test_id_from_earlier_import_is_rejected(news):
    run_import(news, make_jsonl_upload("a", name="old.jsonl"))
    job = run_import(news, make_jsonl_upload("b", "a"))
    assert "docs.jsonl:2: document a is already in this collection, from old.jsonl" in job.error


def test_id_collision_in_track_is_rejected_and_resolved_by_prefix(news, track):
    wire, unrelated = (factories.make_collection(news.campaign, slug) for slug in ("wire", "apart"))
    factories.make_task(track, "other", [wire])
    run_import(news, make_jsonl_upload("a"))
    assert run_import(unrelated, make_jsonl_upload("a")).state == "done"
    error = run_import(wire, make_jsonl_upload("z", "a")).error
    assert error.startswith("docs.jsonl:2: document a is also in news") and "“wire-”" in error
    wire.id_prefix = "wire-"
    run_import(save_collection(wire, actor=None), make_jsonl_upload("z", "a"))
    assert sorted(fetch_documents(track, ["a", "z", "wire-a"])) == ["a", "wire-a"]


def prepare_import(collection, upload):
    """Run the compute step of an import and return its commit function, uncalled."""
    job = import_documents(collection, upload, actor=None)
    return run_file_import.compute(JobContext(job), **job.arguments)


def test_second_concurrent_import_with_same_id_is_rejected(news, track):
    wire = factories.make_collection(news.campaign, "wire")
    factories.make_task(track, "other", [wire])
    first, second = (
        prepare_import(news, make_jsonl_upload("a")),
        prepare_import(wire, make_jsonl_upload("b", "a")),
    )
    first()
    with pytest.raises(InputError, match="docs.jsonl:2: document a is also in news"):
        second()
    assert not wire.batches.exists()


def test_task_is_rejected_if_collision_is_imported_during_validation(news, track, monkeypatch):
    wire = factories.make_collection(news.campaign, "wire")
    run_import(news, make_jsonl_upload("a"))
    commit = prepare_import(wire, make_jsonl_upload("a"))
    monkeypatch.setattr(updates, "lock_row", lambda campaign: commit())
    task = Task(track=track, slug="new", title="New", topic_languages=["en"])
    with pytest.raises(ValidationError, match="both have a document a"):
        updates.save_task(task, [wire], actor=None)


@pytest.mark.parametrize("change", [{"id_prefix": "x-"}, {"language": "de"}])
def test_prefix_and_language_are_immutable_after_import(news, organizer, change):
    url = reverse("api:collection-detail", args=news.url_args)
    commit = prepare_import(news, make_jsonl_upload("a"))
    assert organizer.patch(url, change).status_code == 200
    with pytest.raises(ValidationError, match="changed during the import"):
        commit()
    run_pending_jobs()
    response = organizer.patch(url, {"id_prefix": "", "language": "en"})
    assert list(response.json()) == list(change)


@pytest.mark.parametrize(
    "content", ["007\nb-2\n", "docno\r\n007\r\n\r\nb-2 \r\n", "007\nb-2".encode("utf-16")]
)
def test_id_list_import_registers_document_ids(news, track, content):
    assert run_import(news, factories.make_uploaded_file("ids.txt", content)).state == "done"
    locations = locate_track_documents(track, pl.Series(["007", "7", "b-2"])).sort("document")
    assert (locations["language"].to_list(), news.size) == (["en", None, "en"], 2)


def test_document_file_after_id_list_is_rejected(news):
    job = run_import(
        news,
        [
            factories.make_uploaded_file("a.txt", "a\nb\n"),
            factories.make_uploaded_file("b.csv", "c,中文\n"),
        ],
    )
    assert job.error.startswith("upload/b.csv: is not a list of ids")


def test_deleting_import_requires_confirmation_and_updates_sizes(news, track, organizer):
    run_import(news, make_jsonl_upload("a"))
    pk = run_import(
        news, make_jsonl_upload("b", {"id": "c", "text": "c", "language": "fr"})
    ).result["import"]
    url = reverse("api:document-import-detail", args=[*news.url_args, pk])
    assert organizer.delete(url).status_code == 400
    assert organizer.delete(f"{url}?confirm=2").status_code == 204
    news.refresh_from_db()
    assert (news.size, news.size_by_language, list(fetch_documents(track, "abc"))) == (
        1,
        {"en": 1},
        ["a"],
    )


@pytest.mark.parametrize(
    "uploads",
    [
        {
            "all.zip": make_zip(
                {"x/d.jsonl": format_jsonl({"id": "a", "image": "f/1.png"}), "x/f/1.png": PNG}
            )
        },
        {
            "all.zip": make_zip(
                {"x/d.jsonl": format_jsonl({"id": "a", "image": "../1.png"}), "1.png": PNG}
            )
        },
        {
            "d.jsonl": format_jsonl({"id": "a", "image": ".\\f\\1.png"}),
            "m.zip": make_zip({"f/1.png": PNG}),
        },
    ],
)
def test_image_reference_resolves_within_upload(news, organizer, uploads):
    run_import(news, [factories.make_uploaded_file(*upload) for upload in uploads.items()])
    response = get_media(organizer, news, "a")
    assert (response["Content-Type"], response.getvalue()) == ("image/png", PNG)
    assert get_media(organizer, news, "a", "audio").status_code == 404
    member = factories.make_member(factories.make_team(news.campaign))
    assert get_media(factories.create_client(member), news, "a").status_code == 404
    url = reverse("api:collection-media", args=[*news.url_args, "image"]) + "?id=a"
    assert organizer.get(url, headers={"Accept": "image/png"}).getvalue() == PNG
    assert factories.create_client(member).get(url).status_code == 404


@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        ("gone.png", "is missing"),
        ("../outside.png", "lies outside"),
        ("link.png", "lies outside"),
        ("{directory}/outside.png", "lies outside"),
        ("https://example.org/a.png", "lies outside"),
        ("drawing.svg", "is not of a type"),
        ("page.png", "is not of a type"),
        ("sound.wav", "is not of a type"),
    ],
)
def test_invalid_media_reference_is_rejected_with_line_number(news, tmp_path, reference, reason):
    directory = tmp_path / "in"
    directory.mkdir()
    (tmp_path / "outside.png").write_bytes(PNG)
    (directory / "link.png").symlink_to(tmp_path / "outside.png")
    (directory / "drawing.svg").write_text("<svg></svg>")
    (directory / "page.png").write_text("<html></html>")
    (directory / "sound.wav").write_bytes(make_noise_wav(9))
    record = {"id": "b", "image": reference.format(directory=tmp_path)}
    (directory / "d.jsonl").write_text(format_jsonl("a", record))
    for source in (directory, directory / "d.jsonl"):
        error = run_import(news, source).error
        assert error.startswith(f"{directory}/d.jsonl:2: ") and reason in error
    assert news.size == 0


def test_audio_is_served_whole_and_in_ranges(news, organizer, monkeypatch):
    monkeypatch.setattr(row_groups, "FILE_BYTES", 400_000)
    sound = make_noise_wav(900_000)
    files = {"d.jsonl": format_jsonl({"id": "a", "image": "a.png", "audio": "b.wav"})}
    run_import(
        news,
        factories.make_uploaded_file("all.zip", make_zip(files | {"a.png": PNG, "b.wav": sound})),
    )
    assert get_media(organizer, news, "a", "audio").getvalue() == sound
    for byte_range, start, stop in [
        ("0-0", 0, 1),
        ("262000-530000", 262_000, 530_001),
        ("800000-", 800_000, 900_044),
        ("-10", 900_034, 900_044),
        ("5-9999999", 5, 900_044),
    ]:
        response = get_media(organizer, news, "a", "audio", Range=f"bytes={byte_range}")
        assert (response.status_code, response.getvalue()) == (206, sound[start:stop])
        assert response["Content-Range"] == f"bytes {start}-{stop - 1}/900044"
    assert get_media(organizer, news, "a", "audio", Range="bytes=900044-").status_code == 416


def test_real_images_beside_their_records_are_packed_into_one_file(news, organizer):
    directory = require_shared_path("data/images")
    run_import(news, directory / "documents.jsonl")
    batch = news.batches.get()
    assert (batch.size, batch.media_files, batch.files.count()) == (135, 135, 2)
    for line in (directory / "documents.jsonl").read_text().splitlines()[::20]:
        record = json.loads(line)
        served = get_media(organizer, news, record["id"]).getvalue()
        assert served == (directory / record["image"]).read_bytes()


def test_a_team_downloads_an_open_collection_after_accepting_the_agreement(news):
    for name in "ab":
        picture = factories.make_uploaded_file("1.png", PNG + name.encode())
        run_import(news, [make_jsonl_upload({"id": name, "text": "é", "image": "1.png"}), picture])
    member = factories.make_member(factories.make_team(news.campaign))
    client, url = (
        factories.create_client(member),
        reverse("collection-download", args=news.url_args),
    )
    assert client.get(url).status_code == 404
    Collection.objects.update(is_restricted=False)
    set_agreement(news.campaign, "Research only.", actor=None)
    assert "/agreement/?next=" in client.get(url)["Location"]
    assert client.get(reverse("api:collection-download", args=news.url_args)).status_code == 403
    accept_agreement(news.campaign, 1, actor=member)
    files = read_zip_response(client.get(url))
    downloaded_records = [json.loads(line) for line in files["documents.jsonl"].splitlines()]
    assert [
        (record["id"], record["text"], files[record["image"]]) for record in downloaded_records
    ] == [
        ("a", "é", PNG + b"a"),
        ("b", "é", PNG + b"b"),
    ]
    copy = factories.make_collection(news.campaign, "copy")
    run_import(copy, factories.make_uploaded_file("news.zip", client.get(url).getvalue()))
    assert copy.batches.get().media_files == 2


def test_an_organizer_creates_imports_previews_and_looks_up_in_pages(news, organizer):
    fields = {"slug": "wire", "language": "German", "is_restricted": "on"}
    organizer.post(reverse("collection-new", args=["clef"]), fields)
    sgml = gzip.compress(
        "<DOC><DOCNO>W1</DOCNO><TEXT>Größe &lt;b&gt;</TEXT></DOC>".encode("cp1252")
    )
    uploads = {"files": [factories.make_uploaded_file("w.sgml.gz", sgml)], "encoding": "cp1252"}
    job_page = organizer.post(reverse("document-import-new", args=["clef", "wire"]), uploads).url
    run_pending_jobs()
    assert "Größe &lt;b&gt;" in organizer.get(organizer.get(job_page).context["job"].link).text
    url = reverse("documents", args=["clef", "wire"])
    assert "Größe" in organizer.get(url, {"id": " W1 "}).text
    assert "has no document w1" in organizer.get(url, {"id": "w1"}).text


def test_the_api_imports_and_lists_documents_across_imports(news, organizer):
    url = reverse("api:document-import-list", args=news.url_args)
    for ids, status in [("ba", 202), ("dc", 202), ("ba", 204)]:
        assert organizer.post(url, {"files": [make_jsonl_upload(*ids)]}).status_code == status
        run_pending_jobs()
    assert (
        organizer.post(url, {"files": [make_jsonl_upload("e")], "encoding": "nope"}).status_code
        == 400
    )
    url = reverse("api:document-list", args=news.url_args)
    assert [d["id"] for d in organizer.get(url, {"page_size": 3}).json()["results"]] == [*"abc"]
    assert organizer.get(url, {"id": "d"}).json()["results"] == [
        {"id": "d", "language": "en", "text": "About d", "fields": {}}
    ]


@pytest.mark.parametrize("name", ["collections", "api:collection-list"])
def test_the_list_of_collections_takes_a_constant_number_of_queries(news, organizer, name):
    counts = []
    for size in (1, 6):
        for number in range(size):
            factories.make_collection(news.campaign, f"c{size}-{number}", size=1)
        with CaptureQueriesContext(connection) as queries:
            organizer.get(reverse(name, args=["clef"]))
        counts.append(len(queries))
    assert counts[0] == counts[1]


class Article(NamedTuple):
    doc_id: str
    title: str
    text: str


def test_a_data_set_of_ir_datasets_is_imported(news, track, tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    ir_datasets = pytest.importorskip("ir_datasets", reason="needs the extra datasets")
    (tmp_path / "docs.tsv").write_text("d1\tTitel\tEin Text\nd2\tNoch\tZwei\n")
    file = ir_datasets.util.LocalDownload(tmp_path / "docs.tsv")
    documents = ir_datasets.formats.TsvDocs(file, doc_cls=Article, lang="de")
    ir_datasets.registry.register("poolhouse-test", ir_datasets.Dataset(documents))
    job = run_and_refresh_job(import_dataset(news, "poolhouse-test", actor=None))
    document = fetch_documents(track, ["d1"])["d1"]
    assert (job.done, document.text, document.language) == (2, "Ein Text", "de")
    assert document.fields == {"title": "Titel"}
    assert import_dataset(news, "poolhouse-test", actor=None) is None
    with pytest.raises(ValidationError, match="has no data set poolhouse-none"):
        import_dataset(news, "poolhouse-none", actor=None)


def test_form_shows_install_hint_without_ir_datasets(news, organizer, monkeypatch):
    monkeypatch.setitem(sys.modules, "ir_datasets", None)
    response = organizer.post(reverse("document-import-new", args=news.url_args), {"dataset": "x"})
    assert "poolhouse[datasets]" in response.text
