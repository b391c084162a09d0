"""`poolhouse label`."""

import time
from typing import Any

import click

from cranfield.diagnostics import MAX_EXAMPLES, Report, build_input_error
from cranfield.formats.qrels import write_qrels
from cranfield.formats.row_diagnostics import format_excerpt
from cranfield.formats.tables import read_text_or_sheets
from cranfield.labelling.api import label
from cranfield.labelling.client import EndpointError
from cranfield.labelling.endpoint import EndpointConfigurationError
from cranfield.labelling.grades import OUTCOME_DESCRIPTIONS, Outcome
from cranfield.labelling.labeller import CostEstimate, LabellingResult
from cranfield.labelling.settings import (
    DEFAULT_GRADES,
    DEFAULT_PROMPT,
    RESPONSE_FORMATS,
    LabellingSettingError,
    LabellingSettings,
)
from poolhouse.cli import CommandInputError
from poolhouse.cli.file_options import (
    encoding_option,
    print_warnings,
    resolve_sources,
    write_stdout,
)

PROGRESS_INTERVAL_SECONDS = 5


def parse_grades(
    _context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]
) -> dict[int, str]:
    grades: dict[int, str] = {}
    for value in values:
        number, _, description = (part.strip() for part in value.partition("="))
        if not (number.isdecimal() and len(number) < 10 and description) or int(number) in grades:
            raise click.BadParameter(f"give each grade once, as in 1=Relevant, got {value!r}.")
        grades[int(number)] = description
    return grades or DEFAULT_GRADES


def parse_temperature(
    _context: click.Context, _parameter: click.Parameter, value: str
) -> float | None:
    try:
        return None if value == "none" else float(value)
    except ValueError:
        raise click.BadParameter(f"give a number or none, got {value!r}.") from None


def build_setting_option(flag: str, name: str, help_text: str, **kwargs: Any) -> Any:
    """Return the option `flag` for the field `name` of LabellingSettings."""
    kwargs = {"type": int, "metavar": "N", "default": getattr(LabellingSettings, name)} | kwargs
    return click.option(flag, name, help=help_text, show_default=True, **kwargs)


@click.command("label")
@click.option(
    "--documents", metavar="PATH", multiple=True, required=True, help="Repeat it for several."
)
@click.option("--topics", metavar="FILE", required=True, help="The topics.")
@click.option("--pool", metavar="FILE", required=True, help="The items: topic, tab, document.")
@click.option("--model", metavar="NAME", required=True, help="The model's name at the endpoint.")
@click.option(
    "--grade",
    "grades",
    metavar="N=TEXT",
    multiple=True,
    callback=parse_grades,
    help="A grade and its meaning. Repeat it for each grade. Default: 0 to 3.",
)
@click.option("--guidelines", metavar="FILE", help="The guidelines for assessors.")
@click.option("--prompt", metavar="FILE", help="Instructions that replace the default prompt.")
@click.option("--language", metavar="CODE", help="The topics' language, if the file has several.")
@click.option("--dry-run", is_flag=True, help="Print the expected tokens, and send nothing.")
@build_setting_option("--max-requests", "max_requests", "Pay for at most N requests.")
@build_setting_option("--max-tokens", "max_tokens", "Stop before N tokens in total are used.")
@build_setting_option("--concurrency", "concurrency", "Simultaneous requests.")
@build_setting_option("--timeout", "timeout_seconds", "Seconds per request.", type=float)
@build_setting_option(
    "--temperature", "temperature", "From 0 to 2, or none.", type=str, callback=parse_temperature
)
@build_setting_option("--max-reply-tokens", "max_reply_tokens", "Per reply, with any reasoning.")
@build_setting_option(
    "--max-document-characters", "max_document_characters", "A longer document is shortened."
)
@build_setting_option(
    "--response-format",
    "response_format",
    "How structured output is requested.",
    type=click.Choice(RESPONSE_FORMATS),
    metavar=None,
)
@click.option("--cache", metavar="FILE", help="Stores the replies. Default: in ~/.cache/poolhouse.")
@encoding_option
def command(
    documents: tuple[str, ...],
    topics: str,
    pool: str,
    prompt: str | None,
    guidelines: str | None,
    **options: Any,
) -> None:
    """Print qrels from a language model at POOLHOUSE_MODEL_URL. A file of - is standard input."""
    topic_source, pool_source, *document_sources = resolve_sources([topics, pool, *documents])
    progress = ProgressPrinter()
    try:
        result = label(
            document_sources,
            topic_source,
            pool_source,
            prompt=read_instructions(prompt, options["encoding"]) if prompt else DEFAULT_PROMPT,
            guidelines=read_instructions(guidelines, options["encoding"]) if guidelines else "",
            on_report=print_warnings,
            on_estimate=progress.print_estimate,
            on_progress=progress.print_progress,
            **options,
        )
    except (EndpointConfigurationError, LabellingSettingError) as error:
        raise CommandInputError(str(error)) from None
    except EndpointError as error:
        raise click.ClickException(f"{error} Replies so far are cached.") from None
    if options["dry_run"]:
        return
    write_stdout(write_qrels(result.qrels).decode())
    print_summary(result, options["model"])
    if failed_count := result.outcome_counts[Outcome.FAILED]:
        raise click.ClickException(
            f"Requests failed for {failed_count:,} of the items. Repeat the command to retry them."
        )
    if not result.outcome_counts[Outcome.GRADED]:
        raise click.ClickException("No item got a grade.")


