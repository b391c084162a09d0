"""Fuzz targets. Each reads a file and then uses the result as the product would."""

import io
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import polars as pl

from benchmarks import fuzz_samples as samples
from cranfield.diagnostics import InputError, Report
from cranfield.evaluation import score_rankings
from cranfield.formats import columns
from cranfield.formats.archives import iterate_members
from cranfield.formats.document_languages import read_languages
from cranfield.formats.documents import read_documents
from cranfield.formats.files import Upload, read_bytes
from cranfield.formats.qrels import read_qrels, write_qrels
from cranfield.formats.runs import read_run, write_run
from cranfield.formats.tables import read_table
from cranfield.formats.topics import LOSSLESS_TOPIC_WRITERS, read_topics, write_topics
from cranfield.measures import parse_measures
from cranfield.qa.answer_keys import read_answer_keys
from cranfield.qa.questions import read_questions
from cranfield.qa.runs import read_answers, write_answers
from cranfield.validation import check_run
from poolhouse.campaign_file.schema import CampaignFile

MEASURES = parse_measures(["map", "ndcg", "bpref", "ERR"])


def _assert_splitters_agree(get_outcome: Callable[[], object]) -> None:
    """Assert that `get_outcome` is the same with and without the fast line splitter."""
    fast_result = get_outcome()
    with patch.object(columns, "_split_regular_block", return_value=None):
        general_result = get_outcome()
    assert fast_result == general_result, (fast_result, general_result)


def _count_errors(report: Report) -> list[tuple[str, int]]:
    return sorted((problem.kind, problem.count) for problem in report.errors)


def _assert_serializable(value: object) -> None:
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()


def fuzz_run(file: Upload) -> None:
    def get_outcome() -> object:
        result = check_run(file, topics=["1", "2"], depth=3)
        _assert_serializable(result.report.to_dict())
        if result.run is None:
            return _count_errors(result.report)
        written = write_run(result.run.ranking, result.run.tag)
        reread_run = read_run(Upload("again", io.BytesIO(written)))
        assert reread_run.ranking.drop("score").equals(result.run.ranking.drop("score")), written
        return written

    _assert_splitters_agree(get_outcome)


def fuzz_qrels(file: Upload) -> None:
    def get_outcome() -> object:
        try:
            judgments = read_qrels(file).judgments
        except InputError as error:
            return _count_errors(error.report)
        score_rankings(judgments, [("all", judgments.with_columns(score=pl.lit(1.0)))], MEASURES)
        return write_qrels(judgments)

    _assert_splitters_agree(get_outcome)


def fuzz_topics(file: Upload) -> None:
    parsed = read_topics(file)
    _assert_serializable([vars(topic) for topic in parsed.topics + parsed.translations])
    for format_name in LOSSLESS_TOPIC_WRITERS:
        write_topics(parsed.topics, format_name)


def fuzz_documents(file: Upload) -> None:
    for document in read_documents(file):
        _assert_serializable([document.id, document.text, document.fields])


def fuzz_table(file: Upload) -> None:
    _assert_serializable(list(read_table(file, {"email", "team", "id"}).iterate_records()))


def fuzz_archive(file: Upload) -> None:
    with suppress(InputError):
        read_bytes(file, 2**20, "the limit")
    for path, stream in iterate_members(file):
        _assert_serializable(path)
        stream.read(2**20)


def fuzz_campaign_file(file: Upload) -> None:
    Path(file.name).write_bytes(file.stream.read())
    CampaignFile(Path(file.name))


def fuzz_questions(file: Upload) -> None:
    parsed = read_questions(file)
    _assert_serializable([vars(entry) for entry in [*parsed.topics, *parsed.keys]])


def fuzz_answers(file: Upload) -> None:
    write_answers(read_answers(file).lists.table.with_columns(type=pl.lit("F")), "tag")


READERS: dict[str, tuple[Callable[[Upload], object], list[bytes]]] = {
    "runs": (fuzz_run, samples.RUNS),
    "qrels": (fuzz_qrels, samples.QRELS),
    "languages": (read_languages, samples.LANGUAGES),
    "topics": (fuzz_topics, samples.TOPICS),
    "documents": (fuzz_documents, samples.DOCUMENTS),
    "tables": (fuzz_table, samples.TABLES),
    "archives": (fuzz_archive, samples.ARCHIVES),
    "campaign": (fuzz_campaign_file, samples.CAMPAIGN_FILES),
    "questions": (fuzz_questions, samples.QUESTIONS),
    "keys": (read_answer_keys, samples.KEYS),
    "answers": (fuzz_answers, samples.ANSWERS),
}
