"""Only a track type's own package, templates and scripts know which type a track has."""

import re
from pathlib import Path

import pytest

from campaign.track_types import TRACK_TYPES

ROOT = Path(__file__).parents[2]
SOURCE_DIRECTORIES = ["assessments", "campaign", "poolhouse", "runs", "static/js", "templates"]
EXEMPT_PREFIXES = (
    "poolhouse/track_types/",
    "templates/track_types/",
    "static/js/track-types/",
    # The generator of the demo's runs writes one format for each demo track.
    "poolhouse/demo/",
)
TYPE_NAME = "(?:{})".format("|".join(TRACK_TYPES))
QUOTED_NAME = rf"""["']{TYPE_NAME}["']"""
TYPE_DEPENDENCY = re.compile(
    "|".join(
        [
            r"\bis_qa\b|\bisQa\b|Track\.Kind",
            rf"[=!]= *{QUOTED_NAME}|{QUOTED_NAME} *[=!]=|kind\w*(?:=| in )[\[({{]?{QUOTED_NAME}",
            r"track(?:\.kind|\.type\.name) *[=!]=",
            rf"track[_-]types[./]{TYPE_NAME}\b|\{{% load [^%]*\bqa\b",
            r"""=== *["']R["']|\(["']answers["']\)""",
        ]
    )
)
QA_WORDING = re.compile(r"(?i)known answers?|right answer|\bNIL\b|factoid")


def find_matches(pattern, suffixes):
    paths = (path for directory in SOURCE_DIRECTORIES for path in (ROOT / directory).rglob("*"))
    names = [path.relative_to(ROOT).as_posix() for path in paths if path.suffix in suffixes]
    assert names
    return [
        f"{name}:{number}: {line.strip()}"
        for name in names
        if not name.startswith(EXEMPT_PREFIXES)
        for number, line in enumerate((ROOT / name).read_text().splitlines(), 1)
        if pattern.search(line)
    ]


def test_shared_code_does_not_depend_on_a_track_type():
    assert find_matches(TYPE_DEPENDENCY, {".py", ".html", ".js"}) == []


def test_shared_templates_and_scripts_have_no_qa_wording():
    assert find_matches(QA_WORDING, {".html", ".js"}) == []


@pytest.mark.parametrize(
    "line",
    [
        "if track.is_qa:",
        'if kind != "ranking":',
        'Task.objects.filter(track__kind="qa")',
        "{% if track.kind == other %}",
        "from poolhouse.track_types.qa import KIND",
        'import "../track-types/qa/answer-list.js";',
        'letters[grade] === "R"',
    ],
)
def test_pattern_detects_dependency(line):
    assert TYPE_DEPENDENCY.search(line)


@pytest.mark.parametrize("name", TRACK_TYPES)
def test_command_keys_differ_from_grade_letters(name):
    track_type = TRACK_TYPES[name]
    assert set(track_type.command_keys.values()).isdisjoint(track_type.grading.letters.values())
