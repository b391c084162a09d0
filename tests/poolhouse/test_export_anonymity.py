"""Exports of anonymous, superseded, retracted and withheld releases."""

from io import BytesIO
from zipfile import ZipFile, is_zipfile

import pytest
from lxml import html

from poolhouse.exports import static_site
from poolhouse.exports.jobs import export_to_directory
from runs.releases.publish import retract_release
from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    POOR_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def limit_plots(monkeypatch):
    monkeypatch.setattr(static_site, "THEMES", ["light"])


@pytest.fixture
def task():
    grades = {"0": "a", "1": "b", "2": "c"}
    task = factories.make_task(
        factories.make_track(factories.make_campaign(is_public=True), grades=grades)
    )
    task.team = factories.make_team(task.campaign, "secret-team")
    details = {"description": "secret-method", "code_url": "https://example.org/secret-code"}
    add_run(task, "secret-run", PERFECT_RUN, task.team, details)
    import_and_freeze_qrels(task.track, QRELS)
    return task


def export_files(task, output_directory, **kwargs):
    """Return each exported file's text by path. A workbook's text is that of its members."""
    export_to_directory(task.campaign, output_directory, **kwargs)
    files = {}
    for path in filter(lambda entry: entry.is_file(), output_directory.rglob("*")):
        content = path.read_bytes()
        if is_zipfile(path):
            archive = ZipFile(BytesIO(content))
            content = b"".join(map(archive.read, archive.namelist()))
        files[path.relative_to(output_directory).as_posix()] = content.decode(errors="replace")
    return files


def find_paths(files, text):
    return [path for path, content in files.items() if text in path + content]


def test_earlier_named_release_is_exported_with_pseudonyms(task, tmp_path):
    release_tasks(task, audience="participants", note="Corrects secret-run.")
    release_tasks(task, audience="public", is_anonymous=True)
    files = export_files(task, tmp_path / "collection")
    assert find_paths(files, "secret-") == []
    assert "Team A" in files["leaderboards/participants/mono/1/index.html"]
    assert find_paths(export_files(task, tmp_path / "pages", kind="pages"), "secret-") == []
    files = export_files(task, tmp_path / "named", kind="pages", with_names=True)
    assert "secret-run" in files["participants/mono/1/index.html"]
    assert "secret-" not in files["public/mono/2/index.html"]


def test_anonymous_team_is_not_named_in_other_tasks_or_splits(task, tmp_path):
    factories.make_topic(task.track, "T1", split="training")
    import_and_freeze_qrels(task.track, "T1 0 x 1\n", "training")
    add_run(task, "secret-both", POOR_RUN | {"T1": "x"}, task.team)
    sibling = factories.make_task(task.track, "sibling")
    add_run(sibling, "secret-again", PERFECT_RUN, task.team)
    unrelated = factories.make_task(task.track, "unrelated", topic_languages=["de"])
    add_run(unrelated, "named-run", POOR_RUN, details={"topic_language": "de"})
    release_tasks(task, split="training")
    release_tasks(task, sibling, unrelated)
    release_tasks(task, is_anonymous=True)
    files = export_files(task, tmp_path)
    assert find_paths(files, "secret-") == []
    assert {"runs/sibling/A1.txt", "runs/unrelated/named-run.txt"} <= files.keys()
    assert "% of monolingual" in files["leaderboards/public/unrelated/1/index.html"]


def test_only_an_active_public_release_ends_anonymity(task, tmp_path):
    release_tasks(task, is_anonymous=True)
    named_release = release_tasks(task, is_anonymous=False)
    files = export_files(task, tmp_path / "named", kind="pages")
    assert "secret-run" in files["public/mono/2/index.html"]
    assert find_paths(files, "Team A") == []
    retract_release(named_release, reason="It named secret-team.", actor=None)
    files = export_files(task, tmp_path / "retracted")
    assert find_paths(files, "secret-") == []
    retracted_paths = [path for path in files if "/mono/2/" in path]
    assert retracted_paths == ["leaderboards/public/mono/2/index.html"]
    assert "retracted release 2" in files[retracted_paths[0]]


def test_static_page_links_successor_only_within_its_directory(task, tmp_path):
    for audience in ("participants", "public", "team"):
        release_tasks(task, audience=audience)
    files = export_files(task, tmp_path, kind="pages")
    page = html.fromstring(files["participants/mono/1/index.html"])
    assert page.xpath("//p[contains(., 'superseded')]/a/@href") == ["../2/index.html"]
    assert "participants/mono/2/index.html" in files
    (notice,) = html.fromstring(files["public/mono/2/index.html"]).xpath(
        "//p[contains(., 'superseded')]"
    )
    assert not notice.xpath("a")


def test_static_pages_respect_embargo(task, tmp_path):
    release_tasks(task)
    factories.make_task(task.track, "bili")
    files = export_files(task, tmp_path, kind="pages")
    assert "“bili” shares the judgments" in files["public/mono/1/index.html"]
    assert find_paths(files, "secret-run") == []
