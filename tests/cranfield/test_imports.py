"""`cranfield` imports its dependencies on first use, in a form that Python 3.14 can parse."""

import ast
import subprocess
import sys

import pytest

from tests.support.requirements import ROOT, build_environment


@pytest.mark.parametrize(
    ("statement", "loaded_module", "deferred_module"),
    [
        ("import cranfield", "cranfield", "numpy"),
        ("from cranfield import read_topics", "cranfield.formats.topics", "polars"),
        ("import poolhouse.cli.search", "cranfield.retrieval.index", "scipy"),
        ("import cranfield.merging", "cranfield.logistic", "scipy"),
        ("import cranfield.significance", "cranfield.significance.tukey", "scipy"),
    ],
)
def test_import_defers_unused_dependency(statement, loaded_module, deferred_module):
    command = [sys.executable, "-c", f"import sys; {statement}; print(*sys.modules)"]
    modules = subprocess.check_output(command, env=build_environment(), text=True).split()
    assert loaded_module in modules
    assert deferred_module not in modules


def test_sources_parse_as_python_3_14():
    paths = list((ROOT / "cranfield").rglob("*.py"))
    assert paths
    for path in paths:
        tree = ast.parse(path.read_bytes(), path, feature_version=(3, 14))
        assert not any(getattr(node, "is_lazy", False) for node in ast.walk(tree)), path
