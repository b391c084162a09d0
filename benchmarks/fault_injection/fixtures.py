"""A campaign near its deadline: one task is released and being judged, another accepts runs."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.checkouts import Checkout
from benchmarks.generator import SHAPES, write_campaign
lazy from assessments.assignments.manual import create_assignment
lazy from assessments.models import PoolItem
lazy from assessments.pools.build import build_pool
lazy from campaign.accounts.users import issue_token
lazy from campaign.jobs.synchronous import run_jobs_to_completion
lazy from campaign.models import Campaign, Track
lazy from poolhouse.campaign_file.loader import load_campaign_file
lazy from runs.leaderboards.queries import wait_for_leaderboard
lazy from runs.releases.publish import release_results
lazy from tests.support import factories

CAMPAIGN_URL = "/api/v1/campaigns/clef/"
TRACK_URL, OPEN_TASK_URL = f"{CAMPAIGN_URL}tracks/adhoc/", f"{CAMPAIGN_URL}tasks/tonight/"
LEADERBOARD_URL = "/c/clef/tasks/earlier/"
CAMPAIGN_FILE = """
slug = "clef"
collections.news = {{ language = "en", files = ["news.jsonl"] }}
[tracks.adhoc]
grades = {{ 0 = "Not relevant", 1 = "Marginal", 2 = "Relevant", 3 = "Key" }}
topics.en = "topics.tsv"
topics_release_at = 2020-01-01T00:00:00Z
qrels = "qrels.txt"
tasks.tonight = {{ topic_languages = ["en"], collections = ["news"], quota = 1000 }}
tasks.earlier = {{ topic_languages = ["en"], collections = ["news"], runs = [{runs}] }}
"""
BASELINE_SCRIPT = """
import json, logging, pathlib, sys
from poolhouse.startup import open_site

open_site()
logging.disable(logging.INFO)
from benchmarks.drills.stage import set_stage

fixture = set_stage(pathlib.Path(sys.argv[1]), **json.loads(sys.argv[2]))
sessions = list(map(vars, fixture.desks))
print(json.dumps([list(map(str, fixture.files)), fixture.organizer, fixture.teams, sessions]))
"""


@dataclass
class AssessorSession:
    """An assessor's session cookie, assignment and ungraded documents."""

    session: str
    assignment: int
    topic: str
    documents: list[str]


@dataclass
class CampaignFixture:
    files: list[Path]
    organizer_token: str
    team_tokens: list[str]
    assessor_sessions: list[AssessorSession]

    @property
    def track(self) -> Track:
        return Track.objects.get(slug="adhoc")


def create_campaign_fixture(
    directory: Path, *, runs: int, teams: int, assessors: int, depth: int
) -> CampaignFixture:
    """Create a campaign with `runs` released runs of the `clef` shape, pooled to `depth`."""
    files = _write_campaign(directory, runs)
    campaign = load_campaign_file(directory / "campaign.toml")
    Campaign.objects.update(is_public=True)
    track, tasks = campaign.tracks.get(), campaign.tasks
    run_jobs_to_completion([build_pool(track, depth=depth, actor=None)])
    # The tasks share judgments, so visitors see one only if both are released.
    tasks.filter(slug="tonight").update(stays_open=True)
    wait_for_leaderboard(tasks.get(slug="tonight"), "test")
    release_results(track, list(tasks.all()), audience="public", actor=None)
    assessor_sessions = []
    for topic in track.topics.all()[:assessors]:
        assessor = factories.make_user_with_role(campaign, "assessor")
        pooled_ids = PoolItem.objects.filter(topic=topic).values_list("document", flat=True)
        session = factories.create_client(assessor).cookies["poolhouse_session"].value
        assignment = create_assignment(topic, "en", assessor, actor=None)
        assessor_sessions.append(
            AssessorSession(session, assignment.pk, topic.identifier, list(pooled_ids))
        )
    members = [
        factories.make_member(factories.make_team(campaign, f"Team {n}")) for n in range(teams)
    ]
    users = [factories.make_user_with_role(campaign, "organizer"), *members]
    organizer, *tokens = (issue_token(user, "drill")[1] for user in users)
    return CampaignFixture(files, organizer, tokens, assessor_sessions)


def create_baseline_fixture(baseline: Checkout, directory: Path, **sizes: int) -> CampaignFixture:
    """Create the same campaign with the code of `baseline`, whose database schema differs."""
    output = baseline.run_python("-c", BASELINE_SCRIPT, directory, json.dumps(sizes))
    files, organizer, tokens, sessions = json.loads(output.splitlines()[-1])
    assessor_sessions = [AssessorSession(**session) for session in sessions]
    return CampaignFixture(list(map(Path, files)), organizer, tokens, assessor_sessions)


def _write_campaign(directory: Path, runs: int) -> list[Path]:
    write_campaign(replace(SHAPES["clef"], run_count=runs), directory)
    files = sorted((directory / "runs").iterdir())
    # A task's scores leave out judged documents that its collections lack, and trec_eval's do not.
    topics, best_rank = {}, dict.fromkeys((directory / "qrels.txt").read_text().split()[2::4], 1000)
    for file in files:
        words = file.read_text().split()
        topics |= dict.fromkeys(words[::6])
        for document, rank in zip(words[2::6], map(int, words[3::6]), strict=True):
            if rank < best_rank.get(document, 1001):
                best_rank[document] = rank
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdeghilmnoprstu", k=6)) for _ in range(5000)]
    texts = [" ".join(rng.choices(words, k=400)) for _ in range(100)]
    with (directory / "news.jsonl").open("w") as news:
        # Documents that are never pooled are never displayed, so they can be short.
        for document, rank in best_rank.items():
            # Each text is distinct, so that no cache serves one document from another.
            text = f"{document} {rng.choice(texts)}" if rank <= 30 else "Filler."
            print(json.dumps({"id": document, "text": text}), file=news)
    lines = (f"{topic}\t{' '.join(rng.choices(words, k=8))}\n" for topic in topics)
    (directory / "topics.tsv").write_text("".join(lines))
    entries = (
        f'{{ team = "Earlier {n % 20}", file = "runs/{file.name}" }}'
        for n, file in enumerate(files)
    )
    (directory / "campaign.toml").write_text(CAMPAIGN_FILE.format(runs=", ".join(entries)))
    return files
