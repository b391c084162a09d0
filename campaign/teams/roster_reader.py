"""The parser for rosters: tables with one row per person to invite or per team to create."""

import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.validators import validate_email

from campaign.models import Campaign, Role, Track
from campaign.models.teams import KINDS_WITH_LANGUAGES
from campaign.teams.membership import get_team_key, normalize_name
from cranfield import languages
from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.files import Upload
from cranfield.formats.tables import read_table

Kind = Role.Kind

MAX_ROSTER_ROWS = 1000
COLUMN_ALIASES = {
    "email": "email e_mail mail email_address e_mail_address",
    "name": "name full_name",
    "first_name": "first_name firstname given_name",
    "last_name": "last_name lastname surname family_name",
    "team": "team team_name group",
    "affiliation": "affiliation institution organization organisation",
    "role": "role kind",
    "track": "track",
    "languages": "languages language",
}
COLUMN_BY_ALIAS = {
    alias: column for column, aliases in COLUMN_ALIASES.items() for alias in aliases.split()
}
ROLE_KIND_BY_ALIAS = {
    **{kind.value: kind for kind in Kind},
    **dict.fromkeys(["teammember", "participant", "student"], Kind.MEMBER),
    **dict.fromkeys(["organiser", "coorganizer", "coorganiser"], Kind.ORGANIZER),
    "trackcoordinator": Kind.COORDINATOR,
}
MAX_CELL_LENGTHS = {"email": 254, "name": 200, "team": 100, "affiliation": 200}
# The mailbox format that mail clients copy: Ada Lovelace <ada@example.org>
NAME_AND_EMAIL_PATTERN = re.compile(r"([^<>@]*)<([^<>]*)>")


@dataclass
class RosterEntry:
    email: str
    name: str
    kind: str
    team: str
    affiliation: str
    track: Track | None
    languages: list[str]
    line: int | None = None

    @property
    def key(self) -> tuple[str, str, str, int | None]:
        return self.email, self.kind, get_team_key(self.team), self.track.pk if self.track else None


class InvalidRowError(ValueError):
    """An invalid roster row. `args` is (kind, reason, remedy), as `Report.error` takes them."""


def read_roster(
    campaign: Campaign, upload: File, encoding: str | None = None
) -> tuple[list[RosterEntry], Report]:
    """Return the distinct entries and a report of warnings. Raise InputError for invalid rows."""
    table = read_table(Upload(upload.name or "roster", upload), COLUMN_BY_ALIAS, encoding=encoding)
    report = table.report
    _check_header(table.header or [], report)
    if not 0 < len(table.rows) <= MAX_ROSTER_ROWS:
        reason = f"has {len(table.rows):,} rows below its header"
        raise build_input_error(
            report.file, "size", reason, f"A roster takes 1 to {MAX_ROSTER_ROWS:,} rows."
        )
    tracks = list(campaign.tracks.all())
    tracks_by_name = {track.title.casefold(): track for track in tracks}
    tracks_by_name |= {track.slug.casefold(): track for track in tracks}
    entries: dict[object, tuple[int, RosterEntry]] = {}
    for line, record in table.iterate_records():
        cells = dict.fromkeys(COLUMN_ALIASES, "")
        cells |= {
            COLUMN_BY_ALIAS[key]: normalize_name(record[key])
            for key in record
            if key in COLUMN_BY_ALIAS
        }
        try:
            entry = _parse_entry(cells, tracks_by_name)
        except InvalidRowError as error:
            kind, reason, remedy = error.args
            report.error(kind, reason, remedy, line)
            continue
        entry.line = line
        first_line, first_entry = entries.setdefault(entry.key, (line, entry))
        if (first_entry.name, first_entry.languages) != (entry.name, entry.languages):
            reason = f"{entry.email} is at line {first_line} too, with other details"
            report.error("repeated person", reason, "Keep one row for each role.", line)
    report.raise_errors()
    return [entry for _line, entry in entries.values()], report


