"""The actions of organizers, teams and assessors that the state machine interleaves."""

from itertools import count
from uuid import uuid4

from django.db.models import Max
from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from assessments.models import Assignment, Judgment, PoolItem
from campaign.models import DocumentBatch, Job, QrelsVersion, Role, Task, Topic, TopicText, Track
from runs.models import Release, Run
from tests.invariants.checks import InvariantChecks
from tests.invariants.driver import ASSESSORS, DOCUMENTS, TASKS, TEAMS, TOPICS
from tests.invariants.reference import SEATS, parse_qrels
from tests.support import factories

topics, tasks, teams, assessors = map(st.sampled_from, (TOPICS, TASKS, TEAMS, ASSESSORS))
languages, seats = st.sampled_from(list(DOCUMENTS)), st.sampled_from(SEATS)
grades, indexes = st.integers(0, 2), st.integers(0, 50)
ALL_DOCUMENTS = DOCUMENTS["en"] + DOCUMENTS["de"]
documents = st.sampled_from(ALL_DOCUMENTS)
rankings = st.fixed_dictionaries(dict.fromkeys(TOPICS, st.permutations(ALL_DOCUMENTS)))
task_changes = st.sampled_from(
    [
        {"relevance_level": 1},
        {"relevance_level": 2},
        {"only_topics": []},
        {"only_topics": ["1"]},
        {"only_topics": ["2", "3"]},
        {"stays_open": True},
        {"stays_open": False},
        {"measures": ["P@5", "AP"]},
        {"deadline": "2100-01-01T00:00:00Z"},
        {"deadline": "2020-01-01T00:00:00Z"},
    ]
)


def choose_row(rows, index):
    rows = list(rows)
    return rows[index % len(rows)] if rows else None


def read_scoring_inputs():
    return [list(model.objects.values()) for model in (Track, Task, Topic, TopicText)]


