"""The display names of a release's runs: the names at release time, or pseudonyms."""

from collections import defaultdict
from itertools import count, product
from random import SystemRandom
from string import ascii_uppercase
from typing import Self

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from runs.models import Release, ReleasedRun, Run
from runs.models.releases import generate_release_secret


def _generate_pseudonyms(runs: QuerySet[Run]) -> dict[Run, tuple[str, str]]:
    """Return a random run name and team name for each run: A1 and A2 of Team A, B1 of Team B."""
    runs_by_team = defaultdict(list)
    for run in runs:
        runs_by_team[run.team_id].append(run)
    teams = list(runs_by_team.values())
    for items in [teams, *teams]:
        SystemRandom().shuffle(items)  # type: ignore[arg-type]
    letters = ("".join(word) for size in count(1) for word in product(ascii_uppercase, repeat=size))
    return {
        run: (f"{letter}{number}", f"Team {letter}")
        for letter, team in zip(letters, teams, strict=False)
        for number, run in enumerate(team, start=1)
    }


def pin_runs(release: Release, runs: QuerySet[Run]) -> None:
    """Add `runs` to a new `release`, under pseudonyms if it is anonymous."""
    if release.is_anonymous:
        names = _generate_pseudonyms(runs)
    else:
        names = {run: (run.name, run.team.name) for run in runs.select_related("team")}
    ReleasedRun.objects.bulk_create(
        ReleasedRun(release=release, run=run, name=name, team_name=team_name)
        for run, (name, team_name) in names.items()
    )


class DisplayNames:
    """The run and team names that a leaderboard shows. Without a release, the current names."""

    def __init__(self, release: Release | None) -> None:
        self.secret = release.secret if release and release.is_anonymous else None
        self.are_pseudonyms = self.secret is not None
        released_runs = (
            ReleasedRun.objects.filter(release=release) if release else ReleasedRun.objects.none()
        )
        rows = list(released_runs.values_list("run", "name", "run__team", "team_name"))
        self.runs = {run: name for run, name, _team, _team_name in rows}
        self.teams = {team: team_name for _run, _name, team, team_name in rows}

    @classmethod
    def generate_pseudonyms(cls, runs: QuerySet[Run]) -> Self:
        """Return random names for `runs` that belong to no release and are not stored."""
        names = cls(None)
        names.secret, names.are_pseudonyms = generate_release_secret(), True
        for run, (name, team_name) in _generate_pseudonyms(runs).items():
            names.runs[run.pk], names.teams[run.team_id] = name, team_name
        return names

    def get_key_and_names(self, run: Run) -> tuple[str, str, str]:
        """Return the (URL key, run name, team name) of `run`."""
        key, name, team = f"r{run.pk}", run.name, run.team.name
        if self.secret:
            # The release has no pseudonyms for late runs that were submitted after it.
            key = self._compute_hmac(key)
            name, team = f"late-{key[:8]}", f"Team {self._compute_hmac(f't{run.team_id}')[:8]}"
        return key, self.runs.get(run.pk, name), self.teams.get(run.team_id, team)

    def _compute_hmac(self, text: str) -> str:
        return salted_hmac("pseudonym", text, self.secret, algorithm="sha256").hexdigest()[:16]
