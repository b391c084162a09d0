"""Request bodies for the write endpoints. An unlisted endpoint is timed with an empty body."""

from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from assessments.models import Judgment
from benchmarks.surface.files import CampaignFiles
from tests.support import factories
from tests.support.media import PNG


def build_bodies(
    large: SimpleNamespace, files: CampaignFiles, judgment: Judgment
) -> dict[str, dict[str, Any]]:
    def open_file(name: str) -> Any:
        return (files / name).open("rb")

    team_count = len(files.runs) // 5
    roster = "".join(
        f"new{n}@example.org,member,New {n % team_count}\n" for n in range(3 * team_count)
    )
    account = {"email": "new@example.org", "password": "a long new password", "name": "New"}
    grade = {"grade": 1, "key": str(uuid4())}
    item_fields = {"assignment": large.assignment.pk, "document": large.item.document}
    run_path = f"runs/{files.runs[0].name}"
    return {
        "api:answers-import": {
            "file": factories.make_uploaded_file("answers.csv", "id,answer\n0001,Yes\n")
        },
        "api:campaign-list": {"slug": "new", "title": "New"},
        "api:collection-list": {"slug": "new", "language": "en"},
        "api:disagreement": grade,
        "api:document-import-list": {
            "files": factories.make_uploaded_file("new.tsv", "NEW-1\tA new document\n")
        },
        "api:document-preview": {"files": open_file("news.jsonl")},
        "api:invitation-list": {"email": "new@example.org", "kind": "assessor"},
        "api:judgment-source-list": {
            "file": open_file("labels.txt"),
            "name": "new",
            "kind": "people",
        },
        "api:made-run-fusions": {"runs": [large.run.pk, large.fused.pk], "method": "rrf"},
        "api:my-judgment-list": {
            "judgments": [item_fields | grade | {"replaces": str(judgment.key)}]
        },
        "api:pool": {"twice_percent": 20},
        "api:pool-builds": {"depth": 10},
        "api:pool-preview": {"depth": 50},
        "api:releases": {"audience": "public", "is_anonymous": True},
        "api:roster": {
            "file": factories.make_uploaded_file("roster.csv", f"email,role,team\n{roster}")
        },
        "api:run-prioritize": {"priority": 2},
        "api:sign-up": account,
        "api:submission-list": {
            "file": open_file(run_path),
            "team": large.team.name,
            "origin": "baseline",
        },
        "api:task-list": {
            "track": large.track.slug,
            "slug": "new",
            "title": "New",
            "collections": [large.collection.slug],
            "topic_languages": ["en"],
            "withhold_results": True,
        },
        "api:team-list": {"name": "New"},
        "api:token-list": {"name": "new"},
        "api:topic-comment-list": {"comment": "Too broad?"},
        "api:topic-image-list": {"images": factories.make_uploaded_file("new.png", PNG)},
        "api:topic-import": {"file": open_file("topics.tsv"), "language": "de"},
        "api:topic-list": {"title": "New", "language": "en"},
        "api:track-list": {"slug": "new", "title": "New"},
    }
