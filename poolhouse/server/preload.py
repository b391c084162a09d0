"""One-time work that a web process does after it starts, so that no request has to do it."""

import gc
from importlib import import_module
from itertools import chain

from django.conf import settings
from django.template.loader import get_template
from django.urls import URLPattern, URLResolver, get_resolver
from django.utils import translation

lazy from cranfield.languages import get_language_name
lazy from cranfield.tokenizer import tokenize_texts
lazy from poolhouse.track_types.registry import DEFINITIONS

# Lazily imported modules that pages need, most widely used first.
PRELOADED_MODULES = [
    "allauth.account.auth_backends",
    "django.contrib.messages.storage.fallback",
    "babel.dates",
    "campaign.documents.reader",
    "poolhouse.overview.checklist",
    "poolhouse.overview.schedule",
    "numpy.random",
    "scipy.special",
    "runs.baselines.index_store",
    "runs.plots.rendering",
]


def preload_modules() -> None:
    """Compile URL patterns and templates, and load slow modules and data, in about two seconds."""
    _compile_url_patterns(get_resolver())
    # Both load tables on their first call.
    get_language_name(settings.LANGUAGE_CODE)
    tokenize_texts([], settings.LANGUAGE_CODE)
    for directory in settings.TEMPLATES[0]["DIRS"]:  # type: ignore[attr-defined]
        for path in directory.rglob("*.html"):
            get_template(path.relative_to(directory).as_posix())
    type_modules = (definition.preloaded_modules for definition in DEFINITIONS.values())
    for name in chain(*type_modules, PRELOADED_MODULES):
        import_module(name)
    # Django keeps compiled URL patterns by language.
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            _compile_url_patterns(get_resolver())
    # Exclude these objects from full garbage collections, which pause every request.
    gc.freeze()


def _compile_url_patterns(entry: URLResolver | URLPattern) -> None:
    _ = entry.pattern.regex
    if isinstance(entry, URLResolver):
        _ = entry.reverse_dict
        for child in entry.url_patterns:
            _compile_url_patterns(child)
