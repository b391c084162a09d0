"""Generates a question answering track: 200 questions, and three answers to each per run."""

import random
from pathlib import Path
from typing import Any

from benchmarks.sites import TEAM_COUNT
lazy from poolhouse.campaign_file.loader import load_campaign_file

RUN_COUNT, QUESTION_COUNT, ANSWERS_PER_QUESTION, CANDIDATE_COUNT = 100, 200, 3, 60


def write_qa_files(directory: Path, run_count: int, seed: int) -> str:
    """Write questions.txt, judged.txt and `run_count` runs. Return the runs as a TOML array."""
    rng, question_ids = (
        random.Random(seed),
        [f"{number:04}" for number in range(1, QUESTION_COUNT + 1)],
    )
    types = {question: rng.choice("FFDT") for question in question_ids}

    def format_answer(candidate: int) -> str:
        return f"DOC-{candidate // 3} answer number {candidate}" if candidate else "NIL"

    def write_lines(name: str, lines: list[str]) -> None:
        (directory / name).write_text("\n".join(lines))

    write_lines(
        "questions.txt",
        [f"{types[question]} EN EN {question} Question {question}?" for question in question_ids],
    )
    judged_answers = [
        (question, candidate)
        for question in question_ids
        for candidate in range(1, CANDIDATE_COUNT)
    ]
    write_lines(
        "judged.txt",
        [
            f"{rng.choice('RWWWXU')} F {question} t - {format_answer(candidate)}"
            for question, candidate in judged_answers
        ],
    )
    for run in range(run_count):
        answers = [
            (question, candidate)
            for question in question_ids
            for candidate in rng.sample(range(CANDIDATE_COUNT), ANSWERS_PER_QUESTION)
        ]
        lines = [
            f"{types[question]} {question} t {rng.random():.3f} {format_answer(candidate)}"
            for question, candidate in answers
        ]
        write_lines(f"{run}.txt", lines)
    write_lines("judged-run.txt", [f"{rng.choice('RW')} {line}" for line in lines])
    entries = (f'{{ team = "Group {n % TEAM_COUNT}", file = "{n}.txt" }}' for n in range(run_count))
    return f"[{', '.join(entries)}]"


def load_qa_campaign(directory: Path) -> Any:
    runs = write_qa_files(directory, RUN_COUNT, seed=1)
    (directory / "campaign.toml").write_text(
        f"""
        slug = "answers"
        collections.news.language = "en"
        [tracks.qa]
        kind = "qa"
        topics.en = "questions.txt"
        qrels = "judged.txt"
        tasks.mono = {{ topic_languages = ["en"], collections = ["news"], runs = {runs} }}
        """
    )
    return load_campaign_file(directory / "campaign.toml").tasks.get()
