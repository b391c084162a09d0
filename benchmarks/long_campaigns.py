"""Long runs of the tests/invariants state machine: `pytest benchmarks/long_campaigns.py -n 2`.

Each seed runs 10 campaigns of up to 50 steps. FIRST_SEED and SEED_COUNT choose the seeds.
"""

import os

import pytest

from tests.invariants.test_state_machine import run_campaigns

FIRST_SEED = int(os.environ.get("FIRST_SEED", "100"))
SEED_COUNT = int(os.environ.get("SEED_COUNT", "20"))


@pytest.mark.django_db
@pytest.mark.parametrize("random_seed", range(FIRST_SEED, FIRST_SEED + SEED_COUNT))
def test_invariants_hold_in_long_campaigns(random_seed):
    run_campaigns(random_seed, campaign_count=10, step_count=50)
