"""The campaign file's schema, its validation, and the line numbers for its errors."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from campaign.track_types import TRACK_TYPES
from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.encodings import decode_text
from cranfield.formats.files import read_bytes
from poolhouse.campaign_file.track_types import CAMPAIGN_FILE_EXTENSIONS

MAX_BYTES = 2**24
# For each split, the keys of its topics and of its qrels.
SPLIT_KEYS = {"test": ("topics", "qrels"), "training": ("training_topics", "training_qrels")}

KeyPath = tuple[str | int, ...]
Section = dict[str, Any]


@dataclass(frozen=True)
class TableSchema:
    keys: dict[str, Any]
    required: tuple[str, ...] = ()

    def extend(self, keys: Mapping[str, Any]) -> TableSchema:
        return TableSchema({**self.keys, **keys}, self.required)


@dataclass(frozen=True)
class MappingSchema:
    """A TOML table with user-defined keys, whose values all have the schema `value`."""

    value: Any


RUN_SCHEMA = TableSchema(
    dict.fromkeys(["name", "team", "topic_language", "topic_fields", "construction"], str)
    | dict.fromkeys(["modality", "description", "code_url", "origin"], str)
    | {"allow_unknown_documents": bool}
    | {"file": Path, "query_ms": float, "is_late": bool, "answers": MappingSchema(str)},
    required=("team", "file"),
)
TASK_SCHEMA = TableSchema(
    {"title": str, "runs": [RUN_SCHEMA], "opens_at": datetime, "deadline": datetime}
    | dict.fromkeys(["topic_languages", "collections", "topics", "measures", "questions"], [str])
    | {"candidates": Path}
    | dict.fromkeys(["opens_at_zone", "deadline_zone"], str)
    | dict.fromkeys(["depth", "relevance_level", "quota", "daily_quota"], int)
    | dict.fromkeys(["drop_topics_without_relevant", "live_training_scores", "stays_open"], bool),
    required=("topic_languages", "collections"),
)
ID_MAPPING_SCHEMA = TableSchema(
    {"file": Path, "passage_separator": str, "prefix": str, "member_first": bool}
)
TRACK_SCHEMA = TableSchema(
    dict.fromkeys(["title", "kind", "guidelines", "qrels_source", "training_qrels_source"], str)
    | dict.fromkeys(["topics", "training_topics"], MappingSchema(Path))
    | dict.fromkeys(["qrels", "training_qrels"], Path)
    | {"qrels_model_judges": [str], "training_qrels_model_judges": [str]}
    | {"example_images": MappingSchema([Path])}
    | dict.fromkeys(["topics_release_at", "training_release_at"], datetime)
    | dict.fromkeys(["topics_release_at_zone", "training_release_at_zone"], str)
    | dict.fromkeys(["qrels_by_model", "training_qrels_by_model", "strip_topic_zeros"], bool)
    | {
        "grades": MappingSchema(str),
        "left_out": MappingSchema([str]),
        "id_mapping": ID_MAPPING_SCHEMA,
        "pool_depth": int,
        "tasks": MappingSchema(TASK_SCHEMA),
    }
)
COLLECTION_SCHEMA = TableSchema(
    dict.fromkeys(["title", "language", "id_prefix", "encoding"], str)
    | {"files": [Path], "is_restricted": bool, "is_partial": bool},
    required=("language",),
)
CAMPAIGN_SCHEMA = TableSchema(
    dict.fromkeys(["slug", "title", "summary", "guidelines", "time_zone", "registration"], str)
    | {"members_may_assess": bool, "organizers_team": str}
    | {"authors": [str], "year": int, "license": str, "doi": str}
    | {"collections": MappingSchema(COLLECTION_SCHEMA), "tracks": MappingSchema(TRACK_SCHEMA)},
    required=("slug",),
)
TYPE_DESCRIPTIONS = {
    str: "text in quotes",
    Path: "a path in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    datetime: "a date and time with its offset, such as 2027-05-01T23:59:00-12:00",
}


def get_type_task_keys() -> dict[str, Any]:
    """Return the schema of each key that a track type adds to TASK_SCHEMA."""
    return {name: int for track_type in TRACK_TYPES.values() for name in track_type.task_settings}


def build_file_schema() -> TableSchema:
    """Return CAMPAIGN_SCHEMA with the keys of all track types."""
    task_schema = TASK_SCHEMA.extend(get_type_task_keys())
    track_schema = TRACK_SCHEMA.extend({"tasks": MappingSchema(task_schema)})
    for extension in CAMPAIGN_FILE_EXTENSIONS.values():
        track_schema = track_schema.extend(extension.keys)
    return CAMPAIGN_SCHEMA.extend({"tracks": MappingSchema(track_schema)})


class CampaignFile:
    """A parsed campaign file. Raises InputError for an unknown key, wrong type or missing path."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = Report(str(path))
        # A cache of the SHA-256 of each file or directory that this file names.
        self.path_digests: dict[Path, str] = {}
        self.text = decode_text(read_bytes(path, MAX_BYTES, "a campaign file's size"), self.report)
        try:
            parsed = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            match = re.search(r"line (\d+)", str(error))
            remedy = "Correct the TOML."
            raise build_input_error(
                str(path), "syntax", str(error), remedy, match and int(match[1])
            ) from error
        except RecursionError:
            reason, remedy = "its tables or lists are nested too deeply", "Remove the nesting."
            raise build_input_error(
                str(path), "syntax", reason, remedy, self._find_deepest_line()
            ) from None
        except ValueError as error:  # from int(), past Python's limit on digits
            match = re.search(r"[0-9_]{100}", self.text)
            line_number = match and self.text.count("\n", 0, match.start()) + 1
            reason, remedy = "a number has too many digits", "Shorten it."
            raise build_input_error(str(path), "syntax", reason, remedy, line_number) from error
        self.content = self._validate_value(parsed, build_file_schema(), ())
        self.report.raise_errors()

    def build_error(self, keys: KeyPath, reason: str) -> InputError:
        """Return an InputError with `reason`, located at the line of `keys`."""
        return build_input_error(
            str(self.path),
            "refused",
            f"{format_key_path(keys)}: {reason.rstrip('.')}",
            "",
            self.find_line_number(keys),
        )

    def _find_deepest_line(self) -> int:
        """Estimate the line with the deepest nesting, by counting brackets and a key's dots."""
        depth, depths = 0, []
        for line in self.text.split("\n"):
            opening_count = line.count("[") + line.count("{")
            depths.append(depth + opening_count + line.partition("=")[0].count("."))
            depth += opening_count - line.count("]") - line.count("}")
        return depths.index(max(depths)) + 1

    def _report_error(self, kind: str, keys: KeyPath, reason: str, remedy: str) -> None:
        self.report.error(kind, reason, remedy, self.find_line_number(keys))

    def _validate_value(self, value: Any, schema: Any, keys: KeyPath) -> Any:
        if isinstance(schema, TableSchema) and isinstance(value, dict):
            return self._validate_table(value, schema, keys)
        if isinstance(schema, MappingSchema) and isinstance(value, dict):
            return {
                key: self._validate_value(value[key], schema.value, (*keys, key)) for key in value
            }
        if isinstance(schema, list) and isinstance(value, list):
            return [
                self._validate_value(item, schema[0], (*keys, index))
                for index, item in enumerate(value)
            ]
        if schema is Path and isinstance(value, str):
            path = self.path.parent / value
            if not path.exists():
                remedy = "Paths are relative to the campaign file."
                self._report_error(
                    "missing file", keys, f"{format_key_path(keys)}: there is no {path}", remedy
                )
            return path
        is_naive = isinstance(value, datetime) and value.tzinfo is None
        if (type(value) is not schema or is_naive) and (type(value), schema) != (int, float):
            expected = TYPE_DESCRIPTIONS[schema] if isinstance(schema, type) else "a table"
            expected = "a list in [brackets]" if isinstance(schema, list) else expected
            self._report_error(
                "wrong type", keys, f"{format_key_path(keys)} must be {expected}", ""
            )
        return value

    def _validate_table(
        self, table: dict[str, Any], schema: TableSchema, keys: KeyPath
    ) -> dict[str, Any]:
        validated_table = {}
        for key, value in table.items():
            if key in schema.keys:
                validated_table[key] = self._validate_value(value, schema.keys[key], (*keys, key))
            else:
                close_matches = get_close_matches(key, schema.keys, 1)
                remedy = (
                    f"Did you mean {close_matches[0]}?"
                    if close_matches
                    else f"Use {', '.join(schema.keys)}."
                )
                key_path = (*keys, key)
                self._report_error(
                    f"unknown key {key}",
                    key_path,
                    f"unknown key {format_key_path(key_path)}",
                    remedy,
                )
        for key in schema.required:
            if key not in table:
                self._report_error(
                    "missing key", keys, f"{format_key_path((*keys, key))} is missing", "Add it."
                )
        return validated_table

    def find_line_number(self, keys: KeyPath) -> int:
        """Estimate the line of `keys` by text search, because tomllib records no positions."""
        position = 0
        for index, key in enumerate(keys):
            if isinstance(key, str):
                key_pattern = rf"""(?:^|(?<=[\s.\[{{,]))["']?{re.escape(key)}["']?\s*[=.\]]"""
                match = re.compile(key_pattern, re.MULTILINE).search(self.text, position)
                position = match.start() if match else position
            elif keys[index - 1] == "runs":
                run_starts = list(re.compile(r"\{|runs\]\]").finditer(self.text, position))
                position = run_starts[key].start() if key < len(run_starts) else position
        return self.text.count("\n", 0, position) + 1


def format_key_path(keys: KeyPath) -> str:
    segments = (f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in keys)
    return "".join(segments).lstrip(".")
