"""The registry of measures, which commands, task forms and the docs all read."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from cranfield.arrays import FloatArray, NumericArray
from cranfield.judgment_details import DetailName
from cranfield.measures.judged import EvaluationSettings, JudgedRankings

# The parameters that are written after an @. A measure has at most one.
CUTOFF_PARAMETERS = ("k", "recall", "multiple")
STANDARD_DEPTHS = (5, 10, 15, 20, 30, 100, 200, 500, 1000)
GEOMETRIC_FLOOR = 0.00001
REQUIRED = inspect.Parameter.empty


class MeasureError(ValueError):
    """A measure's name is invalid, or it cannot be computed from the given input."""


@dataclass(frozen=True, eq=False)
class MeasureDefinition:
    """A measure without parameter values.

    trec_eval calls it `trec_name`, and reads `trec_parameter` after a dot. With cutoffs it is
    `trec_series`, by default at `trec_cutoffs`. `in_trec_eval_9` is false for later additions.
    `reads` says which judged hits it needs: the relevant ones, also those in the top k, or all.
    Scoring is faster if no measure needs all. `detail` is a further column of the judgments that
    it reads. `max_values` bounds parameters more tightly than their parsers do.
    """

    name: str
    function: Callable[..., NumericArray] = field(repr=False)
    aliases: tuple[str, ...] = ()
    trec_name: str | None = None
    trec_parameter: str | None = None
    trec_series: str | None = None
    trec_cutoffs: tuple[float, ...] = STANDARD_DEPTHS
    in_trec_eval_9: bool = True
    summary: Literal["mean", "geometric mean", "sum"] = "mean"
    summary_only: bool = False
    higher_is_better: bool = True
    needs_languages: bool = False
    reads: Literal["relevant", "top", "all"] = "all"
    detail: DetailName | None = None
    is_estimate: bool = False
    max_values: dict[str, float] = field(default_factory=dict)

    @property
    def explanation(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Each parameter's default, or REQUIRED."""
        parameters = inspect.signature(self.function).parameters.values()
        return {
            parameter.name: parameter.default
            for parameter in parameters
            if parameter.kind is parameter.KEYWORD_ONLY
        }

    @property
    def cutoff(self) -> str | None:
        return next((name for name in CUTOFF_PARAMETERS if name in self.parameters), None)

    @property
    def notation(self) -> str:
        """The name with its cutoff placeholder, as in `P@k` or `AP[@k]`."""
        name = self.name + ("(lang=L)" if self.parameters.get("lang") is REQUIRED else "")
        if self.cutoff is None:
            return name
        is_required = self.parameters[self.cutoff] is REQUIRED
        return f"{name}@{self.cutoff}" if is_required else f"{name}[@{self.cutoff}]"

    @property
    def example(self) -> str:
        """A name that `parse_measures` accepts."""
        name = self.notation.partition("[")[0].replace("=L", "=en").replace("@k", "@10")
        return name.replace("@recall", "@0.5").replace("@multiple", "@2")

    @property
    def trec_names(self) -> list[str]:
        return [name for name in (self.trec_name, self.trec_series) if name]


@dataclass(frozen=True)
class Measure:
    """A measure with parameter values. `name` is spelled as the user wrote it."""

    name: str
    definition: MeasureDefinition = field(repr=False)
    arguments: dict[str, Any] = field(default_factory=dict, hash=False)
    judged_only: bool = False

    @property
    def explanation(self) -> str:
        return self.definition.explanation

    @property
    def needs_languages(self) -> bool:
        return self.definition.needs_languages

    @property
    def is_estimate(self) -> bool:
        return self.definition.is_estimate

    @property
    def higher_is_better(self) -> bool:
        return self.definition.higher_is_better

    @property
    def is_count(self) -> bool:
        return self.definition.summary == "sum"

    @property
    def trec_eval(self) -> str | None:
        """The `-m` argument that makes trec_eval 9 print the same value, or None."""
        definition = self.definition
        if self.judged_only or not definition.in_trec_eval_9:
            return None
        # trec_eval sorts gains by their truncated difference, so fractions misorder its ideal
        # ranking.
        if any(gain % 1 for gain in self.arguments.get("gains", {}).values()):
            return None
        non_default_arguments = [
            (name, value)
            for name, value in self.arguments.items()
            if name == "rel" or value != definition.parameters[name]
        ]
        match non_default_arguments:
            case []:
                return definition.trec_name
            case [(definition.cutoff, value)] if definition.trec_series:
                return f"{definition.trec_series}.{_format_trec_eval_parameter(value)}"
            case [(definition.trec_parameter, value)]:
                return f"{definition.trec_name}.{_format_trec_eval_parameter(value)}"
        return None

    def get_required_depth(self, settings: EvaluationSettings) -> int | None:
        """Return the depth to which hits with a grade below 1 are read, or None for no limit."""
        reads, level = self.definition.reads, self.arguments.get("rel", settings.relevance_level)
        reads_nonrelevant = level == 0 or "gains" in self.arguments
        if reads == "all" or reads_nonrelevant or self.judged_only or settings.judged_only:
            return None
        return self.arguments.get("k") if reads == "top" else 0

    def score(self, judged: JudgedRankings) -> NumericArray:
        """Return the measure's value for each ranking in `judged`."""
        arguments = self.arguments
        if self.definition.parameters.get("rel") is not None:
            arguments = {"rel": judged.settings.relevance_level, **arguments}
        if self.judged_only:
            judged = judged.without_unjudged
        return self.definition.function(judged, **arguments)

    def summarize(self, values: NumericArray) -> FloatArray:
        """Aggregate `values` (runs by topics) into one value per run."""
        geometric = self.definition.summary == "geometric mean"
        if geometric:
            values = np.log(np.maximum(values, GEOMETRIC_FLOOR))
        # Sum sequentially, not pairwise, to reproduce trec_eval's rounding.
        total = np.cumsum(values, axis=1)[:, -1]
        if self.is_count:
            return total
        return np.exp(total / values.shape[1]) if geometric else total / values.shape[1]


def list_required_details(measures: Iterable[Measure]) -> list[DetailName]:
    """Return the optional columns of judgments that `measures` read."""
    return sorted({detail for measure in measures if (detail := measure.definition.detail)})


def _format_trec_eval_parameter(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(
            f"{grade}={_format_trec_eval_parameter(gain)}" for grade, gain in value.items()
        )
    if isinstance(value, tuple):
        return ",".join(map(_format_trec_eval_parameter, value))
    return str(value)


MEASURE_REGISTRY: list[MeasureDefinition] = []


def register_measure[Function: Callable[..., NumericArray]](
    name: str, **kwargs: Any
) -> Callable[[Function], Function]:
    """Register a measure function. Its keyword-only parameters are the measure's parameters.

    Its docstring is shown to users. `kwargs` are fields of MeasureDefinition.
    """

    def register(function: Function) -> Function:
        MEASURE_REGISTRY.append(MeasureDefinition(name, function, **kwargs))
        return function

    return register
