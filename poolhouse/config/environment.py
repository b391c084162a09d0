"""Reading settings from environment variables: literally, and with errors that name them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from django.core.exceptions import ImproperlyConfigured

PREFIX = "POOLHOUSE_"
VARIABLE_REFERENCE = re.compile(r"\$+\{?(\w+)\}?", re.ASCII)
CONVENTIONAL_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")
# Kubernetes defines these for every service whose name starts with "poolhouse".
KUBERNETES_VARIABLE = re.compile(r"\w+_(SERVICE_(HOST|PORT\w*)|PORT(_\d+_(TCP|UDP|SCTP)\w*)?)")
MAX_INTEGER = 10**18
MISSPELLING_SIMILARITY = 0.75


class Environment:
    """Records each name that is read, so that other POOLHOUSE_ variables can be reported.

    An empty variable counts as unset.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self.known_names: set[str] = set()

    def get_text(self, name: str, default: str = "") -> str:
        self.known_names.add(name)
        value = self.variables.get(name, "")
        # Taken literally, an unexpanded reference would be a secret that anyone can guess.
        reference = VARIABLE_REFERENCE.fullmatch(value)
        if reference and (
            reference[1] in self.variables or CONVENTIONAL_NAME.fullmatch(reference[1])
        ):
            raise ImproperlyConfigured(
                f"{name} looks like a reference to another variable, which Poolhouse does not "
                "expand. Set it to the value itself."
            )
        return value or default

    def get_integer(
        self, name: str, default: int, *, minimum: int = 1, maximum: int = MAX_INTEGER
    ) -> int:
        text = self.get_text(name, str(default)).strip()
        if not re.fullmatch(r"-?[0-9]{1,30}", text):
            raise ImproperlyConfigured(f"{name} must be an integer with no unit, got {text!r}.")
        if int(text) < minimum:
            raise ImproperlyConfigured(f"{name} must be at least {minimum}, got {text}.")
        if int(text) > maximum:
            raise ImproperlyConfigured(f"{name} must be at most {maximum}, got {text}.")
        return int(text)

    def get_choice(self, name: str, choices: Sequence[str], default: str = "") -> str:
        """Return the member of `choices` that the variable names, in any letter case."""
        if not (text := self.get_text(name)):
            return default
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, got {text!r}.")

    def check_unread_variables(self, other_names: Iterable[str]) -> list[str]:
        """Return the POOLHOUSE_ variables that were not read and are not in `other_names`.

        Raises ImproperlyConfigured for one that resembles a known name.
        """
        self.known_names.update(other_names)
        names_by_suffix = {name.removeprefix(PREFIX): name for name in self.known_names}
        unknown_names = sorted(
            name
            for name, value in self.variables.items()
            if value and name.upper().startswith(PREFIX) and name not in self.known_names
            if not KUBERNETES_VARIABLE.fullmatch(name)
        )
        for name in unknown_names:
            suffix = name.upper().removeprefix(PREFIX)
            if matches := get_close_matches(suffix, names_by_suffix, 1, MISSPELLING_SIMILARITY):
                raise ImproperlyConfigured(
                    f"{name} is not a setting. Rename it to {names_by_suffix[matches[0]]}, "
                    "or unset it."
                )
        return unknown_names