def read_instructions(path: str, encoding: str | None) -> str:
    report = Report(path)
    text = read_text_or_sheets(path, report, None, encoding, None)
    if not isinstance(text, str):
        raise build_input_error(path, "unknown format", "is a workbook", "Give a text file.")
    print_warnings(report)
    return text


class ProgressPrinter:
    def __init__(self) -> None:
        self.item_count, self.printed_at = 0, 0.0

    def print_estimate(self, estimate: CostEstimate) -> None:
        self.item_count, self.printed_at = estimate.items, time.monotonic()
        click.echo(
            f"Items: {estimate.items:,}, of which cached: {estimate.cached_items:,}. "
            f"Expected requests: {estimate.requests:,}, with about {estimate.prompt_tokens:,} "
            f"prompt tokens and {estimate.reply_tokens:,} reply tokens.",
            err=True,
        )

    def print_progress(self, result: LabellingResult) -> None:
        if time.monotonic() - self.printed_at >= PROGRESS_INTERVAL_SECONDS:
            self.printed_at = time.monotonic()
            click.echo(
                f"{len(result.labels):,} of {self.item_count:,} items, "
                f"{result.usage.total_tokens:,} tokens",
                err=True,
            )


def print_summary(result: LabellingResult, model: str) -> None:
    usage = result.usage
    lines = [
        f"Model-labelled by {model}: {result.outcome_counts[Outcome.GRADED]:,} of "
        f"{len(result.labels):,} items. Requests: {usage.requests:,}, with "
        f"{usage.prompt_tokens:,} prompt tokens and {usage.reply_tokens:,} reply tokens."
    ]
    if result.shortened_count:
        lines.append(f"warning: items with a shortened document: {result.shortened_count:,}.")
    for outcome in Outcome:
        if outcome is not Outcome.GRADED and (count := result.outcome_counts[outcome]):
            lines.append(f"warning: no grade for {count:,}: {OUTCOME_DESCRIPTIONS[outcome]}.")
            examples = [item for item in result.labels if item.outcome is outcome and item.detail]
            lines += [
                f"  topic {item.topic}, document {item.document}: {format_excerpt(item.detail)}"
                for item in examples[:MAX_EXAMPLES]
            ]
    click.echo("\n".join(lines), err=True)
