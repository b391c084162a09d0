"""Importing items, and what teams receive of them."""

import json
import zipfile
from io import BytesIO

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from assessments.judgments.imports import import_judgments
from assessments.models import JudgmentImport, PoolItem
from assessments.qrels.exports import export_judgment_source
from campaign.documents.imports import import_documents
from campaign.documents.pending_replacements import confirm_replacement
from campaign.jobs import run_pending_jobs
from campaign.models import DocumentBatch
from cranfield.diagnostics import InputError, Report
from tests.support import factories
from tests.support.classification import (
    GOLD,
    format_item_file,
    format_label_table,
    freeze_labels,
    import_item_text,
    make_label_site,
    read_archive,
)

PNG_START = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def site(db):
    return make_label_site()


def download_items(site, split="test"):
    client = factories.create_client(factories.make_member(site.team))
    return read_archive(
        client.get(reverse("task-items", args=site.task.url_args), {"split": split})
    )


def read_items(files):
    return [json.loads(line) for line in files["items.jsonl"].splitlines()]


def get_refusal(job):
    assert job.state == "refused"
    return (
        "\n".join(Report.from_dict(job.result["report"]).lines())
        if "report" in job.result
        else job.error
    )


def test_teams_get_no_label_through_ids_columns_file_names_or_order(site):
    archive = BytesIO()
    labels = ["cat"] * 15 + ["dog"] * 15
    with zipfile.ZipFile(archive, "w") as writer:
        rows = [
            f"{label}-{index},{label}/{index}.png,{label},A {label}\n"
            for index, label in enumerate(labels)
        ]
        writer.writestr("items.csv", "id,image,class,caption\n" + "".join(rows))
        for index, label in enumerate(labels):
            writer.writestr(f"{label}/{index}.png", PNG_START + bytes([index]))
    options = {"file_name": "items.zip", "label_column": "class", "columns": ["image"]}
    refusal = get_refusal(import_item_text(site, archive.getvalue(), **options))
    assert "the column id gives the labels away" in refusal

    import_item_text(site, archive.getvalue(), **options, replace_ids=True, batch_size=10)
    freeze_labels(site)
    files = download_items(site)
    assert files.pop("labels.txt") == b"cat\ndog\nsea lion\n"
    archive_text = repr(files)
    assert "cat" not in archive_text
    assert "dog" not in archive_text
    indexes = {item["id"]: files[item["image"]][-1] for item in read_items(files)}
    assert sorted(indexes.values()) == list(range(30))
    assert [labels[index] for index in indexes.values()] != labels
    gold_lines = export_judgment_source(JudgmentImport.objects.get())[0].decode().splitlines()
    assert dict(line.split("\t") for line in gold_lines[1:]) == {
        item_id: labels[index] for item_id, index in indexes.items()
    }
    assert site.track.topics.count() == 3

    upload = factories.make_uploaded_file("fix.tsv", "cat-0\tsea lion\n")
    source = import_judgments(site.track, upload, name="fix", actor=None)[0]
    first_id = next(item_id for item_id, index in indexes.items() if index == 0)
    assert export_judgment_source(source)[0].decode() == f"id\tlabel\n{first_id}\tsea lion\n"


@pytest.mark.parametrize("label_column", ["", "class"])
def test_text_is_never_composed_of_the_label_column(site, label_column):
    text = "sentence_id\tsentence\tclass\n1\tIt purrs.\tcat\n2\tIt barks.\tdog\n"
    import_item_text(site, text, "items.tsv", label_column=label_column)
    items = sorted(read_items(download_items(site)), key=lambda item: item["id"])
    assert items == [
        {"id": "1", "language": "en", "text": "It purrs."},
        {"id": "2", "language": "en", "text": "It barks."},
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected_message"),
    [
        (
            "id,text,class\n1,a,cow\n",
            {"label_column": "class"},
            "items.csv:2: item 1 has the unknown label cow",
        ),
        ("id,text,class\n1,a,cat\n", {"label_column": "klass"}, "has no column klass"),
        ("id,claim,source,class\n1,a,b,cat\n", {}, "has no column text or image"),
        ("id,text\n1,a\n1,b\n", {}, "1"),
        (
            "id,kind,class\n" + "".join(f"{key},{label},{label}\n" for key, label in GOLD.items()),
            {"label_column": "class", "columns": ["kind"]},
            "the column text gives the labels away",
        ),
        (
            "id,kind,text\n" + "".join(f"{key},{label},Text\n" for key, label in GOLD.items()),
            {"columns": ["kind", "text"]},
            "the column kind gives the labels away",
        ),
        (
            "id,text\n" + "".join(f"{name}-{n},Text\n" for name in ("cat", "dog") for n in "123"),
            {},
            "the column id gives the labels away",
        ),
    ],
)
def test_refused_import_stores_nothing(site, text, options, expected_message):
    assert expected_message in get_refusal(import_item_text(site, text, "items.csv", **options))
    assert not any(
        rows.exists() for rows in (DocumentBatch.objects, site.track.topics, JudgmentImport.objects)
    )


