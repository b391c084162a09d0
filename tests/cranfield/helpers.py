"""Helpers for building input files and inspecting reports."""

import io

from hypothesis import settings

from cranfield.formats.files import Upload

quick_settings = settings(max_examples=60)


def make_upload(content, name="run.txt"):
    return Upload(name, io.BytesIO(content.encode() if isinstance(content, str) else content))


def get_problem_lines(report, severity):
    """Return the example line numbers of each kind of problem with `severity`."""
    return {
        problem.kind: [example.line for example in problem.examples]
        for problem in report.problems
        if problem.severity == severity
    }
