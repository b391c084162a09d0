"""The campaign state machine on a generated-answer track, with edits of its nuggets."""

import json
from statistics import mean

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from assessments.models import Assignment, Judgment
from campaign.models import QrelsVersion, Task
from cranfield.rag.grades import GRADE_BY_LABEL, LABEL_BY_GRADE
from cranfield.rag.keys import compute_key
from poolhouse.track_types.rag.models import StoredNugget
from runs.models import Run
from runs.scores.jobs import build_scoring_settings
from runs.scores.qrels import build_task_qrels
from runs.track_types import get_scorer
from tests.invariants import machine
from tests.invariants.driver import ASSESSORS, DOCUMENTS, TASKS, TOPICS
from tests.invariants.machine import CampaignMachine, choose_row, grades, indexes, tasks, topics
from tests.support import factories
from tests.support.rag import format_json_lines, format_run

sentences, documents = st.sampled_from(["A.", "B.", "C."]), st.sampled_from(DOCUMENTS["en"])
answers = st.dictionaries(
    sentences, st.lists(documents, max_size=2, unique=True), min_size=1, max_size=2
)
runs = st.fixed_dictionaries(dict.fromkeys(TOPICS, answers))
importances = st.sampled_from(["vital", "okay"])
task_changes = st.sampled_from(
    [
        {"type_settings": {"judged_citations": 1}},
        {"type_settings": {"judged_citations": 2}},
        {"only_topics": []},
        {"only_topics": ["2", "3"]},
        {"stays_open": True},
        {"deadline": "2100-01-01T00:00:00Z"},
    ]
)


def compute_reference_scores(answer, nuggets, grades_by_name, judged_citations):
    """Return nugget_weighted and support_recall of one answer, as the manual defines them."""
    prefix = f"answer:{compute_key(' '.join(answer))}"
    weights = {text: 2 if importance == "vital" else 1 for text, importance in nuggets.items()}
    nugget_worth = sum(
        weight * grades_by_name.get(f"{prefix} {compute_key(text)}", 0) / 2
        for text, weight in weights.items()
    )
    support = []
    for text, citations in answer.items():
        names = [f"{document} {compute_key(text)}" for document in citations[:judged_citations]]
        support.append(
            mean([grades_by_name[name] / 2 for name in names if name in grades_by_name] or [0])
        )
    return nugget_worth / (sum(weights.values()) or 1), mean(support or [0])


