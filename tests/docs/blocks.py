"""Parsing and running the code blocks of the documentation."""

import doctest
import re
import subprocess
import sys
from dataclasses import dataclass

from tests.support.requirements import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^ *```(\w*)(?: title="(.+?)")?\n(.*?)^ *```$', re.MULTILINE | re.DOTALL)
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
# Defines `poolhouse` as a shell function that runs this checkout.
SHELL_PRELUDE = f'poolhouse() {{ "{sys.executable}" -m poolhouse "$@"; }}\n'


@dataclass(frozen=True)
class CodeBlock:
    page: str
    language: str
    title: str
    text: str

    def parse_commands(self):
        """Return [command, expected output] for each command of a `console` block."""
        return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", self.text)[1:]]


BLOCKS = [
    CodeBlock(page.stem, *groups) for page in PAGES for groups in FENCE.findall(page.read_text())
]


def find_block(page, prefix):
    """Return the only block of `page` whose title, or else text, starts with `prefix`."""
    (block,) = [
        candidate
        for candidate in BLOCKS
        if candidate.page == page and (candidate.title or candidate.text).startswith(prefix)
    ]
    return block


def assert_output_matches(expected_output, actual_output):
    is_match = doctest.OutputChecker().check_output(expected_output, actual_output, DOCTEST_FLAGS)
    assert is_match, f"Expected output:\n{expected_output}\nActual output:\n{actual_output}"


class ExampleRunner:
    """Runs code blocks in one working directory, with the environment variables `env`."""

    def __init__(self, directory, env):
        self.directory, self.env = directory, env

    def run_block(self, block):
        """Run `block` and return its output. A block with a title is written to that file."""
        if block.title:
            return self._write_file(block)
        if block.language == "python":
            return self._run_command(sys.executable, "-c", block.text)
        if block.language == "sh":
            return self.run_shell(block.text)
        assert block.language == "console", f"{block} cannot be run"
        all_output = ""
        for command, expected_output in block.parse_commands():
            output = self.run_shell(command)
            assert_output_matches(expected_output, output)
            all_output += output
        return all_output

    def run_shell(self, script):
        return self._run_command("sh", "-ec", SHELL_PRELUDE + script)

    def _run_command(self, *command):
        result = subprocess.run(
            command, cwd=self.directory, env=self.env, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stderr + result.stdout
        # The docs show stderr (warnings and progress) only if stdout is empty.
        return result.stdout or result.stderr

    def _write_file(self, block):
        path = self.directory / block.title
        text = path.read_text() if path.exists() else ""
        if block.language == "diff":
            for hunk in block.text.split("@@\n"):
                lines = hunk.splitlines(keepends=True)
                original_text = "".join(line[1:] for line in lines if line[0] != "+")
                assert text.count(original_text) == 1, (
                    f"{block.title} must contain exactly once:\n{original_text}"
                )
                text = text.replace(
                    original_text, "".join(line[1:] for line in lines if line[0] != "-")
                )
        else:
            text += block.text
        path.write_text(text)
        return ""