def test_text_that_repeats_the_label_is_dropped_with_a_warning(site):
    job = import_item_text(site, "id,text,class\n1,cat,cat\n", "items.csv")
    assert "item 1 has no content" in "".join(Report.from_dict(job.result["report"]).lines())
    assert read_items(download_items(site)) == [{"id": "1", "language": "en", "text": ""}]


def test_items_cannot_be_replaced_by_unfiltered_documents(site):
    import_item_text(site, format_item_file(GOLD))
    upload = factories.make_uploaded_file("new.jsonl", format_item_file({"i1": "dog"}))
    job = import_documents(site.collection, upload, replace=True, actor=None)
    run_pending_jobs()
    with pytest.raises(ValidationError, match="as items"):
        confirm_replacement(site.collection, job.pk, actor=None)
    assert "dog" not in download_items(site)["items.jsonl"].decode()


def test_id_of_another_collection_refuses_the_whole_import(site):
    import_item_text(site, format_item_file(GOLD))
    site.collection = factories.make_collection(site.campaign, "other")
    job = import_item_text(site, format_item_file({"i1": "dog", "x": "dog"}), label_column="class")
    assert "already has an item i1" in get_refusal(job)
    assert (PoolItem.objects.count(), DocumentBatch.objects.count(), site.track.topics.count()) == (
        6,
        1,
        1,
    )
    assert not JudgmentImport.objects.exists()


@pytest.mark.parametrize("fields", [{"label_column": "absent"}, {"encoding": "unknown"}])
def test_refused_import_deletes_only_a_collection_that_it_created(site, fields):
    client = factories.create_client(factories.make_user_with_role(site.campaign, "organizer"))
    url = f"/api/v1/campaigns/{site.campaign.slug}/tracks/{site.track.slug}/items/"
    factories.make_collection(site.campaign, "empty")
    expected_slugs = set(site.campaign.collections.values_list("slug", flat=True))
    for slug in "empty", "new":
        upload = factories.make_uploaded_file("items.csv", "id,text\ni1,Purrs.\n")
        response = client.post(url, {"files": [upload], "collection": slug, **fields})
        assert response.status_code == (400 if "encoding" in fields else 202)
        run_pending_jobs()
    assert set(site.campaign.collections.values_list("slug", flat=True)) == expected_slugs
    for job in site.campaign.jobs.all():
        assert job.state == "refused" and client.get(job.link).status_code == 200


def test_only_training_items_come_with_labels(site):
    training_gold = {"t1": "dog", "t2": "cat"}
    import_item_text(site, format_item_file(GOLD), label_column="class", batch_size=3)
    import_item_text(site, format_item_file(training_gold), label_column="class", split="training")
    for split in ("test", "training"):
        freeze_labels(site, split=split)
    assert download_items(site).keys() == {"items.jsonl", "labels.txt"}
    files = download_items(site, "training")
    assert {item["id"] for item in read_items(files)} == training_gold.keys()
    assert files["gold.tsv"].decode() == format_label_table(training_gold)

    site.track.topics.filter(identifier="test-001").update(split="training")
    upload = factories.make_uploaded_file("all.tsv", format_label_table(GOLD))
    import_judgments(site.track, upload, name="all", split="training", actor=None)
    freeze_labels(site, split="training")
    assert download_items(site, "training")["gold.tsv"] == files["gold.tsv"]


def test_first_import_defines_the_labels(db):
    site = make_label_site(labels=[], multi_label=True)
    import_item_text(site, format_item_file({"a": ["y", "x"], "b": []}), label_column="class")
    assert site.track.grades == {"1": "x", "2": "y"}
    lines = export_judgment_source(JudgmentImport.objects.get())[0].splitlines()
    assert lines == [b"id\tlabel", b"a\tx;y", b"b\t"]


@pytest.mark.parametrize(
    ("text", "expected_message"), [("i9\tcat\n", "item i9 is not one"), ("i1\tcow\n", "label cow")]
)
def test_invalid_gold_file_is_refused(site, text, expected_message):
    import_item_text(site, format_item_file(GOLD))
    with pytest.raises(InputError, match=expected_message):
        import_judgments(
            site.track, factories.make_uploaded_file("g.tsv", text), name="g", actor=None
        )
