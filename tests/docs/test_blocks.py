"""Every code block of the manual is run, or is listed here with the reason why it is not."""

import doctest
import json
import re
import shutil
from importlib.util import find_spec

import pytest

from campaign.storage.files import load_table
from campaign.teams.roster_reader import read_roster
from runs.models import Run
from tests.docs.blocks import BLOCKS, DOCTEST_FLAGS, assert_output_matches, find_block
from tests.support import factories
from tests.support.assignments import get_stored_grades, make_assignment_fixture
from tests.support.requirements import ROOT, require_program
from tests.support.servers import POOLHOUSE_COMMAND, BackgroundProcess
from tests.support.submissions import create_api_token, get_active_run_names, run_worker_thread

SKIP_REASONS = {
    find_block("README", "make demo"): "installs from the network; CI itself runs `make test`",
    find_block(
        "README", "python3 -m venv"
    ): "needs the network; test_installing.py installs and serves the demo",
    find_block("operator", "apt install"): "changes the machine, as root",
    find_block(
        "operator", "systemd-run"
    ): "needs systemd; test_production.py runs `check --deploy`",
}
COPY_BLOCK = find_block("commands", "cp -r")
ANSWERS_BLOCK = find_block("formats", "answers.txt")
ROSTER_BLOCK = find_block("formats", "roster.csv")
JUDGMENTS_BLOCK = find_block("api", "judgments.json")


def get_runnable_blocks(*pages):
    blocks = [block for page in pages for block in BLOCKS if block.page == page]
    return [block for block in blocks if block not in (*SKIP_REASONS, COPY_BLOCK, JUDGMENTS_BLOCK)]


FILE_COMMAND_BLOCKS = [ANSWERS_BLOCK, *get_runnable_blocks("commands", "retrieval")]
ADAPTIVE_BLOCKS = get_runnable_blocks("adaptive-judging")
LIBRARY_BLOCKS = get_runnable_blocks("library")
SITE_BLOCKS = get_runnable_blocks("campaign-file", "operator")
PARTICIPANT_BLOCKS = get_runnable_blocks("participant", "api")
GENERATED_BLOCKS = get_runnable_blocks("generated-answers")
CLASSIFICATION_BLOCKS = get_runnable_blocks("classification")
NOTEBOOK_BLOCK = find_block("client", "import os")
SEARCH_TEAM_BLOCKS = get_runnable_blocks("search-teams")
EXTENSION_BLOCKS = get_runnable_blocks("architecture")
BENCHMARK_BLOCKS = get_runnable_blocks("benchmarks")


def test_every_block_is_tested_or_has_a_skip_reason():
    tested_blocks = [
        *FILE_COMMAND_BLOCKS,
        *LIBRARY_BLOCKS,
        *ADAPTIVE_BLOCKS,
        *SITE_BLOCKS,
        *PARTICIPANT_BLOCKS,
        *EXTENSION_BLOCKS,
        *GENERATED_BLOCKS,
        *CLASSIFICATION_BLOCKS,
        *SEARCH_TEAM_BLOCKS,
        NOTEBOOK_BLOCK,
        COPY_BLOCK,
        ROSTER_BLOCK,
        JUDGMENTS_BLOCK,
    ]
    assert set(BLOCKS) - {*tested_blocks, *SKIP_REASONS, *BENCHMARK_BLOCKS} == set()


def test_benchmark_modules_exist():
    # The benchmarks are too slow to run here.
    for block in BENCHMARK_BLOCKS:
        for line in block.text.replace("\\\n", "").splitlines():
            module = re.search(r"python -m (benchmarks[\w.]+)", line)
            if target := re.match(r"make ([\w-]+)", line):
                assert f"\n{target[1]}:" in (ROOT / "Makefile").read_text(), line
            elif line.startswith("pytest "):
                assert (ROOT / line.split()[1]).exists(), line
            else:
                assert find_spec(module[1]) if module else line.startswith(("pip", "#")), line


def test_file_command_examples_run(example_runner):
    for block in FILE_COMMAND_BLOCKS:
        example_runner.run_block(block)
    merged = (example_runner.directory / "multilingual.txt").read_text()
    assert {line.split()[2][:2] for line in merged.splitlines()} == {"EN", "DE"}
    # Both runs put this document first, which reciprocal rank fusion makes 2 / 61.
    score = (example_runner.directory / "fused.txt").read_text().split()[4]
    assert round(float(score), 6) == round(2 / 61, 6)


def assert_doctest_passes(blocks):
    assert {block.language for block in blocks} == {"pycon"}
    session = "\n".join(block.text for block in blocks)
    examples = doctest.DocTestParser().get_doctest(session, {}, blocks[0].page, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=DOCTEST_FLAGS).run(
        examples
    )
    assert attempted and not failed


def test_adaptive_judging_examples_run(example_runner, monkeypatch):
    monkeypatch.chdir(example_runner.directory)
    *console_blocks, library_block = ADAPTIVE_BLOCKS
    for block in console_blocks:
        example_runner.run_block(block)
    assert_doctest_passes([library_block])


