"""The campaign state machine with an adaptively judged pool and the organizers' actions on it."""

from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from assessments.adaptive.rounds import enqueue_due_rounds
from assessments.models import AdaptivePlan, Assignment, PoolItem
from tests.invariants.driver import ASSESSORS
from tests.invariants.machine import CampaignMachine

INITIAL_BUDGET = 14


class AdaptiveCampaignMachine(CampaignMachine):
    def __init__(self):
        super().__init__()
        self.budget = INITIAL_BUDGET
        self.is_completion_requested = False

    @rule(depth=st.integers(1, 7))
    def build_pool(self, depth):
        """Start adaptive judging, or add candidates. No item is issued outside the budget."""
        data = {"depth": depth, "twice_percent": 0}
        if not AdaptivePlan.objects.exists():
            data["judgments"] = INITIAL_BUDGET
        self.site.request("organizer", "post", self.site.get_track_url("pool/adaptive/"), data)
        self.run_jobs()

    @rule(action=st.sampled_from(["stop", "resume", "budget", "budget", "complete"]))
    def change_plan(self, action):
        url = self.site.get_track_url(f"pool/adaptive/{action}/")
        data = {"judgments": 2} if action == "budget" else None
        assert self.site.request("coordinator", "post", url, data).status_code == 404
        if self.site.request("organizer", "post", url, data).status_code < 300:
            self.budget += 2 * (action == "budget")
            self.is_completion_requested |= action == "complete"
        self.run_jobs()

    @rule()
    def run_jobs(self):
        """Also sweep for due rounds, and log the assignments that the jobs make."""
        previous_ids = list(Assignment.objects.values_list("pk", flat=True))
        enqueue_due_rounds()
        super().run_jobs()
        names = {self.site.users[name].pk: name for name in ASSESSORS}
        for assignment in Assignment.objects.exclude(pk__in=previous_ids):
            slot_key = assignment.topic.identifier, assignment.language, assignment.seat
            self.log.assignees[slot_key].append(names[assignment.assessor_id])

    @invariant()
    def check_budget_is_not_overspent(self):
        assert self.is_completion_requested or PoolItem.objects.count() <= self.budget
