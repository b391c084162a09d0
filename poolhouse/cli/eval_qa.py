"""`poolhouse eval-qa`."""

import click
import polars as pl

from cranfield import languages
from cranfield.formats.files import Source
from cranfield.qa.answers import NIL
from cranfield.qa.judged import JudgedAnswers
from cranfield.qa.measures import QA_MEASURES, group_by_question_type, score_judged_answers
from cranfield.qa.questions import read_questions
from cranfield.qa.runs import AnswerRun, read_answers, require_verdicts
from cranfield.qa.validation import report_missing_questions, report_unknown_questions
from poolhouse.cli.file_options import (
    digits_option,
    encoding_option,
    print_reader_warnings,
    print_warnings,
    resolve_sources,
    write_stdout,
)

QUESTION_SCHEMA = pl.Schema({"topic": pl.String, "type": pl.String, "has_none": pl.Boolean})


@click.command("eval-qa")
@click.argument("judged_run")
@click.option("--questions", metavar="F", help="All questions, and which have no answer.")
@click.option("--target", metavar="L", help="The target language, if F has answers in several.")
@click.option("--by-type", "by_type", is_flag=True, help="Add each question type's values.")
@digits_option
@encoding_option
def command(
    judged_run: str,
    questions: str | None,
    target: str | None,
    by_type: bool,
    digits: int,
    encoding: str | None,
) -> None:
    """Score a judged run of answers. A measure that is undefined for it is left out."""
    run_source, *question_source = resolve_sources([judged_run, *filter(None, [questions])])
    run = read_answers(run_source, encoding=encoding)
    table = run.lists.table
    require_verdicts(run)
    if question_source:
        question_table = _read_question_table(question_source[0], run, target, encoding)
    else:
        question_table = table.filter(rank=1).select(
            "topic", "type", has_none=pl.lit(None, pl.Boolean)
        )
    run.report.raise_errors()
    print_warnings(run.report)
    judged = JudgedAnswers.from_answers(table.with_columns(run=0), 1, question_table)
    lines = []
    for label, group in (
        (group_by_question_type(judged) if by_type else {}) | {"all": judged}
    ).items():
        values = {"num_q": len(group.questions)} | {
            measure.key: value
            for measure, value in zip(
                QA_MEASURES, score_judged_answers(group)[0].values(), strict=True
            )
        }
        for name, value in values.items():
            if value is not None:
                text = str(value) if isinstance(value, int) else f"{value:.{digits}f}"
                lines.append(f"{name:<22}\t{label}\t{text}\n")
    if undefined := [name for name, value in values.items() if value is None]:
        click.echo(f"Undefined for these files, and left out: {', '.join(undefined)}.", err=True)
    write_stdout("".join(lines))


def _read_question_table(
    source: Source, run: AnswerRun, target: str | None, encoding: str | None
) -> pl.DataFrame:
    questions = print_reader_warnings(read_questions(source, encoding=encoding))
    ids = [topic.id for topic in questions.topics]
    report_unknown_questions(run, ids)
    report_missing_questions(run, ids)
    targets = {key.language for key in questions.keys} - {None}
    target_language = target and languages.parse_language_label(target)
    if (target and not target_language) or (
        targets and (target_language not in targets if target else len(targets) > 1)
    ):
        target_names = ", ".join(sorted(map(str, targets))) or "no stated language"
        raise click.UsageError(
            f"The questions have answers in {target_names}. Choose with --target."
        )
    keys = [
        key
        for key in questions.keys
        if not target_language or key.language in (target_language, None)
    ]
    answerable_ids = {key.question for key in keys if not key.has_none}
    # Verdicts override the question file: assessors may have found an answer, or confirmed NIL.
    for topic, document, verdict in run.lists.table.select("topic", "document", "verdict").rows():
        if (verdict, document == NIL) in (("R", False), ("W", True)):
            answerable_ids.add(topic)
        elif verdict == "R":
            answerable_ids.discard(topic)
    types = dict(run.lists.table.select("topic", "type").rows()) | questions.types
    rows = [
        (topic, types.get(topic), topic not in answerable_ids if keys else None) for topic in ids
    ]
    return pl.DataFrame(rows, QUESTION_SCHEMA, orient="row")
