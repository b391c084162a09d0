"""Measures of ranked runs. Each is a registered function, documented by its docstring."""

from cranfield.measures import binary, diversity, graded, incomplete, multilingual, sampled, sets
from cranfield.measures.names import build_trec_eval_arguments, parse_measures
from cranfield.measures.registry import MEASURE_REGISTRY, Measure, MeasureDefinition, MeasureError

__all__ = [
    "MeasureDefinition",
    "Measure",
    "MeasureError",
    "list_measure_definitions",
    "parse_measures",
    "build_trec_eval_arguments",
]

FAMILIES = {
    "Relevant or not": binary,
    "Graded relevance": graded,
    "Incomplete judgments": incomplete,
    "Stratified samples": sampled,
    "Diversity": diversity,
    "Languages": multilingual,
    "Sets and counts": sets,
}


def list_measure_definitions(family: str | None = None) -> list[MeasureDefinition]:
    """Return every measure definition, or those of `family`, which is a key of FAMILIES."""
    modules = [module.__name__ for name, module in FAMILIES.items() if family in (None, name)]
    return [
        definition
        for name in modules
        for definition in MEASURE_REGISTRY
        if definition.function.__module__ == name
    ]
