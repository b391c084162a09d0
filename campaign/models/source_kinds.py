"""The registry of kinds of imported judgment source. Forms and the API offer these."""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _


@dataclass(frozen=True)
class SourceKind:
    label: str | Promise
    # A model's grades have lower precedence than human grades, are included in qrels only if
    # selected, and are marked as model-labelled everywhere.
    is_model: bool


# The keys are stored in imports and qrels versions, and have at most 10 characters.
SOURCE_KINDS = {
    "people": SourceKind(_("People"), is_model=False),
    "model": SourceKind(_("A model"), is_model=True),
}
DEFAULT_SOURCE_KIND = "people"


def get_source_kind_choices() -> list[tuple[str, str]]:
    return [(name, str(kind.label)) for name, kind in SOURCE_KINDS.items()]


def is_model_kind(name: str) -> bool:
    """Return whether `name` is a model's kind. A version's `assessors` source is not."""
    return name in SOURCE_KINDS and SOURCE_KINDS[name].is_model
