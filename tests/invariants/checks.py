"""The invariants of docs/architecture.md, checked after each step of the state machine."""

import pytest
from django.core.cache import caches
from django.db import transaction
from hypothesis.stateful import RuleBasedStateMachine, invariant

from assessments.models import Judgment
from campaign.models import Job, QrelsVersion, Task
from campaign.storage.files import load_table
from runs.models import Release, Run
from runs.scores.jobs import build_scoring_settings
from runs.scores.measures import compute_run_scores
from runs.scores.qrels import build_task_qrels
from tests.invariants.driver import TASKS, CampaignDriver
from tests.invariants.reference import JudgmentLog, compute_mean_ap, parse_qrels


class InvariantChecks(RuleBasedStateMachine):
    """Runs in a transaction that `teardown` rolls back."""

    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        for name in ("derived", "requests"):
            caches[name].clear()
        self.site, self.log = CampaignDriver(), JudgmentLog()
        # By run name, each topic's documents, and the generation of each topic at upload.
        self.rankings, self.run_generations = {}, {}
        # The deletion count by topic id, and a copy of it by version number, taken at freezing.
        self.generations, self.version_generations = {}, {}
        # By (run, version, scoring settings), the means that were first computed.
        self.first_means = {}
        # The keys of acknowledged judgments, each with its topic.
        self.judgment_keys = {}
        # By the URL that a release first had: its id, and its rows at that time.
        self.published = {}

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    def get_leaderboard(self, actor, task, query=""):
        url = self.site.get_task_url(task, f"leaderboard/{query}")
        response = self.site.request(actor, "get", url)
        return response.json() if response.status_code == 200 else {"rows": []}

    @invariant()
    def check_scores_depend_only_on_their_inputs(self):
        version = QrelsVersion.objects.get_latest_frozen(self.site.track, "test")
        for task in Task.objects.all() if version else []:
            # Recompute, because a stored score would mask a change of its inputs.
            settings = build_scoring_settings(task, version)
            qrels = build_task_qrels(self.site.track, version, settings)
            runs = list(Run.objects.active().filter(task=task))
            settings["computed"] = ["AP", "nDCG@10", "P_LD@10"]
            means = {}
            if runs and qrels.height:
                means = compute_run_scores(
                    version, settings, qrels, runs, lambda *_progress: None
                ).means
            for run in runs:
                key = run.pk, version.pk, task.relevance_level, tuple(task.only_topics)
                run_means = means.get(str(run.pk))
                assert self.first_means.setdefault(key, run_means) == run_means, key

    @invariant()
    def check_leaderboards_equal_the_reference(self):
        for task in TASKS:
            leaderboard = self.get_leaderboard("organizer", task)
            if not leaderboard["rows"]:
                continue
            response = self.site.request("organizer", "get", self.site.get_task_url(task, "qrels/"))
            frozen_generations = self.version_generations[leaderboard["qrels_version"]]
            for row in leaderboard["rows"]:
                rankings = {
                    topic: documents
                    for topic, documents in self.rankings[row["run"]].items()
                    if self.run_generations[row["run"]].get(topic, 0)
                    <= frozen_generations.get(topic, 0)
                }
                level = self.site.tasks[task].relevance_level
                expected_ap = compute_mean_ap(parse_qrels(response.content), rankings, level)
                assert row["scores"]["AP"] == pytest.approx(expected_ap), (task, row["run"])

    @invariant()
    def check_embargo(self):
        """Every task searches the English collection, so tasks share the judgments of a topic."""
        version = QrelsVersion.objects.get_latest_frozen(self.site.track, "test")
        hidden_topics = set()
        for task in Task.objects.all() if version else []:
            releases = Release.objects.filter(task=task, split="test", retracted_at=None)
            if not releases.exists() and Run.objects.active().filter(task=task).exists():
                qrels = build_task_qrels(
                    self.site.track, version, build_scoring_settings(task, version)
                )
                hidden_topics.update(qrels["topic"])
        for task in TASKS if hidden_topics else []:
            for actor in ("owls", "coordinator", "visitor"):
                leaderboard = self.get_leaderboard(actor, task)
                if leaderboard["rows"]:
                    release = Release.objects.get(
                        task=self.site.tasks[task], number=leaderboard["release"]
                    )
                    visible_topics = set(load_table(release.scoring.qrels)["topic"])
                    assert not visible_topics & hidden_topics, (actor, task)

    @invariant()
    def check_no_judgment_is_lost(self):
        assert set(self.judgment_keys) <= set(Judgment.objects.values_list("key", flat=True))

    @invariant()
    def check_published_urls(self):
        for (page_url, api_url), (release_id, rows) in list(self.published.items())[-4:]:
            assert self.site.request("organizer", "get", page_url).status_code == 200, page_url
            current_rows = self.site.request("organizer", "get", api_url).json()["rows"]
            assert [(row["run"], row["scores"]) for row in current_rows] == rows
            if Release.objects.get(pk=release_id).audience == "public":
                assert self.site.request("visitor", "get", page_url).status_code in (200, 410)

    def check_every_job_has_ended(self):
        jobs = Job.objects.exclude(state__in=["done", "refused", "cancelled"])
        assert list(jobs.values_list("handler", "state", "error")) == []
