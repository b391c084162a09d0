"""Seeded runs of the campaign state machine."""

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.invariants.adaptive_machine import AdaptiveCampaignMachine
from tests.invariants.classification_machine import ClassificationMachine, MultiLabelMachine
from tests.invariants.machine import CampaignMachine
from tests.invariants.rag_machine import RagCampaignMachine


def run_campaigns(random_seed, campaign_count, step_count, machine_class=CampaignMachine):
    # Shrinking would replay a campaign of several seconds hundreds of times.
    options = settings(
        max_examples=campaign_count,
        stateful_step_count=step_count,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(random_seed)(lambda: machine_class()), settings=options)


@pytest.mark.django_db
@pytest.mark.parametrize("random_seed", [1, 2])
def test_invariants_hold_after_every_action(random_seed):
    run_campaigns(random_seed, campaign_count=3, step_count=20)


@pytest.mark.django_db
def test_invariants_hold_under_adaptive_judging():
    run_campaigns(3, campaign_count=2, step_count=10, machine_class=AdaptiveCampaignMachine)


@pytest.mark.django_db
def test_invariants_hold_for_generated_answers():
    run_campaigns(4, campaign_count=2, step_count=15, machine_class=RagCampaignMachine)


@pytest.mark.django_db
@pytest.mark.parametrize("machine_class", [ClassificationMachine, MultiLabelMachine])
def test_invariants_hold_for_classification(machine_class):
    run_campaigns(5, campaign_count=2, step_count=8, machine_class=machine_class)
