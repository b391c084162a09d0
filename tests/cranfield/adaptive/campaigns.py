"""Small generated campaigns, as the dicts that the library accepts."""

import numpy as np

from cranfield.adaptive.inputs import AdaptiveInputs


def generate_campaign(seed, run_count=6, topic_count=8, document_count=60, depth=40):
    """Return complete graded qrels, and runs that see the grades through growing noise."""
    generator = np.random.default_rng(seed)
    qrels, runs = {}, {f"run{index}": {} for index in range(run_count)}
    documents = [f"d{index}" for index in range(document_count)]
    for topic in map(str, range(topic_count)):
        quality = generator.normal(generator.normal(0, 0.3), 1, document_count)
        grades = np.digitize(quality + generator.normal(0, 0.5, document_count), [1.0, 1.6, 2.2])
        qrels[topic] = dict(zip(documents, grades.tolist(), strict=True))
        for index, run in enumerate(runs.values()):
            scores = quality + generator.normal(0, 0.6 + 0.4 * index, document_count)
            run[topic] = {documents[row]: scores[row] for row in np.argsort(-scores)[:depth]}
    return qrels, runs


def list_pool(runs, depth):
    return {
        (topic, document)
        for run in runs.values()
        for topic, scores in run.items()
        for document in sorted(scores, key=scores.get, reverse=True)[:depth]
    }


def keep_items(qrels, items):
    selected_qrels = {}
    for topic, document in sorted(items):
        selected_qrels.setdefault(topic, {})[document] = qrels[topic][document]
    return selected_qrels


def build_run(*documents):
    return {"1": {document: -float(rank) for rank, document in enumerate(documents)}}


def build_inputs(qrels, runs, depth, **options):
    return AdaptiveInputs(qrels, runs, depth, lambda report: None, **options)
