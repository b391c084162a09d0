"""`poolhouse measures`."""

import json

import click

from cranfield.measures import (
    FAMILIES,
    MeasureDefinition,
    MeasureError,
    list_measure_definitions,
    parse_measures,
)
from cranfield.measures.registry import REQUIRED
from poolhouse.cli.file_options import build_format_option, convert_to_usage_error, write_stdout


@click.command("measures")
@click.argument("names", metavar="[MEASURE]...", nargs=-1)
@build_format_option("text", "json", "markdown")
@convert_to_usage_error(MeasureError)
def command(names: tuple[str, ...], output_format: str) -> None:
    """List the measures, or those named, each with its explanation."""
    # Replace a bare name with its example, so that `P` is accepted without a cutoff.
    examples = {
        definition.name.lower(): definition.example for definition in list_measure_definitions()
    }
    measures = parse_measures(examples.get(name.lower(), name) for name in names)
    requested_definitions = [measure.definition for measure in measures]
    families = {
        family: definitions
        for family in FAMILIES
        if (
            definitions := [
                definition
                for definition in list_measure_definitions(family)
                if definition in requested_definitions or not names
            ]
        )
    }
    write_stdout(
        {"text": _format_text, "json": _format_json, "markdown": _format_markdown}[output_format](
            families
        )
    )


def _format_parameters(definition: MeasureDefinition) -> list[str]:
    return [
        name
        if default is None or isinstance(default, tuple) or name == "rel"
        else f"{name}={default}"
        for name, default in definition.parameters.items()
        if name != definition.cutoff and default is not REQUIRED
    ]


def _format_text(families: dict[str, list[MeasureDefinition]]) -> str:
    lines = []
    for family, members in families.items():
        lines += [family.upper(), ""]
        for definition in members:
            details = {
                "trec_eval": definition.trec_names,
                "parameters": _format_parameters(definition),
            }
            notes = [f"{label}: {', '.join(values)}" for label, values in details.items() if values]
            lines.append(f"{definition.notation:<22}{'; '.join(notes)}".rstrip())
            lines += [click.wrap_text(definition.explanation, 88, "    ", "    "), ""]
    return "\n".join(lines)


def _format_json(families: dict[str, list[MeasureDefinition]]) -> str:
    entries = [
        {
            "name": definition.name,
            "notation": definition.notation,
            "family": family,
            "trec_eval": definition.trec_names,
            "parameters": list(definition.parameters),
            "higher_is_better": definition.higher_is_better,
            "needs_languages": definition.needs_languages,
            "explanation": definition.explanation,
        }
        for family, members in families.items()
        for definition in members
    ]
    return json.dumps(entries, indent=2, ensure_ascii=False) + "\n"


def _format_markdown(families: dict[str, list[MeasureDefinition]]) -> str:
    def format_code_list(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    lines = []
    for family, members in families.items():
        lines += [f"### {family}", "", "| Measure | trec_eval | Parameters | Meaning |"]
        lines.append("|---|---|---|---|")
        for definition in members:
            cells = [
                format_code_list([definition.notation]),
                format_code_list(definition.trec_names),
                format_code_list(_format_parameters(definition)),
            ]
            lines.append(f"| {' | '.join(cells)} | {definition.explanation} |")
        lines.append("")
    return "\n".join(lines)
