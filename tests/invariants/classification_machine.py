"""A state machine of a classification track, with scikit-learn as the reference for scores."""

import re
from itertools import count, product
from uuid import uuid4

import pytest
from django.core.cache import caches
from django.db import transaction
from django.test import TestCase
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from assessments.models import Assignment, Judgment, PoolItem
from campaign.jobs import run_pending_jobs
from campaign.models import Job, Topic
from runs.models import Release, Run
from tests.invariants.machine import choose_row
from tests.invariants.reference import SEATS, JudgmentLog
from tests.support import classification, factories

ASSESSORS = ["ann", "bob", "bot"]
indexes = st.integers(0, 50)
# Indexes into the track's labels. A single-label track uses the first of each list.
label_choices = st.lists(st.lists(indexes, min_size=1, max_size=3), min_size=6, max_size=6)


def parse_label_table(content):
    rows = (line.split("\t") for line in content.decode().splitlines()[1:])
    return {item_id: frozenset(filter(None, cell.split(";"))) for item_id, cell in rows}


def compute_macro_f1(gold, run):
    tables = list(gold.values()), [run.get(item_id, ()) for item_id in gold]
    binarizer = MultiLabelBinarizer().fit([*tables[0], *tables[1], ["unused 1", "unused 2"]])
    used = [index for index, name in enumerate(binarizer.classes_) if "unused" not in name]
    return f1_score(
        *map(binarizer.transform, tables), labels=used, average="macro", zero_division=0
    )


