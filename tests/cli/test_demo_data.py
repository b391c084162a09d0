import tomllib

import polars as pl
import pytest

from cranfield.formats.documents import read_documents
from cranfield.formats.topics import read_topics
from cranfield.qa.answers import ANSWER_ITEM_COLUMNS
from cranfield.qa.runs import read_answers
from poolhouse.demo.make_runs import DATA_DIRECTORY, generate_runs

CAMPAIGN = tomllib.loads((DATA_DIRECTORY / "campaign.toml").read_text(encoding="utf-8"))


def test_committed_runs_are_what_the_script_retrieves():
    generated_runs = dict(generate_runs())
    assert set(generated_runs) == set(DATA_DIRECTORY.glob("*/runs/*/*"))
    for path, text in generated_runs.items():
        assert path.read_text(encoding="utf-8") == text, path


@pytest.mark.parametrize(("track", "file"), [("news", "qrels.txt"), ("science", "labels.txt")])
def test_labels_cover_every_document_for_every_topic_in_every_language(track, file):
    labels = [line.split() for line in (DATA_DIRECTORY / track / file).read_text().splitlines()]
    documents = [document.id for document in read_documents(DATA_DIRECTORY / "documents")]
    for language, path in CAMPAIGN["tracks"][track]["topics"].items():
        topics = read_topics(DATA_DIRECTORY / path, language=language).topics
        assert all(topic.title and topic.description and topic.narrative for topic in topics)
        pairs = {(topic.id, document) for topic in topics for document in documents}
        assert {(topic, document) for topic, _, document, _ in labels} == pairs
        findable = {t for t, _, d, grade in labels if grade != "0" and d[:2].lower() == language}
        assert findable == {topic.id for topic in topics}


def test_every_answer_of_the_runs_has_a_verdict():
    def read_answer_items(path):
        return set(
            read_answers(path)
            .lists.table.filter(pl.col("answer") != "")[ANSWER_ITEM_COLUMNS]
            .rows()
        )

    run_items = set().union(*map(read_answer_items, DATA_DIRECTORY.glob("answers/runs/*/*")))
    assert run_items == read_answer_items(DATA_DIRECTORY / "answers/verdicts.txt")
