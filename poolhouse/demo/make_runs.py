"""Generate the runs that the demo's campaign.toml lists: `python -m poolhouse.demo.make_runs`.

A run's name lists its retrieval options, separated by hyphens. See data/README.md.
"""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from cranfield.formats.documents import read_documents
from cranfield.formats.tables import read_table
from cranfield.formats.topics import Topic, read_topics
from cranfield.qa.questions import read_questions
from cranfield.tokenizer import terms

DATA_DIRECTORY = Path(__file__).parent / "data"
DEPTH = 30
NIL_THRESHOLD = 0.45
NUMBER_PATTERN = re.compile(r"\d+(?:,\d+)*(?: pounds| kilometres)?|\b\w{3,4}ty\b")
TermCounts = Counter[str]
Ranking = list[tuple[float, str]]


def extract_ngrams(text: str, language: str) -> list[str]:
    padded = [f"_{word}_" for word in terms(text, language, stem=False)]
    return [word[start : start + 4] for word in padded for start in range(max(1, len(word) - 3))]


def score_bm25(
    query: TermCounts, document: TermCounts, idf: dict[str, float], mean_length: float
) -> float:
    length_normalization = 1.2 * (0.25 + 0.75 * document.total() / mean_length)
    return sum(
        query[term] * idf[term] * 2.2 * tf / (tf + length_normalization)
        for term, tf in document.items()
    )


def score_cosine(
    query: TermCounts, document: TermCounts, idf: dict[str, float], mean_length: float
) -> float:
    length = math.hypot(*(tf * idf[term] for term, tf in document.items()))
    return sum(query[term] * tf * idf[term] ** 2 for term, tf in document.items()) / length


def score_overlap(
    query: TermCounts, document: TermCounts, idf: dict[str, float], mean_length: float
) -> float:
    return len(query.keys() & document.keys()) + 1 / document.total() if query & document else 0


extract_words = partial(terms, stem=False)
METHODS: dict[str, tuple[Callable[[str, str], list[str]], Callable[..., float]]] = {
    "bm25": (terms, score_bm25),
    "tfidf": (extract_words, score_cosine),
    "grams": (extract_ngrams, score_bm25),
    "overlap": (extract_words, score_overlap),
}


@cache
def build_term_index(
    method: str, language: str
) -> tuple[dict[str, TermCounts], dict[str, float], float]:
    counts_by_document = {
        document.id: Counter(
            METHODS[method][0](f"{document.fields['title']} {document.text}", language)
        )
        for document in read_documents(DATA_DIRECTORY / f"documents/{language}.jsonl")
    }
    document_frequencies = Counter(
        term for term_counts in counts_by_document.values() for term in term_counts
    )
    idf = {
        term: math.log(1 + (len(counts_by_document) - df + 0.5) / (df + 0.5))
        for term, df in document_frequencies.items()
    }
    return (
        counts_by_document,
        idf,
        sum(term_counts.total() for term_counts in counts_by_document.values())
        / len(counts_by_document),
    )


@cache
def load_dictionary(language: str) -> dict[str, str]:
    table = read_table(DATA_DIRECTORY / "dictionary.tsv", {"en", "de", "es", "ar"})
    return {terms(row["en"], "en")[0]: row[language] for _, row in table.iterate_records()}


def search_topic(topic: Topic, language: str, options: list[str]) -> Ranking:
    method = options[0]
    query = f"{topic.title} {topic.description}" if "td" in options else topic.title
    if "dict" in options and language != "en":
        query = " ".join(load_dictionary(language).get(stem, stem) for stem in terms(query, "en"))
    tokenize, score_document = METHODS[method]
    query_counts = Counter(tokenize(query, language))
    counts_by_document, idf, mean_length = build_term_index(method, language)
    scores = (
        (score_document(query_counts, term_counts, idf, mean_length), document_id)
        for document_id, term_counts in counts_by_document.items()
    )
    return sorted(
        ((round(score, 4), document_id) for score, document_id in scores if score), reverse=True
    )


def merge_rankings(rankings: list[Ranking], options: list[str]) -> Ranking:
    hits = []
    for ranking_index, ranking in enumerate(rankings):
        for rank, (score, document_id) in enumerate(ranking):
            if "max" in options:
                score = round(score / ranking[0][0] - ranking_index / 1000, 4)
            if "turns" in options:
                score = 200 - rank * len(rankings) - ranking_index
            hits.append((score, document_id))
    return sorted(hits, reverse=True)[:DEPTH]


@cache
def load_sentences() -> dict[str, list[str]]:
    documents = read_documents(DATA_DIRECTORY / "documents/en.jsonl")
    return {document.id: re.split(r"(?<=\.) ", document.text) for document in documents}


def extract_answer(question: Topic, options: list[str]) -> str:
    """Return "confidence document answer", from the best sentence of the top-ranked document."""
    question_terms = set(terms(question.title, "en"))
    document = search_topic(question, "en", options)[0][1]
    sentence = max(
        load_sentences()[document], key=lambda text: len(question_terms & set(terms(text, "en")))
    )
    overlap = len(question_terms & set(terms(sentence, "en"))) / len(question_terms)
    if "nil" in options and overlap < NIL_THRESHOLD:
        return f"{1 - overlap:.2f} NIL"
    if (
        "numbers" in options
        and question.title.startswith("How")
        and (number_match := NUMBER_PATTERN.search(sentence))
    ):
        return f"{overlap:.2f} {document} {number_match[0]}"
    word_groups = groupby(
        sentence.rstrip(".").split(), lambda word: question_terms.isdisjoint(terms(word, "en"))
    )
    answer_words = max((list(words) for is_new, words in word_groups if is_new), key=len)
    while len(answer_words) > 1 and not terms(answer_words[0], "en"):
        del answer_words[0]
    return f"{overlap:.2f} {document} {' '.join(answer_words)}"


def build_answer_run(path: Path, run_name: str) -> str:
    questions = read_questions(path)
    return "".join(
        f"{questions.types[question.id]} {question.id} {run_name} "
        f"{extract_answer(question, run_name.split('-'))}\n"
        for question in questions.topics
    )


def generate_runs() -> Iterator[tuple[Path, str]]:
    """Yield the path and the content of each run file."""
    campaign = tomllib.loads((DATA_DIRECTORY / "campaign.toml").read_text(encoding="utf-8"))
    for track in campaign["tracks"].values():
        for task in track["tasks"].values():
            for run in task["runs"]:
                if track.get("kind") == "qa":
                    yield (
                        DATA_DIRECTORY / run["file"],
                        build_answer_run(DATA_DIRECTORY / track["topics"]["en"], run["name"]),
                    )
                    continue
                options, lines = run["name"].split("-"), []
                for topic in read_topics(
                    DATA_DIRECTORY / track["topics"][run["topic_language"]]
                ).topics:
                    rankings = [
                        search_topic(topic, language, options) for language in task["collections"]
                    ]
                    for rank, (score, document_id) in enumerate(
                        merge_rankings(rankings, options), 1
                    ):
                        lines.append(
                            f"{topic.id} Q0 {document_id} {rank} {score:.4f} {run['name']}\n"
                        )
                yield DATA_DIRECTORY / run["file"], "".join(lines)


if __name__ == "__main__":
    for path, text in generate_runs():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