class CampaignMachine(InvariantChecks):
    def __init__(self):
        super().__init__()
        self.numbers = count(1)

    @initialize(first_ranking=rankings, second_ranking=rankings, is_released=st.booleans())
    def start_in_mid_campaign(self, first_ranking, second_ranking, is_released):
        self.site.import_texts("de", DOCUMENTS["de"][:2])
        self.site.import_texts("de", DOCUMENTS["de"][2:])
        self.site.run_jobs()
        self.upload_run("owls", "mono", first_ranking)
        self.upload_run("foxes", "multi", second_ranking)
        self.build_pool(depth=3)
        for index, topic in enumerate(TOPICS):
            for language in DOCUMENTS:
                self.assign_seat(topic, language, "primary", ASSESSORS[index])
        for index in range(Assignment.objects.count()):
            self.judge_items(index, [1, 0, 2])
        self.freeze_qrels(keep_unfinished=True, with_model=False)
        if is_released:
            self.close_and_release(TASKS, "public", is_anonymous=False)

    # Teams

    @rule(team=teams, task=tasks, ranking=rankings)
    def upload_run(self, team, task, ranking):
        name = f"run{next(self.numbers)}"
        task_documents = ALL_DOCUMENTS if task == "multi" else DOCUMENTS["en"]
        known_topics = set(self.site.tasks[task].get_topics().values_list("identifier", flat=True))
        self.rankings[name] = {
            topic: [document for document in ranked_documents if document in task_documents]
            for topic, ranked_documents in ranking.items()
            if topic in known_topics
        }
        self.run_generations[name] = dict(self.generations)
        lines = [
            f"{topic} Q0 {document} {rank} {10 - rank} tag\n"
            for topic, ranked_documents in self.rankings[name].items()
            for rank, document in enumerate(ranked_documents, start=1)
        ]
        data = {"name": name, "file": factories.make_uploaded_file("run.txt", "".join(lines))}
        url = self.site.get_task_url(task, "submissions/")
        self.site.request(team, "post", url, data, "multipart")
        self.run_jobs()

    @rule(index=indexes)
    def withdraw_run(self, index):
        if run := choose_row(Run.objects.active(), index):
            url = self.site.get_url(f"tasks/{run.task.slug}/runs/{run.pk}/withdraw/")
            self.site.request(run.team.name, "post", url)

    @rule(task=tasks, changes=task_changes, topic=topics)
    def attempt_changes_as_competing_coordinator(self, task, changes, topic):
        expected = read_scoring_inputs()
        for method, url, data in [
            ("patch", self.site.get_task_url(task), changes),
            ("patch", self.site.get_track_url(), {"pool_depth": 1}),
            ("patch", self.site.get_topic_url(topic), {"split": "training"}),
            ("post", self.site.get_topic_url(topic, "comments/"), {"decision": "rejected"}),
            ("put", self.site.get_topic_url(topic, "texts/en/"), {"title": "Easier"}),
            ("delete", self.site.get_topic_url(topic), None),
        ]:
            self.site.request("coordinator", method, url, data)
        assert read_scoring_inputs() == expected

    # Assessors

    @rule(index=indexes, item_grades=st.lists(st.none() | grades, min_size=1, max_size=4))
    def judge_items(self, index, item_grades):
        """Send grades under any assignment, including an ended one, as a delayed outbox does."""
        if (assignment := choose_row(Assignment.objects.all(), index)) is None:
            return
        name = next(name for name in ASSESSORS if self.site.users[name] == assignment.assessor)
        items = PoolItem.objects.filter(topic=assignment.topic, language=assignment.language)
        topic = assignment.topic.identifier
        for item, grade in zip(items.order_by("document", "answer"), item_grades, strict=False):
            previous_judgment = (
                item.judgments.current().filter(assessor=assignment.assessor).first()
            )
            judgment = {"assignment": assignment.pk, "document": item.document, "grade": grade}
            judgment |= {
                "answer": item.answer,
                "key": (key := uuid4()),
                "replaces": previous_judgment and previous_judgment.key,
            }
            url = self.site.get_url("my-judgments/")
            response = self.site.request(name, "post", url, {"judgments": [judgment]})
            if response.json()["results"][0]["status"] != "saved":
                continue
            assert not (
                grade is None
                and assignment.ended_at
                and previous_judgment
                and previous_judgment.grade
            )
            self.judgment_keys[key] = topic
            self.log.grades.pop((topic, item.name, name), None)
            if grade is not None:
                seat = Judgment.objects.get(key=key).seat
                self.log.grades[topic, item.name, name] = seat, item.language, grade

    # Organizers: pools and judgments

    @rule(depth=st.integers(1, 7))
    def build_pool(self, depth):
        data = {"depth": depth, "twice_percent": 100}
        self.site.request("organizer", "post", self.site.get_track_url("pool/builds/"), data)
        self.run_jobs()

    @rule(topic=topics, language=languages, seat=seats, assessor=assessors)
    def assign_seat(self, topic, language, seat, assessor):
        data = {"topic": topic, "language": language, "seat": seat}
        data["assessor"] = self.site.users[assessor].email
        url = self.site.get_track_url("assignments/")
        if self.site.request("organizer", "post", url, data).status_code < 300:
            self.log.assignees[topic, language, seat].append(assessor)

    @rule(index=indexes, assessor=assessors, item_grades=st.lists(grades, min_size=2, max_size=2))
    def reassign_and_judge_out_of_order(self, index, assessor, item_grades):
        if former_assignment := choose_row(Assignment.objects.current(), index):
            self.assign_seat(
                former_assignment.topic.identifier,
                former_assignment.language,
                former_assignment.seat,
                assessor,
            )
            self.judge_items(-1, item_grades[:1])
            self.judge_items(
                list(Assignment.objects.all()).index(former_assignment), item_grades[1:]
            )

    @rule(index=indexes)
    def end_assignment(self, index):
        if assignment := choose_row(Assignment.objects.current(), index):
            url = self.site.get_track_url(f"assignments/{assignment.pk}/")
            url += f"?split={assignment.topic.split}"
            assert self.site.request("organizer", "delete", url).status_code == 204

    @rule(assessor=assessors)
    def mark_as_model(self, assessor):
        role = Role.objects.get(user=self.site.users[assessor])
        url = self.site.get_url(f"roles/{role.pk}/")
        if self.site.request("organizer", "patch", url, {"is_model": True}).status_code == 200:
            self.log.models.add(assessor)

    @rule(index=indexes, grade=grades)
    def adjudicate_item(self, index, grade):
        if item := choose_row(PoolItem.objects.order_by("topic", "document", "answer"), index):
            previous_judgment = item.judgments.current().filter(seat="adjudicator").first()
            data = {
                "grade": grade,
                "key": uuid4(),
                "replaces": previous_judgment and previous_judgment.key,
            }
            url = self.site.get_track_url(f"disagreements/{item.pk}/")
            if self.site.request("organizer", "post", url, data).status_code < 300:
                self.judgment_keys[data["key"]] = item.topic.identifier
                self.log.adjudications[item.topic.identifier, item.name] = grade

    @rule(
        kind=st.sampled_from(["people", "model"]),
        qrels=st.dictionaries(st.tuples(topics, documents), grades, min_size=1, max_size=6),
    )
    def import_judgments(self, kind, qrels):
        lines = [f"{topic} 0 {document} {grade}\n" for (topic, document), grade in qrels.items()]
        self.upload_judgments(kind, "".join(lines), qrels)

    def upload_judgments(self, kind, content, qrels):
        upload = factories.make_uploaded_file("qrels.txt", content)
        data = {"name": kind, "kind": kind, "file": upload}
        url = self.site.get_track_url("judgment-sources/")
        if self.site.request("organizer", "post", url, data, "multipart").status_code < 300:
            test_topics = self.get_test_topics()
            self.log.imports[kind] = {
                pair: grade for pair, grade in qrels.items() if pair[0] in test_topics
            }

    @rule(keep_unfinished=st.booleans(), with_model=st.booleans())
    def freeze_qrels(self, keep_unfinished, with_model):
        kinds = [kind for kind, qrels in self.log.imports.items() if qrels]
        kinds = [kind for kind in kinds if with_model or kind == "people"]
        expected = self.log.compute_qrels(self.get_test_topics(), kinds)
        number = QrelsVersion.objects.aggregate(last=Max("number", default=0))["last"] + 1
        data = {"keep_unfinished": keep_unfinished, "sources": ["assessors", *kinds]}
        url = self.site.get_track_url("qrels-versions/")
        self.site.request("organizer", "post", url, data)
        self.run_jobs()
        if not expected:
            return
        self.version_generations[number] = dict(self.generations)
        download = self.site.request("organizer", "get", f"{url}{number}/download/")
        expected_grades = {pair: row[0] for pair, row in expected.items()}
        self.check_version_file(number, download.content, expected_grades)
        if any(is_model for _grade, is_model in expected.values()):
            assert "model-labelled" in download["Content-Disposition"]

    # Organizers: documents and topics

    @rule(language=languages, document_ids=st.sets(documents, min_size=1))
    def import_documents(self, language, document_ids):
        self.site.import_texts(language, sorted(document_ids & {*DOCUMENTS[language]}))
        self.run_jobs()

    @rule(index=indexes)
    def delete_import(self, index):
        if batch := choose_row(DocumentBatch.objects.all(), index):
            url = self.site.get_url(f"collections/{batch.collection.slug}/imports/{batch.pk}/")
            assert self.site.request("organizer", "delete", url).status_code == 400
            assert self.site.delete_confirmed(url).status_code == 204

    @rule(topic=topics, is_recreated=st.booleans())
    def delete_topic(self, topic, is_recreated):
        url = self.site.get_topic_url(topic)
        if topic in self.judgment_keys.values():
            assert self.site.request("organizer", "delete", url).status_code == 400
        if self.site.delete_confirmed(url).status_code == 204:
            self.generations[topic] = self.generations.get(topic, 0) + 1
            self.log.remove_topic(topic)
            self.judgment_keys = {
                key: judged_topic
                for key, judged_topic in self.judgment_keys.items()
                if judged_topic != topic
            }
        if is_recreated:
            self.upload_topic(topic)

    @rule(topic=topics)
    def upload_topic(self, topic):
        """Without a confirmation, an upload may add a topic and never change one."""
        expected_texts = list(TopicText.objects.values())
        content = f"id\ttitle\n{topic}\tWording {next(self.numbers)}\n"
        data = {"language": "en", "file": factories.make_uploaded_file("topics.tsv", content)}
        url = self.site.get_track_url("topics/import/")
        self.site.request("organizer", "post", url, data, "multipart")
        assert list(TopicText.objects.values())[: len(expected_texts)] == expected_texts

    @rule(topic=topics, decision=st.sampled_from(["accepted", "rejected"]))
    def review_topic(self, topic, decision):
        url = self.site.get_topic_url(topic, "comments/")
        self.site.request("organizer", "post", url, {"decision": decision, "text": "Reviewed"})

    @rule(topic=topics, split=st.sampled_from(["test", "training"]))
    def move_topic(self, topic, split):
        url = self.site.get_topic_url(topic)
        response = self.site.request("organizer", "patch", url, {"split": split})
        if response.status_code == 400 and "confirm" in response.json():
            data = {"split": split, "confirm": response.json()["confirm"]}
            self.site.request("organizer", "patch", url, data)

    # Organizers: tasks, releases and jobs

    @rule(task=tasks, changes=task_changes)
    def change_task(self, task, changes):
        self.site.request("organizer", "patch", self.site.get_task_url(task), changes)

    @rule(task=st.none() | tasks)
    def change_slug(self, task):
        url = self.site.get_task_url(task) if task else self.site.get_url()
        data = {"slug": f"renamed-{next(self.numbers)}"}
        assert self.site.request("organizer", "patch", url, data).status_code == 200

    @rule(
        task_slugs=st.just(TASKS) | st.lists(tasks, min_size=1, unique=True),
        audience=st.sampled_from(["team", "participants", "public"]),
        is_anonymous=st.booleans(),
    )
    def close_and_release(self, task_slugs, audience, is_anonymous):
        for task in task_slugs:
            self.change_task(task, {"deadline": "2020-01-01T00:00:00Z"})
            self.get_leaderboard("organizer", task)
        self.run_jobs()
        slugs = {self.site.tasks[task].slug: task for task in task_slugs}
        data = {"tasks": list(slugs), "audience": audience, "is_anonymous": is_anonymous}
        url = self.site.get_track_url("releases/")
        response = self.site.request("organizer", "post", url, data)
        for release in response.json() if response.status_code == 201 else []:
            task, number = slugs[release["task"]], release["number"]
            query = f"?release={number}"
            rows = self.get_leaderboard("organizer", task, query)["rows"]
            page_url = self.site.get_page_url("release", task, number)
            self.published[page_url, self.site.get_task_url(task, f"leaderboard/{query}")] = (
                Release.objects.get(task=self.site.tasks[task], number=number).pk,
                [(row["run"], row["scores"]) for row in rows],
            )

    @precondition(lambda self: self.published)
    @rule(index=indexes)
    def retract_release(self, index):
        release = choose_row(Release.objects.all(), index)
        url = self.site.get_url(f"tasks/{release.task.slug}/releases/{release.number}/retract/")
        self.site.request("organizer", "post", url, {})

    @precondition(lambda self: Job.objects.unfinished().exists())
    @rule(index=indexes, is_retried=st.booleans())
    def cancel_job(self, index, is_retried):
        if job := choose_row(Job.objects.unfinished(), index):
            url = self.site.get_url(f"jobs/{job.pk}/")
            assert self.site.request("organizer", "post", f"{url}cancel/").status_code < 300
            if is_retried:
                assert self.site.request("organizer", "post", f"{url}retry/").status_code < 300

    @precondition(lambda self: Job.objects.unfinished().exists())
    @rule()
    def run_jobs(self):
        self.site.run_jobs()
        self.check_every_job_has_ended()

    def check_version_file(self, number, content, expected_grades):
        assert parse_qrels(content) == expected_grades

    def get_test_topics(self):
        accepted_topics = Topic.objects.filter(state="accepted", split="test")
        return set(accepted_topics.values_list("identifier", flat=True))