@pytest.mark.parametrize("blocks", [GENERATED_BLOCKS, CLASSIFICATION_BLOCKS])
def test_track_type_examples_run(example_runner, monkeypatch, blocks):
    monkeypatch.chdir(example_runner.directory)
    library_blocks = [block for block in blocks if block.language == "pycon"]
    for block in blocks:
        if block not in library_blocks:
            example_runner.run_block(block)
    assert_doctest_passes(library_blocks)


def test_library_examples_pass_doctest(example_runner, monkeypatch):
    monkeypatch.chdir(example_runner.directory)
    assert_doctest_passes(LIBRARY_BLOCKS)


def test_site_examples_load_serve_back_up_and_restore(example_runner):
    serve_block = find_block("operator", "$ poolhouse serve")
    output = ""
    for block in SITE_BLOCKS:
        if block != serve_block:
            output += example_runner.run_block(block)
            continue
        ((command, expected_output),) = block.parse_commands()
        # Port 8000 may be in use.
        with BackgroundProcess(
            [*POOLHOUSE_COMMAND, *command.split()[1:], "--port", "0"], env=example_runner.env
        ) as server:
            server.wait_for_output(r"/welcome/\S+\n")
            assert_output_matches(expected_output, server.output)
    assert "/sign-in/" in output
    saved, restored = re.findall(r"(?:Saved|Restored) ([\d,]+ rows and [1-9]\d* files)", output)
    assert saved == restored


def test_participant_examples_upload_by_command_curl_and_python(
    transactional_db, live_server, example_runner
):
    require_program("curl", "curl")
    campaign = factories.make_campaign()
    factories.make_task(factories.make_track(campaign, topics=("101", "102")), quota=3)
    member = factories.make_member(
        factories.make_team(campaign), factories.make_user("one", password="a b&c")
    )
    example_runner.env |= {
        "SITE": live_server.url,
        "POOLHOUSE_TOKEN": create_api_token(member),
        "PASSWORD": "a b&c",
    }
    with run_worker_thread():
        *_, entries, _, search_results, topics, token, verdict = map(
            example_runner.run_block, PARTICIPANT_BLOCKS
        )
    assert '"slots_left":2' in entries and '"count":1' in search_results
    assert "<title>Topic 101</title>" in topics and json.loads(token)["token"]
    assert verdict.startswith("The run is accepted.\nwarning None this is the same file")
    assert get_active_run_names() == ["dense", "owls-bm25", "bm25"]
    assert Run.objects.get(name="bm25").topic_fields == "TD"


def test_notebook_example_submits_a_pyterrier_pipeline(
    transactional_db, live_server, example_runner
):
    campaign = factories.make_campaign()
    factories.make_task(factories.make_track(campaign, topics=("101", "102")))
    token = create_api_token(factories.make_member(factories.make_team(campaign)))
    example_runner.env |= {"SITE": live_server.url, "POOLHOUSE_TOKEN": token}
    example_runner.run_block(find_block("participant", "run.txt"))
    with run_worker_thread():
        output = example_runner.run_block(NOTEBOOK_BLOCK)
    assert output.startswith("The run is accepted.") and "not been released to you" in output
    ranking = load_table(Run.objects.get(name="reranked").ranking)
    assert ranking["document"].to_list() == ["EN-016", "EN-022", "EN-006"]


def test_search_team_examples_run(example_runner):
    for block in SEARCH_TEAM_BLOCKS:
        example_runner.run_block(block)


def test_judgment_example_is_saved(db):
    assignment_fixture = make_assignment_fixture([{"id": "LA0101-3", "text": "Bees."}])
    body = json.loads(JUDGMENTS_BLOCK.text)
    body["judgments"][0]["assignment"] = assignment_fixture.assignment.pk
    client = factories.create_client(assignment_fixture.assignment.assessor)
    client.post("/api/v1/campaigns/clef/my-judgments/", body, format="json")
    assert get_stored_grades() == {"LA0101-3": 1}


def test_roster_example_is_parsed(db):
    track = factories.make_track(factories.make_campaign())
    entries, _ = read_roster(
        track.campaign, factories.make_uploaded_file(ROSTER_BLOCK.title, ROSTER_BLOCK.text)
    )
    assert [(entry.kind, entry.team, entry.track, entry.languages) for entry in entries] == [
        ("member", "Group A", None, []),
        ("assessor", "", None, ["de", "en"]),
        ("coordinator", "", track, []),
    ]


def test_extension_examples_add_measure_and_format(example_runner):
    # `python -m` imports from the working directory first, so the examples edit and use this copy.
    shutil.copytree(ROOT / "cranfield", example_runner.directory / "cranfield")
    output = "".join(map(example_runner.run_block, EXTENSION_BLOCKS))
    assert "Hits@5" in output and "slipstream" in output
