"""What `django.setup()` alone registers and loads, in a new process."""

import json
import os
import subprocess
import sys

import pytest

# Job.handler stores these names.
STORED_JOB_NAMES = {
    "assessments.freeze",
    "assessments.pool",
    "import-dataset",
    "import-documents",
    "mail.send",
    "poolhouse.export",
    "runs.baselines",
    "runs.check",
    "runs.fuse",
    "runs.index",
    "runs.reusability",
    "runs.score",
}
SCRIPT = """
import json, sys
from importlib import import_module
import django
django.setup()
from campaign.jobs.handlers import JOB_HANDLERS
state = {"handlers": list(JOB_HANDLERS), "modules": list(sys.modules)}
import_module("poolhouse.urls")
print(json.dumps(state | {"handlers_with_urlconf": list(JOB_HANDLERS)}))
"""


@pytest.fixture(scope="module")
def startup_state(tmp_path_factory):
    variables = {
        "DJANGO_SETTINGS_MODULE": "poolhouse.settings",
        "POOLHOUSE_HOME": str(tmp_path_factory.mktemp("home")),
    }
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | variables)
    return json.loads(output)


def test_every_job_handler_is_registered_without_the_urlconf(startup_state):
    assert "poolhouse.urls" not in startup_state["modules"]
    assert set(startup_state["handlers"]) >= STORED_JOB_NAMES
    assert startup_state["handlers"] == startup_state["handlers_with_urlconf"]


def test_setup_does_not_load_slow_libraries(startup_state):
    assert not {"matplotlib", "pandas", "pyarrow", "scipy"} & set(startup_state["modules"])
