"""The README of an exported test collection."""

from django.utils import timezone

from campaign.models import Campaign
from campaign.teams.agreements import get_current_agreement
from campaign.tracks.qrels_drift import describe_drift
from poolhouse.exports.results import TaskExport
from poolhouse.exports.track_types import get_exporter
from runs.leaderboards.markup import escape_markdown
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.releases.citation_formats import format_bibtex, format_citation_text
from runs.releases.citations import build_campaign_citation

CONTENTS_TABLE = """\
| Path | Holds |
|---|---|
| `topics/TRACK/` | Each split's topics in each language, their example images and known answers |
| `qrels/` | Each task's judgments, in TREC's four columns |
| `judgments/` | Each track's judgments, of which those are parts |
| `runs/TASK/`, `runs/TASK.json` | The runs in TREC's six columns, and what is known of each |
| `submitted/TASK/` | Any runs with unmapped ids, zipped with their `ir-metadata.yml` if any |
| `mappings/`, `candidates/` | Any classes of ids, and any re-ranking task's candidate run |
| `results/TASK/SPLIT/` | Each run's scores by topic and overall, as `trec_eval -q -c` prints them |
| `tables/` | The leaderboards as CSV, xlsx, JSON, Markdown and LaTeX |
| `leaderboards/` | The releases as web pages, in a directory for each audience |
| `documents/` | The documents. Of a restricted collection, only each id and its language |
| `campaign.toml` | `poolhouse load campaign.toml` sets the campaign up on another site |
| `citation.bib`, `CITATION.cff` | How to cite the collection |
| `SHA256SUMS` | `sha256sum -c SHA256SUMS` checks every other file |"""
LOAD_NOTICE = (
    "`load` brings back the documents, topics, example images, known answers, runs and qrels, and "
    "so the same scores. It leaves out releases, and baselines' settings, which "
    "`runs/TASK.json` has. Accounts, pools and the history of judgments are not here."
)
ESTIMATES_NOTICE = (
    "The qrels hold only real judgments. `tables/` also has estimated scores, which cannot be "
    "computed from the qrels alone and which `load` does not bring back."
)


def build_readme(campaign: Campaign, exports: list[TaskExport]) -> str:
    paragraphs = [
        f"# {escape_markdown(campaign.title)}",
        escape_markdown(campaign.summary),
        f"A test collection, exported from Poolhouse on {timezone.now():%Y-%m-%d}. It holds the "
        "campaign's topics, runs and judgments whether or not they had been released.",
        *_describe_citation(campaign),
        "## Files",
        CONTENTS_TABLE,
        LOAD_NOTICE,
        "## Collections",
    ]
    rows = ["| Collection | Languages | Documents | Included |", "|---|---|--:|---|"]
    for collection in campaign.collections.all():
        included = (
            "Nothing" if not collection.size else "Ids only" if collection.is_restricted else "All"
        )
        if collection.size and collection.is_partial:
            included = "Some ids" if collection.is_restricted else "Some documents"
        size = f"{collection.size:,}" if collection.size else "—"
        rows.append(
            f"| `{collection.slug}` | {', '.join(collection.languages)} | {size} | {included} |"
        )
    paragraphs += ["\n".join(rows), "## Tasks"]
    for export in exports:
        paragraphs += _describe_task(export)
    if agreement := get_current_agreement(campaign):
        paragraphs += ["## Data-use agreement", agreement.text]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _describe_citation(campaign: Campaign) -> list[str]:
    citation = build_campaign_citation(campaign)
    return [
        "## How to cite",
        escape_markdown(format_citation_text(citation)),
        citation.license and f"Licence: {escape_markdown(citation.license)}",
        f"```bibtex\n{format_bibtex(citation)}```",
    ]


def _describe_task(export: TaskExport) -> list[str]:
    task = export.task
    collections_text = ", ".join(f"`{collection.slug}`" for collection in task.collections.all())
    languages_text = ", ".join(task.topic_languages)
    task_summary = f"Topics in {languages_text}, on {collections_text}. Runs: {len(export.runs)}."
    if export.names.are_pseudonyms:
        task_summary += (
            " Its teams and runs have random names, drawn for this task alone: its Team A need not "
            "be Team A of another task. `load` keeps them apart, so there a team that entered "
            "several tasks counts as several."
        )
    paragraphs = [f"### {escape_markdown(task.title)} (`{task.slug}`)", task_summary]
    for leaderboard in export.leaderboards:
        assert leaderboard.scoring
        statistics = LeaderboardStatistics(leaderboard)
        qrels_summary = f"On the {leaderboard.split} topics: {statistics.qrels_summary}"
        if statistics.estimates:
            qrels_summary += f" {ESTIMATES_NOTICE} {escape_markdown(statistics.estimates.summary)}"
        if model_sources := leaderboard.scoring.version.model_sources:
            model_names = escape_markdown(", ".join(model_sources))
            qrels_summary += f" **These qrels hold labels by a model: {model_names}.**"
        if drift := describe_drift(leaderboard.scoring.version):
            qrels_summary += " " + escape_markdown(" ".join(drift))
        paragraphs += [
            qrels_summary,
            get_exporter(task.track).format_scoring_instructions(leaderboard),
        ]
    if not (export.leaderboards or export.omissions):
        paragraphs.append("It has no judgments yet.")
    return paragraphs + export.omissions
