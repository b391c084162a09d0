"""Parsing of measure names, in trec_eval's notation and in that of ir_measures."""

# difflib is needed only to suggest a name after an error.
__lazy_modules__ = ["difflib"]

import math
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from cranfield.measures.registry import (
    MEASURE_REGISTRY,
    REQUIRED,
    Measure,
    MeasureDefinition,
    MeasureError,
)

RUN_ID = "runid"
_COUNTS = f"{RUN_ID} num_q num_ret num_rel num_rel_ret"
_OFFICIAL = f"{_COUNTS} map gm_map Rprec bpref recip_rank iprec_at_recall P"
_SET = "set_P set_relative_P set_recall set_map set_F"
# Each group lists its measures in trec_eval's output order.
MEASURE_GROUPS = {
    "official": _OFFICIAL.split(),
    "set": f"{_COUNTS} utility {_SET}".split(),
    "all_trec": f"""{_OFFICIAL} recall infAP gm_bpref Rprec_mult utility 11pt_avg ndcg ndcg_cut
        map_cut relative_P success {_SET} num_nonrel_judged_ret rbp rbp_resid unj""".split(),
}
UNSUPPORTED_MEASURES = ("G", "binG", "ndcg_rel", "Rndcg", "relstring")
MAX_PARAMETER_VALUE = 10**12

IR_MEASURES_NAME = re.compile(
    r"(?P<name>[\w-]+) *(?:\((?P<arguments>.*)\))? *(?:@ *(?P<cutoff>\S+))?"
)
ARGUMENT = re.compile(r" *(\w+) *= *(\{[^{}]*\}|\[[^][]*\]|\([^()]*\)|[^,]*?) *(?:,|$)")


def _parse_number(
    text: str,
    low: float = -MAX_PARAMETER_VALUE,
    high: float = MAX_PARAMETER_VALUE,
    kind: type = float,
) -> Any:
    if not low <= (value := kind(text)) <= high:
        raise ValueError(text)
    return value


def _parse_numbers(
    text: str, low: float = -MAX_PARAMETER_VALUE, high: float = MAX_PARAMETER_VALUE
) -> tuple[float, ...]:
    return tuple(_parse_number(item, low, high) for item in text.strip("[]()").split(","))


def _parse_weights(text: str) -> tuple[float, ...]:
    first, second, third, fourth = _parse_numbers(text)
    return first, second, third, fourth


def _parse_gains(text: str) -> dict[int, float]:
    pairs = (re.split("[:=]", pair) for pair in text.strip("{}").split(","))
    return {_parse_number(grade, 0, kind=int): _parse_number(gain) for grade, gain in pairs}


# Each parameter's parser, and the description of valid values for its error message.
PARAMETERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "k": (lambda text: _parse_number(text, 1, kind=int), "a whole number from 1"),
    "rel": (lambda text: _parse_number(text, 0, kind=int), "a whole number from 0"),
    "recall": (lambda text: _parse_number(text, 0, 1), "a number from 0 to 1"),
    "alpha": (lambda text: _parse_number(text, 0, 1), "a number from 0 to 1"),
    "p": (lambda text: _parse_number(text, 0, math.nextafter(1, 0)), "a number from 0 to below 1"),
    "multiple": (lambda text: _parse_number(text, 0, 10**6), "a number from 0"),
    "beta": (lambda text: _parse_number(text, 0), "a number from 0"),
    "b": (lambda text: _parse_number(text, 0), "a number from 0"),
    "points": (
        lambda text: _parse_numbers(text, 0, 1),
        "numbers from 0 to 1, such as [0.2,0.5,0.8]",
    ),
    "weights": (_parse_weights, "four numbers, such as [1,-1,0,0]"),
    "gains": (_parse_gains, "a gain for each grade, such as {1:1,2:5}"),
    "dcg": ({"log2": "log2", "exp-log2": "exp-log2"}.__getitem__, "log2 or exp-log2"),
    "lang": (str, "a language"),
    "judged_only": (lambda text: {"true": True, "false": False}[text.lower()], "True or False"),
}


