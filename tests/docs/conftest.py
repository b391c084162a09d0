from pathlib import Path

import pytest

from tests.docs.blocks import ExampleRunner, find_block
from tests.support.requirements import ROOT, build_environment


@pytest.fixture
def example_runner(tmp_path):
    """Return a runner in a copy of the demo data, created as documented, with an empty site."""
    clone = tmp_path / "clone"
    clone.mkdir()
    (clone / "poolhouse").symlink_to(ROOT / "poolhouse")
    env = build_environment(POOLHOUSE_HOME=str(tmp_path / "site"), DATABASE_URL="")
    directory = ExampleRunner(clone, env).run_shell(find_block("commands", "cp -r").text + "pwd")
    return ExampleRunner(Path(directory.strip()), env)
