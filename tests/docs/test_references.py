"""The docs cover every setting, key and command, and their options, URLs and links exist."""

import re
from dataclasses import fields

import click
from drf_spectacular.generators import SchemaGenerator

from cranfield.limits import Limits
from poolhouse.campaign_file import schema as campaign_file
from poolhouse.cli import COMMANDS, main
from tests.docs.blocks import FENCE, PAGES
from tests.support.requirements import ROOT


def get_documented_names(page):
    return set(re.findall(r"`([\w-]+)[`.]", (ROOT / "docs" / page).read_text()))


def test_every_setting_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "poolhouse").rglob("*.py"))
    variable_names = set(re.findall(r'"(POOLHOUSE_\w+|\w+_URL)"', source))
    variable_names |= {Limits.get_variable_name(limit.name) for limit in fields(Limits)}
    assert variable_names - get_documented_names("settings.md") == set()


def test_every_key_of_the_campaign_file_is_documented():
    tables = [
        value
        for value in vars(campaign_file).values()
        if isinstance(value, campaign_file.TableSchema)
    ]
    keys = {key for table in tables for key in table.keys} - {"tasks"}
    assert keys - get_documented_names("campaign-file.md") == set()


def test_every_command_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    assert set(re.findall(r"^\| `poolhouse ([\w-]+)", page, re.MULTILINE)) == set(COMMANDS)


def get_option_names(command):
    context = click.Context(command)
    names = {
        name
        for parameter in command.params
        for name in (*parameter.opts, *parameter.secondary_opts)
    }
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            names |= get_option_names(command.get_command(context, name))
    return names


def test_every_documented_option_exists():
    pages = ("commands", "formats", "measures", "results", "retrieval")
    text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages)
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text)) - get_option_names(main) == {"--help"}


def test_every_documented_api_path_exists():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    schema_paths = [re.sub(r"\{\w+\}", "*", path.replace("{suffix}", "csv")) for path in paths]
    tables = (ROOT / "docs/api.md").read_text().partition("## Endpoints")[2]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", tables, re.MULTILINE))
    documented_paths = re.findall(r"`(?:[A-Z]+ )?([\w-]+[/.][\w/.-]*)", cells)
    assert len(documented_paths) > 50
    for documented_path in documented_paths:
        suffix = "/" + re.sub("[A-Z]+", "*", documented_path)
        assert any(path.endswith(suffix) for path in schema_paths), documented_path


def get_anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_link_targets_and_anchors_exist():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in get_anchors(target), f"{page.name}: {file}#{anchor}"


def test_readme_lists_every_page():
    listed_pages = set(re.findall(r"^\| \[.*?\]\(docs/(.+?)\)", PAGES[0].read_text(), re.MULTILINE))
    assert listed_pages == {page.name for page in (ROOT / "docs").glob("*.md")}