def parse_measures(names: Iterable[str]) -> list[Measure]:
    """Parse `names` into distinct measures. One trec_eval name may expand to several.

    Raises MeasureError for an unknown name or an invalid parameter.
    """
    measures = [
        measure
        for name in _expand_measure_groups(names)
        if name != RUN_ID
        for measure in _parse_measure_name(name)
    ]
    return list({measure.name: measure for measure in measures}.values())


def is_run_id_requested(names: Iterable[str]) -> bool:
    """Return whether `names` include runid, the run's tag, which trec_eval treats as a measure."""
    return RUN_ID in _expand_measure_groups(names)


def sort_in_trec_eval_order(measures: list[Measure]) -> list[Measure]:
    """Sort `measures` in trec_eval's output order, unless one has a name that it lacks."""
    sort_keys = {}
    for measure in measures:
        definition = measure.definition
        cutoff = measure.arguments.get(definition.cutoff or "")
        name = definition.trec_name if cutoff is None else definition.trec_series
        if name is None or not f"{measure.name}_".startswith(f"{name}_"):
            return measures
        sort_keys[measure.name] = MEASURE_GROUPS["all_trec"].index(name), cutoff or 0
    return sorted(measures, key=lambda measure: sort_keys[measure.name])


def build_trec_eval_arguments(measures: Iterable[Measure]) -> list[str]:
    """Return the `-m` values for those of `measures` that trec_eval 9 has.

    trec_eval uses only the first `-m P.5` and ignores a later `-m P.10`, so cutoffs are joined.
    """
    parameters_by_name: dict[str, list[str]] = {}
    for measure in measures:
        if measure.trec_eval is None:
            continue
        name, _, parameters = measure.trec_eval.partition(".")
        cutoffs = parameters_by_name.setdefault(name, [parameters])
        if name == measure.definition.trec_series and parameters not in cutoffs:
            cutoffs.append(parameters)
    return [
        f"{name}.{','.join(values)}".removesuffix(".")
        for name, values in parameters_by_name.items()
    ]


def _expand_measure_groups(names: Iterable[str]) -> list[str]:
    names = [names] if isinstance(names, str) else names
    stripped_names = [str(name).strip() for name in names]
    return [
        member for name in stripped_names for member in MEASURE_GROUPS.get(name.lower(), [name])
    ]


@lru_cache(maxsize=1024)
def _parse_measure_name(measure_name: str) -> list[Measure]:
    name, _, parameters = measure_name.partition(".")
    for definition in MEASURE_REGISTRY:
        if name == definition.trec_series:
            return _parse_cutoff_series(measure_name, definition, parameters)
        if name == definition.trec_name:
            return [_parse_dotted_name(measure_name, definition, parameters)]
    if match := IR_MEASURES_NAME.fullmatch(measure_name):
        for definition in MEASURE_REGISTRY:
            accepted_names = [definition.name, *definition.aliases, *definition.trec_names]
            if match["name"].lower() in map(str.lower, accepted_names):
                return [
                    _parse_ir_measures_name(
                        measure_name, definition, match["arguments"], match["cutoff"]
                    )
                ]
    # The names that trec_eval prints, such as P_10 and set_F_0.5.
    name, _, parameters = measure_name.rpartition("_")
    for definition in MEASURE_REGISTRY:
        if name == definition.trec_series and parameters[:1].isdigit():
            return [_build_measure(measure_name, definition, {definition.cutoff or "": parameters})]
        if (
            name == definition.trec_name
            and definition.trec_parameter
            and measure_name not in UNSUPPORTED_MEASURES
        ):
            return [_parse_dotted_name(f"{name}.{parameters}", definition, parameters)]
    raise MeasureError(_format_unknown_measure_message(measure_name))


