"""Parsing and validating a campaign's authors, licence and DOI."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.teams.membership import normalize_name

MAX_AUTHOR_COUNT = 200
MAX_AUTHOR_LENGTH = 200
NAME_SUFFIX_PATTERN = re.compile(r"[JS]r\.?|I{2,3}|IV")
DOI_PREFIX_PATTERN = re.compile(r"^(?:doi:\s*|(?:https?://)?(?:dx\.)?doi\.org/)", re.IGNORECASE)
# The DOIs that CITATION.cff allows, without the backslash.
DOI_PATTERN = re.compile(r"10\.[0-9]{4,9}(?:\.[0-9]+)?/[A-Za-z0-9:/_;.()\[\]-]+")
# The licences of data that CITATION.cff 1.2.0 knows by SPDX id. Any other is stated as text.
SPDX_LICENSES = (
    *(
        f"CC-BY{terms}-{version}"
        for terms in ("", "-SA", "-ND", "-NC", "-NC-SA", "-NC-ND")
        for version in ("2.0", "3.0", "4.0")
    ),
    *("CC0-1.0", "PDDL-1.0", "ODbL-1.0", "ODC-By-1.0", "CDLA-Permissive-1.0", "CDLA-Sharing-1.0"),
    *("Apache-2.0", "MIT", "BSD-2-Clause", "BSD-3-Clause", "GPL-3.0-only", "GPL-3.0-or-later"),
)
SPDX_LICENSE_BY_KEY = {name.casefold(): name for name in SPDX_LICENSES}


class AuthorName(NamedTuple):
    """A person's name, or with an empty `given_names`, a name that is kept whole."""

    family_names: str
    given_names: str = ""
    suffix: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.given_names, self.family_names, self.suffix]))


def parse_author(text: str) -> AuthorName:
    """Parse "Family, Given", "Family, Jr., Given", "{Any, text}" or a name without a comma."""
    if text.startswith("{") and text.endswith("}"):
        parts = [text[1:-1].strip()]
    else:
        parts = [part.strip() for part in text.split(",")]
    if len(parts) == 3 and NAME_SUFFIX_PATTERN.fullmatch(parts[1]) and all(parts):
        return AuthorName(parts[0], parts[2], parts[1])
    if len(parts) > 2 or not all(parts):
        reason = _(
            "“%s” is not one author. Write each as “Peters, Carol”, and an organization whose name "
            "has a comma in {braces}."
        )
        raise ValidationError({"authors": reason % text})
    return AuthorName(*parts)


def normalize_authors(authors: list[str]) -> list[str]:
    """Return the names with whitespace collapsed, and without empty or repeated ones."""
    names = list(filter(None, map(normalize_name, authors)))
    if len(names) > MAX_AUTHOR_COUNT or any(len(name) > MAX_AUTHOR_LENGTH for name in names):
        reason = _("Give at most %(count)d authors, each of at most %(length)d characters.")
        params = {"count": MAX_AUTHOR_COUNT, "length": MAX_AUTHOR_LENGTH}
        raise ValidationError({"authors": reason % params})
    return list({parse_author(name): name for name in names}.values())


def normalize_doi(doi: str) -> str:
    """Return the bare DOI for `doi`, which may be empty, a doi.org URL or have the prefix doi:."""
    bare_doi = unquote(DOI_PREFIX_PATTERN.sub("", doi.strip()))
    if doi.strip() and not DOI_PATTERN.fullmatch(bare_doi):
        reason = _("The DOI must have the form 10.5281/zenodo.1234567, got “%s”.")
        raise ValidationError({"doi": reason % doi})
    return bare_doi


def normalize_license(name: str) -> str:
    """Return the SPDX id for a spelling such as "cc by 4.0", and otherwise `name`."""
    name = normalize_name(name)
    return SPDX_LICENSE_BY_KEY.get(name.replace(" ", "-").casefold(), name)


CITATION_FIELD_NORMALIZERS: dict[str, Callable[[Any], Any]] = {
    "authors": normalize_authors,
    "license": normalize_license,
    "doi": normalize_doi,
}
