"""The three-way comparison of the campaign file, the site, and what was last loaded."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from campaign.documents.imports import compute_path_sha256
from campaign.models import Campaign
from campaign.models.imports import LoadRecord
from campaign.topics.changes import compute_digest
from cranfield.diagnostics import Report, escape_unprintable
from poolhouse.campaign_file.history import AuditHistory
from poolhouse.campaign_file.schema import CampaignFile, KeyPath, Section

MergeSide = Literal["file", "site"]
ALL_KEYS = "all"
KEYS_BY_FIELD = {
    "only_topics": ["topics"],
    "images": [],
    "withhold_results": [],
    NON_FIELD_ERRORS: [],
}
MAX_LISTED_CONFLICTS = 100
MAX_LISTED_NAMES = 10
MAX_VALUE_LENGTH = 200


@dataclass(frozen=True)
class KeyLocation:
    """`label` names a value in the output and in options. `keys` locate its line in the file."""

    label: str = ""
    keys: KeyPath = ()

    def join(self, *names: str) -> KeyLocation:
        """Return the location of a nested TOML key."""
        return KeyLocation(self.extend(*names).label, (*self.keys, *names))

    def extend(self, *names: str) -> KeyLocation:
        """Return the location of a value that has no TOML key of its own, such as a topic."""
        return KeyLocation(".".join(filter(None, (self.label, *names))), self.keys)


class CampaignMerge:
    """One pass over a campaign file.

    `load` makes two passes with the same code. The first stores nothing, and collects
    `change_lines` and `conflicts`. The second (`is_applying`) repeats each comparison just before
    it stores the value, and raises InputError on a conflict, so that an edit made between the
    passes is not overwritten.
    """

    def __init__(
        self,
        file: CampaignFile,
        campaign: Campaign,
        overrides: Mapping[str, MergeSide],
        print_message: Callable[[str], None],
        *,
        is_applying: bool,
    ) -> None:
        self.file, self.campaign, self.overrides = file, campaign, overrides
        self.print_message, self.is_applying = print_message, is_applying
        self.change_lines: list[str] = []
        self.conflicts = Report(str(file.path))
        self.used_overrides: set[str] = set()
        self.history = AuditHistory(campaign)
        records = LoadRecord.objects.filter(campaign=campaign.pk or 0)
        self.records = {(record.kind, record.name): record for record in records}
        # Whether values may have been loaded without a record. The first complete load ends that.
        self.is_legacy = (
            "complete" not in self.get_record("campaign").digests and self.history.was_loaded()
        )
        # Whether this pass stored documents, tasks, topics or keys, which qrels versions pin.
        self.has_changed_qrels_inputs = False

    def get_record(self, kind: str, name: str = "") -> LoadRecord:
        return self.records.setdefault((kind, name), LoadRecord(kind=kind, name=name))

    def save_record(self, record: LoadRecord) -> None:
        if self.is_applying:
            record.campaign = self.campaign
            record.save()

    def get_path_digest(self, path: Path) -> str:
        if path not in self.file.path_digests:
            self.file.path_digests[path] = compute_path_sha256(path)
        return self.file.path_digests[path]

    def compute_section_digest(self, section: Section) -> str:
        """Return a digest of `section`, in which each path is replaced by its content's digest."""

        def replace_paths(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: replace_paths(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(replace_paths, value))
            return self.get_path_digest(value) if isinstance(value, Path) else value

        return compute_digest(replace_paths(section))

    @contextmanager
    def locate_errors(self, location: KeyLocation) -> Iterator[None]:
        """Turn a ValidationError into an InputError at the line of `location`."""
        try:
            yield
        except ValidationError as error:
            field = next(iter(getattr(error, "error_dict", [NON_FIELD_ERRORS])))
            keys = (*location.keys, *KEYS_BY_FIELD.get(field, [field]))
            reasons = error.message_dict[field] if hasattr(error, "error_dict") else error.messages
            raise self.file.build_error(keys, " ".join(reasons)) from error

    def print_warnings(self, report: Report) -> None:
        for line in report.lines() if self.is_applying else ():
            self.print_message(line)

    def list_additions(self, location: KeyLocation, names: list[str]) -> None:
        if names:
            omitted_count = len(names) - MAX_LISTED_NAMES
            text = ", ".join(names[:MAX_LISTED_NAMES]) + (
                f" and {omitted_count:,} more" * (omitted_count > 0)
            )
            self.list_action("add", location, text)

    def list_action(self, action: str, location: KeyLocation, text: str) -> None:
        self.change_lines.append(escape_unprintable(f"{action} {location.label}: {text}"))

    def compare(
        self,
        record: LoadRecord,
        key: str,
        location: KeyLocation,
        file_value: Any,
        site_value: Any,
        *,
        default: Any = None,
        was_edited: Callable[[], bool],
    ) -> bool:
        """Return whether to store `file_value`, and make it the base under `key` in `record`.

        With no base, the site counts as changed if `site_value` is not `default` or, in a legacy
        campaign, if `was_edited` says so.
        """
        base, file_digest = record.digests.get(key), compute_digest(file_value)
        site_digest = compute_digest(site_value)
        record.digests[key] = file_digest
        if file_digest == site_digest:
            return False
        if base:
            site_changed = site_digest != base
        else:
            site_changed = was_edited() if self.is_legacy else site_value != default
        return self.resolve(
            location,
            *format_values(file_value, site_value),
            file_changed=file_digest != base,
            site_changed=site_changed,
        )

    def resolve(
        self,
        location: KeyLocation,
        file_text: str,
        site_text: str,
        *,
        file_changed: bool,
        site_changed: bool,
    ) -> bool:
        """Return whether the file wins, for a value in which the file and the site differ."""
        side = self._get_override(location)
        if side == "file" or (file_changed and not site_changed):
            self.list_action("change", location, f"{site_text} -> {file_text}")
            return True
        if side == "site" or not file_changed:
            self.list_action(
                "keep", location, f"the site has {site_text}, the file has {file_text}"
            )
        else:
            self._report_conflict(location, file_text, site_text)
        return False

    def resolve_absent(
        self, location: KeyLocation, *, was_loaded: bool, file_changed: bool, deletion_action: str
    ) -> bool:
        """Return whether to create an object that the file has and the site lacks."""
        if not was_loaded and not (self.is_legacy and self.history.has_action(deletion_action)):
            return True
        site_text = "none (deleted)" if was_loaded else "none (possibly deleted)"
        file_text = "a changed entry" if was_loaded and file_changed else "an entry"
        return self.resolve(
            location, file_text, site_text, file_changed=file_changed, site_changed=True
        )

    def _get_override(self, location: KeyLocation) -> MergeSide | None:
        """Return the side that the longest key which is a prefix of `location.label` chose."""
        matches = [key for key in self.overrides if f"{location.label}.".startswith(f"{key}.")]
        key = max(matches, key=len, default=ALL_KEYS)
        self.used_overrides.add(key)
        return self.overrides.get(key)

    def _report_conflict(self, location: KeyLocation, file_text: str, site_text: str) -> None:
        reason = f"conflict in {location.label}: the file has {file_text}, the site has {site_text}"
        key = shlex.quote(escape_unprintable(location.label))
        remedy = f"Make them equal, or load with --use-file {key} or --keep-site {key}."
        # A report prints only the first few problems of one kind.
        is_listed = len(self.conflicts.problems) < MAX_LISTED_CONFLICTS
        kind = f"conflict in {key}" if is_listed else "conflict"
        self.conflicts.error(kind, reason, remedy, self.file.find_line_number(location.keys))
        if self.is_applying:
            self.conflicts.raise_errors()


def format_values(*values: Any) -> list[str]:
    """Return each value as JSON. Long values are cut to the part where they start to differ."""
    texts = [
        "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)
        for value in values
    ]
    if max(map(len, texts)) <= MAX_VALUE_LENGTH:
        return texts
    columns = enumerate(zip(*texts, strict=False))
    prefix_length = next(
        (index for index, column in columns if len(set(column)) > 1), min(map(len, texts))
    )
    start = max(prefix_length - MAX_VALUE_LENGTH // 4, 0)
    end = start + MAX_VALUE_LENGTH
    return ["…" * (start > 0) + text[start:end] + "…" * (len(text) > end) for text in texts]