def _parse_cutoff_series(
    measure_name: str, definition: MeasureDefinition, parameters: str
) -> list[Measure]:
    parameter = definition.cutoff or ""
    cutoff_texts = parameters.split(",") if parameters else map(str, definition.trec_cutoffs)
    measures: dict[str, Measure] = {}
    for cutoff in sorted(
        _parse_parameter_value(measure_name, parameter, text) for text in cutoff_texts
    ):
        label = f"{cutoff}" if parameter == "k" else f"{cutoff:.2f}"
        if f"{definition.trec_series}_{label}" in measures:
            label = f"{cutoff}"
        name = f"{definition.trec_series}_{label}"
        measures[name] = Measure(name, definition, {parameter: cutoff})
    return list(measures.values())


def _parse_dotted_name(
    measure_name: str, definition: MeasureDefinition, parameters: str
) -> Measure:
    if not parameters:
        return Measure(measure_name.removesuffix("."), definition)
    if (parameter := definition.trec_parameter) is None:
        raise MeasureError(
            f"{measure_name}: it takes nothing after a dot. Write {definition.notation}."
        )
    value = _parse_parameter_value(
        measure_name, parameter, parameters.removeprefix(f"{parameter}=")
    )
    return Measure(measure_name.replace(".", "_", 1), definition, {parameter: value})


def _parse_ir_measures_name(
    measure_name: str, definition: MeasureDefinition, arguments: str | None, cutoff: str | None
) -> Measure:
    if ARGUMENT.sub("", arguments or "").strip():
        raise MeasureError(f"{measure_name}: write parameters as name=value, as in P(rel=2)@10.")
    raw_arguments = {name: text.strip("'\"") for name, text in ARGUMENT.findall(arguments or "")}
    if cutoff := raw_arguments.pop("cutoff", cutoff):
        if definition.cutoff is None:
            raise MeasureError(
                f"{measure_name}: {definition.name} takes no cutoff. Leave out the @."
            )
        raw_arguments[definition.cutoff] = cutoff
    return _build_measure(measure_name, definition, raw_arguments)


def _build_measure(
    measure_name: str, definition: MeasureDefinition, raw_arguments: dict[str, str]
) -> Measure:
    allowed = [*definition.parameters, "judged_only"]
    for name in raw_arguments:
        if name not in allowed:
            raise MeasureError(
                f"{measure_name}: no parameter is called {name}. Use {', '.join(allowed)}."
            )
    for name, default in definition.parameters.items():
        if default is REQUIRED and name not in raw_arguments:
            raise MeasureError(
                f"{measure_name}: {name} is missing. Write it like {definition.example}."
            )
    arguments = {
        name: _parse_parameter_value(measure_name, name, text)
        for name, text in raw_arguments.items()
    }
    for name, maximum in definition.max_values.items():
        if arguments.get(name, maximum) > maximum:
            raise MeasureError(
                f"{measure_name}: {name} must be at most {maximum}, not '{raw_arguments[name]}'."
            )
    judged_only = arguments.pop("judged_only", False)
    return Measure(measure_name, definition, arguments, judged_only)


def _parse_parameter_value(measure_name: str, parameter: str, text: str) -> Any:
    parse, expected = PARAMETERS[parameter]
    try:
        return parse(text)
    except ValueError, KeyError:
        raise MeasureError(
            f"{measure_name}: {parameter} must be {expected}, not '{text}'."
        ) from None


def _format_unknown_measure_message(measure_name: str) -> str:

    stem = re.split(r"[.@(]", measure_name)[0]
    if stem in UNSUPPORTED_MEASURES:
        return (
            f"{measure_name}: Poolhouse leaves out trec_eval's {', '.join(UNSUPPORTED_MEASURES)}."
        )
    spellings = {
        name.lower(): name for definition in MEASURE_REGISTRY for name in definition.trec_names
    }
    spellings |= {definition.name.lower(): definition.example for definition in MEASURE_REGISTRY}
    spellings |= {name: name for name in MEASURE_GROUPS}
    close_matches = get_close_matches(stem.lower(), spellings, n=1)
    hint = f" Did you mean {spellings[close_matches[0]]}?" if close_matches else ""
    return f"{measure_name}: there is no such measure.{hint} `poolhouse measures` lists them all."
