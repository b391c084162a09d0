"""Converting API responses to pandas frames with PyTerrier's column names."""

import io
import json
import zipfile
from collections.abc import Sequence
from typing import Any

import pandas as pd

TEXT_FIELDS = ("title", "description", "narrative")
RUN_COLUMNS = ["topic_language", "origin", "is_late"]


def build_topic_frame(content: bytes, query_fields: Sequence[str] | None) -> pd.DataFrame:
    """Parse a JSON Lines download, which is in a zip archive if topics have example images."""
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            content = archive.read(archive.namelist()[0])
    topics = [json.loads(line) for line in content.splitlines()]
    rows = []
    for topic in topics:
        texts = [topic[name] for name in query_fields or TEXT_FIELDS if topic.get(name)]
        query = " ".join(" ".join(texts if query_fields else texts[:1]).split())
        columns = {"qid": topic.pop("id"), "query": query}
        rows.append(columns | dict.fromkeys(TEXT_FIELDS, "") | topic | columns)
    return pd.DataFrame(rows)


def build_score_frame(leaderboard: dict[str, Any], rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Return a row for each run, as `pt.Experiment` does. Estimates have columns of their own."""
    records = []
    for row in rows:
        record = {"rank": row["rank"], "name": row["run"], "team": row["team"]}
        record |= {measure: row["scores"].get(measure) for measure in leaderboard["measures"]}
        for measure, values in (row.get("estimate") or {}).get("scores", {}).items():
            record[f"{measure} estimate"] = values["estimate"]
            record[f"{measure} estimate low"] = values["low"]
            record[f"{measure} estimate high"] = values["high"]
        records.append(record | {name: row[name] for name in RUN_COLUMNS})
    return _add_provenance(pd.DataFrame(records), leaderboard)


def build_topic_score_frame(
    leaderboard: dict[str, Any], records: list[tuple[str, str, str, float]]
) -> pd.DataFrame:
    frame = pd.DataFrame(records, columns=["name", "qid", "measure", "value"])
    return _add_provenance(frame, leaderboard)


def _add_provenance(frame: pd.DataFrame, leaderboard: dict[str, Any]) -> pd.DataFrame:
    """Name the models whose labels the figures use in a column, which survives `to_csv`."""
    estimates = leaderboard.get("estimates") or {}
    models = {*(leaderboard["model_sources"] or ()), *estimates.get("model_sources", ())}
    if models:
        frame["model_labelled_by"] = ", ".join(sorted(models))
    frame.attrs = {name: leaderboard[name] for name in ("release", "qrels_version", "notes")}
    return frame
