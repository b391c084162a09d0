"""The template tag that shows a generated run's settings."""

from collections.abc import Iterator
from typing import Any

from django import template
from django.utils.translation import gettext_lazy as _

from cranfield import languages
from runs.models import Recipe, Run

register = template.Library()
LABELS = {
    "translated_topics": _("Translated topics"),
    "merge": _("Merging"),
    "trained_on": _("Trained on"),
    "visual": _("Visual search"),
    "example_images": _("Example images"),
    "fusion": _("Fusion"),
    "dictionaries": _("SHA-256 of dictionaries"),
    "topics": _("SHA-256 of the wordings"),
    "imports": _("SHA-256 of imports"),
}


def _flatten_settings(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten_settings(value)
        elif value not in ("", []):
            yield name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _build_sections(settings: dict[str, Any]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for search in settings.get("searches", []):
        title = _("Search in %s") % languages.get_language_name(search["indexing"]["language"])
        yield title, list(_flatten_settings(search))
    for name, label in LABELS.items():
        if value := settings.get(name):
            yield (
                str(label),
                list(_flatten_settings(value if isinstance(value, dict) else {"": value})),
            )


@register.inclusion_tag("runs/baselines/recipe.html", takes_context=True)
def run_recipe(context: dict[str, Any], run: Run) -> dict[str, Any]:
    recipe = Recipe.objects.filter(run=run).first() if run.submission_id is None else None
    if recipe is None or not run.task.track.is_overseen_by(context["request"].user):
        return {}
    return {"run": run, "parts": recipe.parts, "sections": list(_build_sections(recipe.settings))}
