"""The two versions that benchmarks compare: this working tree, and the baseline commit."""

import io
import os
import subprocess
import sys
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

BASELINE_COMMIT = "2e7fc09"
REPOSITORY_ROOT = Path(__file__).parents[1]
BUILD_DIRECTORY = REPOSITORY_ROOT / "build"
# The baseline's own benchmarks load a generator from this path, relative to their checkout's
# parent, and they set the field `runs` of the shape `clef`.
GENERATOR_ADAPTER_PATH = "shared/tools/make_campaign.py"
GENERATOR_ADAPTER = """
import dataclasses, runpy

generator = runpy.run_path({generator_path!r})
SHAPES = {{"clef": dataclasses.make_dataclass("Shape", ["runs"])(100)}}

def write_campaign(shape, directory, seed):
    clef = dataclasses.replace(generator["SHAPES"]["clef"], run_count=shape.runs)
    generator["write_campaign"](clef, directory, seed)

if __name__ == "__main__":
    generator["main"]()
"""


@dataclass(frozen=True)
class Checkout:
    """A source tree whose code runs in subprocesses, with this interpreter and its libraries."""

    name: str
    root: Path

    def build_environment(self, variables: Mapping[str, str] | None = None) -> dict[str, str]:
        """Return `os.environ` with `variables`, set so that Python imports from this checkout."""
        environment = {**os.environ, **(variables or {}), "PYTHONPATH": str(self.root)}
        # An installed program has cached bytecode, so both versions may cache theirs.
        environment["PYTHONPYCACHEPREFIX"] = str(BUILD_DIRECTORY / "bytecode")
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return environment

    def start_python(
        self, *arguments: str | Path, variables: Mapping[str, str] | None = None, **options: Any
    ) -> subprocess.Popen:
        """Start `python ARGUMENTS` in `root`. `options` are passed to `Popen`."""
        return subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self.root,
            env=self.build_environment(variables),
            **options,
        )

    def run_python(self, *arguments: str | Path, variables: Mapping[str, str] | None = None) -> str:
        """Run `python ARGUMENTS` in `root` and return its standard output. Exit if it fails."""
        process = self.start_python(
            *arguments, variables=variables, stdout=subprocess.PIPE, text=True
        )
        output, _ = process.communicate()
        if process.returncode:
            raise SystemExit(f"{self.name}: {arguments[:3]} exited with {process.returncode}.")
        return output


CURRENT_CHECKOUT = Checkout("Poolhouse", REPOSITORY_ROOT)


def get_baseline_checkout() -> Checkout:
    """Return `BASELINE_COMMIT`, extracting it from the git history to `build/` on first use."""
    parent_directory = BUILD_DIRECTORY / "baseline"
    root = parent_directory / BASELINE_COMMIT
    adapter_path = parent_directory / GENERATOR_ADAPTER_PATH
    adapter_path.parent.mkdir(parents=True, exist_ok=True)
    generator_path = Path(__file__).with_name("generator.py")
    adapter_path.write_text(GENERATOR_ADAPTER.format(generator_path=str(generator_path)))
    if not root.exists():
        _extract_commit(BASELINE_COMMIT, root)
    return Checkout(BASELINE_COMMIT, root)


def _extract_commit(commit: str, destination: Path) -> None:
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY_ROOT, capture_output=True)
    if archive.returncode:
        raise SystemExit(
            f"Cannot extract commit {commit}: {archive.stderr.decode().strip()}\n"
            "Run the benchmarks in a clone with full history (git fetch --unshallow)."
        )
    # Rename a complete tree, so that an interrupted extraction is never reused.
    with TemporaryDirectory(dir=destination.parent) as temporary_directory:
        tree = Path(temporary_directory, commit)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
            tar.extractall(tree)
        tree.rename(destination)
