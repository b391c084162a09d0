"""An installed copy, outside the checkout, serves the demo with its templates and static files."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from urllib.request import HTTPCookieProcessor, Request, build_opener

import pytest

from tests.support.requirements import ROOT, require_program
from tests.support.servers import BackgroundProcess, wait_until

PACKAGE_DIRECTORIES = [
    "poolhouse",
    "assessments",
    "runs",
    "campaign",
    "cranfield",
    "templates",
    "static",
]
FILES = ["pyproject.toml", "requirements.txt", "README.md", "LICENSE", ".gitignore"]


def run_command(*command, **kwargs):
    result = subprocess.run(command, capture_output=True, text=True, **kwargs)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree, so that changes count before they are committed."""
    copy = tmp_path / "source"
    for name in PACKAGE_DIRECTORIES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, copy)
    return copy


def build_wheel(source):
    run_command(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
    return shutil.move(next(source.glob("dist/*.whl")), source.parent)


def create_git_url(source):
    git = [
        require_program("git", "git"),
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
    ]
    for step in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run_command(*git, *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [build_wheel, create_git_url])
def test_installed_copy_serves_the_demo(package, source, tmp_path):
    venv_directory = tmp_path / "venv"
    venv.create(venv_directory, symlinks=True)
    # Reuse this environment's dependencies through a .pth file, to need no network. The .pth files
    # in that directory are not processed, so the checkout's editable install is not visible.
    packages = next(venv_directory.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    install = [
        venv_directory / "bin/python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
    ]
    run_command(
        *install, "--no-index", "--ignore-installed", package(source), cwd=tmp_path, env=env
    )
    shutil.rmtree(source)

    with BackgroundProcess(
        [venv_directory / "bin/poolhouse", "demo", "--port", "0"], cwd=tmp_path, env=env
    ) as demo:
        demo.wait_for_output("Ctrl-C")
        url = demo.wait_for_output(r"Poolhouse is at (\S+)/")[1]
        links = dict(re.findall(r"(\w+): +(http\S+)", demo.output))
        assert list(links) == ["Organizer", "Participant", "Assessor"]
        browsers = {role: build_opener(HTTPCookieProcessor()) for role in links}
        for role, link in links.items():
            assert f"Demo {role.lower()}" in browsers[role].open(link).read().decode()
        judging_url = f"{url}/c/demo/judging/"
        wait_until(lambda: b"Coral bleaching" in browsers["Assessor"].open(judging_url).read())
        estimates_url = f"{url}/c/demo/tracks/science/pool/estimates/"
        assert b"How the order is settling" in browsers["Organizer"].open(estimates_url).read()
        visitor = build_opener()
        campaign_html = visitor.open(f"{url}/c/demo/").read()
        assert b"/tracks/reports/" in campaign_html and b"/tracks/opinions/" in campaign_html
        german_request = Request(f"{url}/accounts/login/", headers={"Accept-Language": "de"})
        assert b"Neu hier?" in visitor.open(german_request).read()
        leaderboard_html = visitor.open(f"{url}/c/demo/tasks/mono-en/").read().decode()
        assert "bm25-td" in leaderboard_html and "Model-labelled" in leaderboard_html
        for asset in re.findall(r'"(/static/[^"]+)"', leaderboard_html):
            assert visitor.open(url + asset).read()