class ClassificationMachine(RuleBasedStateMachine):
    """Runs in a transaction that `teardown` rolls back. In the log, a grade is a set of labels."""

    multi_label = False

    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        for name in ("derived", "requests"):
            caches[name].clear()
        campaign = factories.make_campaign(is_public=True)
        self.site = classification.make_label_site(campaign, multi_label=self.multi_label)
        self.users = {
            name: factories.make_user_with_role(campaign, "assessor", is_model=name == "bot")
            for name in ASSESSORS
        }
        self.users["organizer"] = factories.make_user_with_role(campaign, "organizer")
        self.users["member"] = factories.make_member(self.site.team)
        coordinator = factories.make_user_with_role(campaign, "coordinator", track=self.site.track)
        self.users["coordinator"] = factories.make_member(self.site.team, coordinator)
        self.clients = {name: factories.create_client(user) for name, user in self.users.items()}
        self.log, self.numbers = JudgmentLog(), count(1)
        self.labels = list(classification.LABELS)
        # Each run's labels by name, each version's gold labels by number, and rows by release.
        self.runs, self.versions, self.published = {}, {}, {}

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    def request(self, actor, method, path, data=None, encoding="json"):
        """Send a request to the campaign's API, and run the jobs that it enqueues."""
        url = f"/api/v1/campaigns/clef/{path}"
        kwargs = {} if method == "get" else {"format": encoding}
        with TestCase.captureOnCommitCallbacks(execute=True):
            response = getattr(self.clients[actor], method)(url, data, **kwargs)
            run_pending_jobs()
        assert response.status_code < 500, (method, url)
        return response

    def choose_labels(self, choice):
        names = [self.labels[index % len(self.labels)] for index in choice]
        return frozenset(names if self.multi_label else names[:1])

    def label_items(self, items, choices):
        pairs = zip(items.order_by("document"), choices, strict=False)
        return {item: self.choose_labels(choice) for item, choice in pairs}

    def build_upload(self, labels_by_item):
        table = {item.document: sorted(labels) for item, labels in labels_by_item.items()}
        return factories.make_uploaded_file("labels.tsv", classification.format_label_table(table))

    @initialize(gold=label_choices, run=label_choices)
    def start_in_mid_campaign(self, gold, run):
        self.import_items()
        self.request("organizer", "patch", "tracks/pets/pool/", {"twice_percent": 100})
        for index in range(2):
            self.assign_seat(index, "primary", ASSESSORS[index])
            self.judge_items(index, gold[index * 3 :])
        self.upload_run(run)
        self.freeze_labels()

    @rule()
    def import_items(self):
        number = next(self.numbers)
        content = "id,text\n" + "".join(f"{index}-{number},Text {index}\n" for index in range(6))
        data = {"files": [factories.make_uploaded_file("items.csv", content)], "batch_size": 3}
        data["collection"] = "pets"
        assert (
            self.request("organizer", "post", "tracks/pets/items/", data, "multipart").status_code
            == 202
        )

    @rule(choices=label_choices)
    def upload_run(self, choices):
        name, labels = f"run{next(self.numbers)}", self.label_items(PoolItem.objects, choices)
        self.runs[name] = {item.document: names for item, names in labels.items()}
        data = {"name": name, "file": self.build_upload(labels)}
        self.request("member", "post", "tasks/pets/submissions/", data, "multipart")

    @rule(index=indexes, seat=st.sampled_from(SEATS), assessor=st.sampled_from(ASSESSORS))
    def assign_seat(self, index, seat, assessor):
        if topic := choose_row(Topic.objects.all(), index):
            data = {"topic": topic.identifier, "language": "en", "seat": seat}
            data["assessor"] = self.users[assessor].email
            if (
                self.request("organizer", "post", "tracks/pets/assignments/", data).status_code
                < 300
            ):
                self.log.assignees[topic.identifier, "en", seat].append(assessor)

    @rule(index=indexes, choices=label_choices)
    def judge_items(self, index, choices):
        if (assignment := choose_row(Assignment.objects.all(), index)) is None:
            return
        name = next(name for name in ASSESSORS if self.users[name] == assignment.assessor)
        items = PoolItem.objects.filter(topic=assignment.topic)
        for item, labels in self.label_items(items, choices).items():
            previous = item.judgments.current().filter(assessor=assignment.assessor).first()
            result = classification.send_labels(
                self.clients[name],
                assignment,
                item.document,
                sorted(labels),
                replaces=previous and previous.key,
            )
            assert result["status"] == "saved"
            seat = Judgment.objects.get(key=result["current"]["key"]).seat
            self.log.grades[assignment.topic.identifier, item.document, name] = seat, "en", labels

    @rule(index=indexes, choices=label_choices)
    def adjudicate_item(self, index, choices):
        if item := choose_row(PoolItem.objects.order_by("document"), index):
            previous = item.judgments.current().filter(seat="adjudicator").first()
            labels = self.choose_labels(choices[0])
            data = {
                "grade": 0,
                "labels": sorted(labels),
                "key": uuid4(),
                "replaces": previous and previous.key,
            }
            path = f"tracks/pets/disagreements/{item.pk}/"
            assert self.request("organizer", "post", path, data).status_code == 200
            self.log.adjudications[item.topic.identifier, item.document] = labels

    @rule(kind=st.sampled_from(["people", "model"]), choices=label_choices)
    def import_gold_labels(self, kind, choices):
        if labels := self.label_items(PoolItem.objects, choices):
            data = {"name": kind, "kind": kind, "file": self.build_upload(labels)}
            response = self.request(
                "organizer", "post", "tracks/pets/judgment-sources/", data, "multipart"
            )
            assert response.status_code < 300
            self.log.imports[kind] = {
                (item.topic.identifier, item.document): names for item, names in labels.items()
            }

    @rule()
    def freeze_labels(self):
        kinds = [kind for kind, labels in self.log.imports.items() if labels]
        expected = self.log.compute_qrels(
            set(Topic.objects.values_list("identifier", flat=True)), kinds
        )
        data = {"keep_unfinished": True, "sources": ["assessors", *kinds]}
        self.request("organizer", "post", "tracks/pets/qrels-versions/", data)
        if expected:
            self.versions[len(self.versions) + 1] = {
                pair[1]: row[0] for pair, row in expected.items()
            }

    @rule(actor=st.sampled_from(["organizer", "coordinator"]), is_removal=st.booleans())
    def change_labels(self, actor, is_removal):
        labels = [f"new{next(self.numbers)}", *self.labels[is_removal:]]
        data = {"labels": labels, "multi_label": self.multi_label}
        is_saved = self.request(actor, "put", "tracks/pets/labels/", data).status_code == 200
        assert is_saved == (actor == "organizer" and not is_removal)
        self.labels = labels if is_saved else self.labels

    @rule(index=indexes)
    def delete_batch(self, index):
        if (topic := choose_row(Topic.objects.all(), index)) is None:
            return
        path = f"tracks/pets/topics/{topic.pk}/"
        response = self.request("organizer", "delete", path)
        if total := re.search(rb"Confirm with (?:their total, )?(\d+)", response.content):
            response = self.request("organizer", "delete", f"{path}?confirm={int(total[1])}")
        if response.status_code == 204:
            self.log.remove_topic(topic.identifier)

    @rule()
    def close_and_release(self):
        self.request("organizer", "patch", "tasks/pets/", {"deadline": "2020-01-01T00:00:00Z"})
        data = {"tasks": ["pets"], "audience": "public"}
        response = self.request("organizer", "post", "tracks/pets/releases/", data)
        for release in response.json() if response.status_code == 201 else []:
            self.published[release["number"]] = self.get_rows("member", release["number"])

    def get_rows(self, actor, release_number):
        rows = self.request(
            actor, "get", f"tasks/pets/leaderboard/?release={release_number}"
        ).json()["rows"]
        return [(row["run"], row["scores"], row["low"], row["high"]) for row in rows]

    @invariant()
    def check_versions_and_scores_equal_the_reference(self):
        for number, gold in list(self.versions.items())[-3:]:
            response = self.request(
                "organizer", "get", f"tracks/pets/qrels-versions/{number}/download/"
            )
            assert parse_label_table(response.content) == gold
        leaderboard = self.request("organizer", "get", "tasks/pets/leaderboard/").json()
        scores = {row["run"]: row["scores"]["macro_f1"] for row in leaderboard["rows"]}
        gold = self.versions[len(self.versions)]
        names = Run.objects.values_list("name", flat=True)
        expected = {
            name: compute_macro_f1(gold, self.runs[name])
            for name in names
            if gold.keys() & self.runs[name].keys()
        }
        assert scores == pytest.approx(expected)

    @invariant()
    def check_embargo_and_releases(self):
        for number, rows in self.published.items():
            assert self.get_rows("member", number) == rows
        if not Release.objects.exists():
            key = next(
                iter(self.request("organizer", "get", "tasks/pets/leaderboard/").json()["rows"]), {}
            ).get("key")
            for actor, path in product(
                ("member", "coordinator"), ("leaderboard/", "qrels/", f"classes/{key}/")
            ):
                assert self.request(actor, "get", f"tasks/pets/{path}").status_code in (403, 404)

    @invariant()
    def check_every_job_has_ended(self):
        assert not Job.objects.exclude(state__in=["done", "refused"]).exists()


class MultiLabelMachine(ClassificationMachine):
    multi_label = True
