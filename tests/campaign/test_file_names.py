"""A download's file name is a single safe path component for any user input."""

from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaign.common.file_names import sanitize_file_name
from runs.http.downloads import build_original_file_response, build_trec_file_response
from runs.models import Run
from tests.support import factories
from tests.support.leaderboards import POOR_RUN, add_run


def test_a_run_name_or_upload_name_puts_no_path_in_the_header(db):
    task = factories.make_task(factories.make_track(factories.make_campaign()))
    member = factories.make_member(add_run(task, "../../x", POOR_RUN))
    run = Run.objects.get()
    run.submission.file_name = "..\\..\\y.gz"
    assert (
        build_trec_file_response(run, member)["Content-Disposition"]
        == 'attachment; filename="x.txt"'
    )
    response = build_original_file_response(run, member)
    response.file_to_stream.close()
    assert response["Content-Disposition"] == 'attachment; filename="y.gz"'


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("my run (2).tar.gz", "my run (2).tar.gz"),
        ("प्रयोग.txt", "प्रयोग.txt"),
        ("C:\\a/b.txt", "C_a_b.txt"),
        ("-rf.txt", "rf.txt"),
        ("nul.txt", "_nul.txt"),
        ("...txt", "file.txt"),
        ("..", "file"),
        ("a\u202etxt.exe", "a_txt.exe"),
        ("長" * 200 + ".txt", "長" * 66 + ".txt"),
    ],
)
def test_file_names_are_sanitized(name, expected):
    assert sanitize_file_name(name) == expected


@given(st.text('./\\:"\n -a長', max_size=300))
def test_any_name_becomes_one_visible_path_component(name):
    result = sanitize_file_name(name)
    assert PureWindowsPath(result).name == result and result.isprintable()
    assert result[0] not in ".-" and len(result.encode()) <= 255