class RagCampaignMachine(CampaignMachine):
    def __init__(self):
        super().__init__()
        track = self.site.track
        track.kind, track.grades = "rag", {"0": "No", "1": "Partly", "2": "Fully"}
        track.save()
        Task.objects.update(measures=["nugget_weighted", "support_recall"])
        # By version number, the grades by (topic, item name) and the nuggets by topic and text.
        self.frozen_inputs = {}
        # The wording that a corrected nugget's key comes from, by its current text.
        self.first_wordings = {}

    @initialize(first_run=runs, second_run=runs, is_released=st.booleans())
    def start_in_mid_campaign(self, first_run, second_run, is_released):
        self.import_documents("de", set(DOCUMENTS["de"]))
        for topic in TOPICS:
            self.add_nugget(topic, "vital")
        self.upload_run("owls", "mono", first_run)
        self.upload_run("foxes", "multi", second_run)
        self.build_pool(depth=1)
        for topic, assessor in zip(TOPICS, ASSESSORS, strict=False):
            self.assign_seat(topic, "en", "primary", assessor)
            self.add_nugget(topic, "okay")
        for index in range(Assignment.objects.count()):
            self.judge_items(index, [2, 1, 0, 2, 1, 2])
        self.freeze_qrels(keep_unfinished=True, with_model=False)
        assert self.get_leaderboard("organizer", "mono")["rows"][0]["scores"]["nugget_weighted"]
        if is_released:
            self.close_and_release(TASKS, "public", is_anonymous=False)

    @rule(team=machine.teams, task=tasks, run=runs)
    def upload_run(self, team, task, run):
        name = f"run{next(self.numbers)}"
        known_topics = self.site.tasks[task].get_topics().values_list("identifier", flat=True)
        self.rankings[name] = {topic: run[topic] for topic in known_topics}
        self.run_generations[name] = dict(self.generations)
        upload = factories.make_uploaded_file("run.jsonl", format_run(self.rankings[name]))
        url = self.site.get_task_url(task, "submissions/")
        self.site.request(team, "post", url, {"name": name, "file": upload}, "multipart")
        self.run_jobs()

    @rule(task=tasks, changes=task_changes)
    def change_task(self, task, changes):
        self.site.request("organizer", "patch", self.site.get_task_url(task), changes)

    @rule(
        kind=st.sampled_from(["people", "model"]),
        support=st.dictionaries(st.tuples(topics, sentences, documents), grades, min_size=1),
    )
    def import_judgments(self, kind, support):
        content = format_json_lines(
            {
                "qid": topic,
                "sentences": [
                    {
                        "text": text,
                        "citations": [{"document": id_, "support": LABEL_BY_GRADE[grade]}],
                    }
                ],
            }
            for (topic, text, id_), grade in support.items()
        )
        qrels = {
            (topic, f"{document} {compute_key(text)}"): grade
            for (topic, text, document), grade in support.items()
        }
        self.upload_judgments(kind, content, qrels)

    @rule(topic=topics, importance=importances)
    def add_nugget(self, topic, importance):
        data = {"topic": topic, "text": f"Fact {next(self.numbers)}", "importance": importance}
        url = self.site.get_track_url("nuggets/")
        assert self.site.request("coordinator", "post", url, data).status_code == 404
        self.site.request("organizer", "post", url, data)

    @rule(index=indexes, importance=importances)
    def reweigh_nugget(self, index, importance):
        if nugget := choose_row(StoredNugget.objects.all(), index):
            url = self.site.get_track_url(f"nuggets/{nugget.pk}/")
            self.site.request("organizer", "patch", url, {"importance": importance})

    @rule(index=indexes)
    def correct_nugget(self, index):
        if nugget := choose_row(StoredNugget.objects.all(), index):
            data = {"text": f"Fact {next(self.numbers)}", "keep_judgments": True}
            self.first_wordings[data["text"]] = self.get_first_wording(nugget.text)
            url = self.site.get_track_url(f"nuggets/{nugget.pk}/")
            self.site.request("organizer", "patch", url, data)

    def get_first_wording(self, text):
        return self.first_wordings.get(text, text)

    @rule(index=indexes, is_reworded=st.booleans())
    def discard_nugget(self, index, is_reworded):
        """Delete a nugget or give it a new meaning, either of which discards its judgments."""
        if (nugget := choose_row(StoredNugget.objects.all(), index)) is None:
            return
        judgment_keys = list(Judgment.objects.filter(item__answer=nugget.key).values_list("key"))
        url = self.site.get_track_url(f"nuggets/{nugget.pk}/")
        tables = self.log.grades, self.log.adjudications
        entries = [(table, key) for table in tables for key in table if nugget.key in key[1]]
        method = "patch" if is_reworded else "delete"
        data = {"text": f"Fact {next(self.numbers)}"}
        response = self.site.request("organizer", method, url, data)
        if response.status_code == 400:
            count = response.text.rpartition(": ")[2].partition(".")[0]
            data["confirm"] = count
            response = self.site.request("organizer", method, f"{url}?confirm={count}", data)
        else:
            assert not entries or response.status_code == 404
        if response.status_code in (200, 204):
            for table, key in entries:
                del table[key]
            for (key,) in judgment_keys:
                self.judgment_keys.pop(key)

    def check_version_file(self, number, content, expected_grades):
        file_grades, nuggets = {}, {topic: {} for topic in TOPICS}
        for record in map(json.loads, content.splitlines()):
            for nugget in record.get("nuggets", []):
                key = compute_key(self.get_first_wording(nugget["text"]))
                name = f"answer:{record['answer_id']} {key}"
                file_grades[record["qid"], name] = GRADE_BY_LABEL[nugget["assignment"]]
            for sentence in record.get("sentences", []):
                for citation in sentence["citations"]:
                    name = f"{citation['document']} {sentence['sentence_id']}"
                    file_grades[record["qid"], name] = GRADE_BY_LABEL[citation["support"]]
        assert file_grades == expected_grades
        for nugget in StoredNugget.objects.select_related("topic"):
            nuggets[nugget.topic.identifier][self.get_first_wording(nugget.text)] = (
                nugget.importance
            )
        self.frozen_inputs[number] = expected_grades, nuggets

    @invariant()
    def check_scores_depend_only_on_their_inputs(self):
        """Recompute each score, because a stored one would mask a change of its inputs."""
        version = QrelsVersion.objects.get_latest_frozen(self.site.track, "test")
        for task in Task.objects.all() if version else []:
            settings = build_scoring_settings(task, version)
            qrels = build_task_qrels(self.site.track, version, settings)
            if qrels.height and (task_runs := list(Run.objects.active().filter(task=task))):
                scorer = get_scorer(self.site.track)
                scores = scorer.score_runs(version, settings, qrels, task_runs, lambda *_: None)
                for run in task_runs:
                    self.check_means(task, version, run.name, scores.means[str(run.pk)])

    @invariant()
    def check_leaderboards_equal_the_reference(self):
        for name, task in self.site.tasks.items():
            leaderboard = self.get_leaderboard("organizer", name)
            for row in leaderboard["rows"]:
                version = QrelsVersion.objects.get(number=leaderboard["qrels_version"])
                self.check_means(task, version, row["run"], row["scores"])

    def check_means(self, task, version, run_name, means):
        frozen_grades, nuggets = self.frozen_inputs[version.number]
        generations = self.version_generations[version.number]
        scored_topics = {topic for topic, _name in frozen_grades} & set(task.only_topics or TOPICS)
        topic_scores = []
        for topic in scored_topics - version.get_excluded_topics(task.document_languages):
            is_same_topic = self.run_generations[run_name].get(topic, 0) <= generations.get(
                topic, 0
            )
            topic_scores.append(
                compute_reference_scores(
                    self.rankings[run_name].get(topic, {}) if is_same_topic else {},
                    nuggets[topic],
                    {key[1]: grade for key, grade in frozen_grades.items() if key[0] == topic},
                    task.type_settings.get("judged_citations", 1),
                )
            )
        expected_means = list(map(mean, zip(*topic_scores, strict=True)))
        actual_means = [means["nugget_weighted"], means["support_recall"]]
        assert actual_means == pytest.approx(expected_means), (task, run_name)
