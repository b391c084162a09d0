"""The documented rules for grades and AP, written without the code under test."""

from collections import defaultdict

SEATS = ["primary", "second"]


class JudgmentLog:
    """Every grade that the site acknowledged, and the assignee history of each seat."""

    def __init__(self):
        # By (topic, language, seat), the assessors in the order of their assignments.
        self.assignees = defaultdict(list)
        # By (topic, document, assessor), the (seat, language, grade).
        self.grades = {}
        # By (topic, document), the grade.
        self.adjudications = {}
        self.models = {"bot"}
        # By kind, `people` or `model`, the grades by (topic, document).
        self.imports = {}

    def remove_topic(self, topic):
        for table in (self.assignees, self.grades, self.adjudications, *self.imports.values()):
            for key in [key for key in table if key[0] == topic]:
                del table[key]

    def compute_qrels(self, topics, import_kinds):
        """Return by (topic, document) the (grade, is_model) under the rule `primary`."""
        candidates = defaultdict(list)
        for pair, grade in self.adjudications.items():
            candidates[pair].append(((False, -1, 0), grade))
        for (topic, document, assessor), (seat, language, grade) in self.grades.items():
            assignments_since = self.assignees[topic, language, seat][::-1].index(assessor)
            precedence = assessor in self.models, SEATS.index(seat), assignments_since
            candidates[topic, document].append((precedence, grade))
        for kind in import_kinds:
            for pair, grade in self.imports[kind].items():
                candidates[pair].append(((kind == "model", len(SEATS), 0), grade))
        selected_grades = {
            pair: min(grades) for pair, grades in candidates.items() if pair[0] in topics
        }
        return {
            pair: (grade, precedence[0]) for pair, (precedence, grade) in selected_grades.items()
        }


def parse_qrels(content):
    rows = map(str.split, content.decode().splitlines())
    return {(topic, document): int(grade) for topic, _iteration, document, grade in rows}


def compute_mean_ap(qrels, rankings, relevance_level):
    """Return the mean AP over the topics of `qrels`. `rankings` lists documents in rank order."""
    topic_scores = []
    for topic in {topic for topic, _document in qrels}:
        relevant = {
            document
            for (judged_topic, document), grade in qrels.items()
            if judged_topic == topic and grade >= relevance_level
        }
        ranks = [
            rank for rank, name in enumerate(rankings.get(topic, []), start=1) if name in relevant
        ]
        precisions = (count / rank for count, rank in enumerate(ranks, start=1))
        topic_scores.append(sum(precisions) / len(relevant) if relevant else 0)
    return sum(topic_scores) / len(topic_scores)
