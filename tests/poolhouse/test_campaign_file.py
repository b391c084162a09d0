"""Loading and validating a campaign file."""

import pytest

from campaign.models import AuditEvent, Campaign
from cranfield.diagnostics import InputError
from poolhouse.campaign_file.loader import load_campaign_file
from runs.leaderboards.queries import get_live_leaderboard
from runs.models import Run

pytestmark = pytest.mark.django_db

CAMPAIGN_TOML = """slug = "tiny"

[collections.news]
language = "en"
files = ["news.tsv"]

[tracks.adhoc]
qrels = "qrels.txt"
topics.en = "topics.tsv"

[tracks.adhoc.tasks.mono]
topic_languages = ["en"]
collections = ["news"]
measures = ["AP"]
runs = [
  { name = "first", team = "A", file = "first.txt" },
  { name = "second", team = "B", file = "second.txt" },
]
"""


@pytest.fixture
def directory(tmp_path):
    files = {
        "campaign.toml": CAMPAIGN_TOML,
        "news.tsv": "a\tone\nb\ttwo\n",
        "topics.tsv": "1\tone\n",
        "qrels.txt": "1 0 a 1\n",
        "first.txt": "1 Q0 a 1 2 x\n1 Q0 b 2 1 x\n",
        "second.txt": "1 Q0 b 1 2 x\n1 Q0 a 2 1 x\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def load_and_get_scores(directory):
    leaderboard = get_live_leaderboard(
        load_campaign_file(directory / "campaign.toml").tasks.get(), "test"
    )
    assert leaderboard.is_complete
    return {row.run.name: row.means["AP"] for row in leaderboard.rows}


def test_loading_is_idempotent(directory):
    assert load_and_get_scores(directory) == {"first": 1, "second": 0.5}
    event_count = AuditEvent.objects.count()
    assert load_and_get_scores(directory) == {"first": 1, "second": 0.5}
    assert AuditEvent.objects.count() == event_count
    assert not Campaign.objects.get().is_public


def test_reload_applies_changed_files_and_keeps_site_edits(directory):
    load_and_get_scores(directory)
    Campaign.objects.update(is_public=True, title="Renamed")
    (directory / "qrels.txt").write_text("1 0 b 1\n")
    assert load_and_get_scores(directory) == {"first": 0.5, "second": 1}
    (directory / "first.txt").write_text("1 Q0 a 1 2 x\n")
    assert load_and_get_scores(directory) == {"first": 0, "second": 1}
    assert Run.objects.active().count() == 2
    assert Campaign.objects.filter(is_public=True, title="Renamed").exists()


def test_quotas_and_deadlines_do_not_apply(directory):
    restrictions = "quota = 0\ndeadline = 2001-01-01T00:00:00Z\nmeasures"
    (directory / "campaign.toml").write_text(CAMPAIGN_TOML.replace("measures", restrictions))
    assert len(load_and_get_scores(directory)) == 2
    assert not Run.objects.filter(is_late=True).exists()


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "message"),
    [
        (
            "measures =",
            "mesures =",
            ":14: unknown key tracks.adhoc.tasks.mono.mesures. Did you mean measures?",
        ),
        (
            'team = "B"',
            'team = "B", colour = 1',
            ":17: unknown key tracks.adhoc.tasks.mono.runs[2].colour",
        ),
        ('["AP"]', '"AP"', ":14: tracks.adhoc.tasks.mono.measures must be a list"),
        ('["AP"]', '["MPA"]', ":14: tracks.adhoc.tasks.mono.measures: MPA: there is no such"),
        (
            '["news"]',
            '["web"]',
            ":13: tracks.adhoc.tasks.mono.collections: there is no collection web",
        ),
        ('"second.txt"', '"third.txt"', ":17: tracks.adhoc.tasks.mono.runs[2].file: there is no"),
        ('language = "en"', "", ":3: collections.news.language is missing"),
        ('"tiny"', '"tiny', ":1: "),
        ('"tiny"', '"no blanks"', ":1: slug: "),
        (
            "measures",
            "deadline = 2027-01-01T00:00:00\nmeasures",
            ":14: tracks.adhoc.tasks.mono.deadline must be a date and time with its offset",
        ),
    ],
)
def test_invalid_file_is_reported_with_line_and_stores_nothing(
    directory, valid_text, invalid_text, message
):
    (directory / "campaign.toml").write_text(CAMPAIGN_TOML.replace(valid_text, invalid_text))
    with pytest.raises(InputError) as exc_info:
        load_campaign_file(directory / "campaign.toml")
    assert str(exc_info.value).startswith(f"{directory / 'campaign.toml'}{message}")
    assert not Campaign.objects.exists()


def test_invalid_run_is_reported_with_line_and_stores_nothing(directory):
    (directory / "second.txt").write_text("1 Q0 b 1 2 x\n1 Q0 z 2 1 x\n")
    with pytest.raises(InputError, match="second.txt:2: document z is not in"):
        load_campaign_file(directory / "campaign.toml")
    assert not Campaign.objects.exists() and not Run.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_with_windows_encoding_and_newlines_loads(directory, encoding):
    (directory / "campaign.toml").write_text(CAMPAIGN_TOML, encoding, newline="\r\n")
    assert load_and_get_scores(directory) == {"first": 1, "second": 0.5}


def test_names_differing_in_whitespace_or_case_load_idempotently(directory):
    content = CAMPAIGN_TOML.replace('"A"', '"Grey  Owls "').replace('"B"', '"grey owls"')
    (directory / "campaign.toml").write_text(content.replace('"first"', '" first"'))
    for _ in range(2):
        load_campaign_file(directory / "campaign.toml")
    runs = Run.objects.values_list("team__name", "name")
    assert list(runs) == [("Grey Owls", "first"), ("Grey Owls", "second")]


def test_deadline_in_year_9999_is_rejected_with_line(directory):
    content = CAMPAIGN_TOML.replace('measures = ["AP"]', "deadline = 9999-12-31T23:59:00-12:00")
    (directory / "campaign.toml").write_text(content)
    with pytest.raises(InputError, match=r"campaign.toml:14: .*Give a year"):
        load_campaign_file(directory / "campaign.toml")