def _check_header(header: list[str], report: Report) -> None:
    columns = [COLUMN_BY_ALIAS[name] for name in header if name in COLUMN_BY_ALIAS]
    if not {"email", "team"} & set(columns):
        remedy = "Name the columns in a header row: email, name, team."
        report.error("no header", "has no column named email or team", remedy)
    for column in COLUMN_ALIASES:
        if columns.count(column) > 1:
            report.error("repeated column", f"has several columns for {column}", "Keep one.")
    report.raise_errors()
    for name in header:
        if name not in COLUMN_BY_ALIAS and not name.startswith("column_"):
            remedy = (
                "The supported columns are email, name, team, affiliation, role, track, languages."
            )
            report.warn("unknown column", f"the column {name} was not used", remedy)


def _parse_entry(cells: dict[str, str], tracks_by_name: dict[str, Track]) -> RosterEntry:
    if cells["first_name"] or not cells["name"]:
        cells["name"] = f"{cells['first_name']} {cells['last_name'] or cells['name']}".strip()
    if match := NAME_AND_EMAIL_PATTERN.fullmatch(cells["email"]):
        cells["name"], cells["email"] = cells["name"] or match[1].strip(' "'), match[2]
    email = cells["email"] = cells["email"].lower().removeprefix("mailto:")
    for column, max_length in MAX_CELL_LENGTHS.items():
        if len(cells[column]) > max_length:
            raise InvalidRowError(
                "too long", f"the {column} has over {max_length} characters", "Shorten it."
            )
    kind = _parse_role_kind(cells)
    if email or cells["name"] or kind != Kind.MEMBER:
        try:
            validate_email(email)
        except ValidationError:
            reason = f"“{email}” is not an e-mail address" if email else "has no e-mail address"
            raise InvalidRowError("bad address", reason, "Give each person one address.") from None
    track = tracks_by_name.get(cells["track"].casefold())
    if kind == Kind.COORDINATOR and track is None:
        reason = f"the campaign has no track “{cells['track']}”"
        raise InvalidRowError(
            "unknown track", reason, "Give a coordinator's track by its short name."
        )
    language_codes = _parse_languages(cells["languages"]) if kind in KINDS_WITH_LANGUAGES else []
    if kind == Kind.TRANSLATOR and not language_codes:
        remedy = "In the column languages, list the languages that the translator writes in."
        raise InvalidRowError("no languages", "has a translator without languages", remedy)
    return RosterEntry(
        email=email,
        name=cells["name"],
        kind=kind,
        team=cells["team"],
        affiliation=cells["affiliation"],
        track=track if kind == Kind.COORDINATOR else None,
        languages=language_codes,
    )


def _parse_role_kind(cells: dict[str, str]) -> str:
    kind = ROLE_KIND_BY_ALIAS.get(
        re.sub(r"[\s_-]", "", cells["role"].casefold()).removesuffix("s") or "member"
    )
    if kind is None:
        remedy = "Use member, assessor, translator, coordinator or organizer."
        raise InvalidRowError("unknown role", f"“{cells['role']}” is not a role", remedy)
    if kind == Kind.MEMBER and not cells["team"]:
        remedy = "Name the team in each member's row, or give another role."
        raise InvalidRowError("no team", "has no team", remedy)
    if kind != Kind.MEMBER and cells["team"]:
        remedy = "Give each role a row of its own, with a team only in a member's row."
        raise InvalidRowError(
            "team without a member", f"has both a team and the role {kind}", remedy
        )
    if kind == Kind.ORGANIZER and cells["track"]:
        remedy = "An organizer runs the whole campaign. For one track, use coordinator."
        raise InvalidRowError(
            "organizer of a track", "has both a track and the role organizer", remedy
        )
    return kind


def _parse_languages(cell: str) -> list[str]:
    codes = []
    for segment in filter(None, map(str.strip, re.split(r"[,;/|]", cell))):
        # Spaces may be part of a language name, or separate several codes.
        for label in [segment] if languages.parse_language_label(segment) else segment.split():
            try:
                codes.append(languages.normalize_language(label))
            except ValueError:
                remedy = "Use codes or English names, such as de or German."
                raise InvalidRowError(
                    "unknown language", f"“{label}” is not a language", remedy
                ) from None
    return list(dict.fromkeys(codes))
