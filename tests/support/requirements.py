"""External test requirements. A test that lacks one is skipped with a message that names it."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED_DIRECTORY = ROOT.parent / "shared"


def require_shared_path(path):
    """Return `path` in the third-party directory ../shared, or skip the test if it is missing."""
    if not (SHARED_DIRECTORY / path).exists():
        pytest.skip(f"needs ../shared/{path}, which is not distributed with Poolhouse")
    return SHARED_DIRECTORY / path


def require_program(name, package):
    return shutil.which(name) or pytest.skip(f"needs {name}: install the {package} package")


def build_environment(**settings):
    """Return the environment that runs this checkout's `python -m poolhouse` in any directory."""
    variables = {**os.environ, "PYTHONPATH": str(ROOT), **settings}
    variables.pop("POOLHOUSE_FAIL_ON_SKIP", None)  # A site would report it as unknown.
    return variables
