"""A labelling's outcomes and examples, as its page and its API resource show them."""

from dataclasses import dataclass

import polars as pl
from django.utils.translation import gettext_lazy as _

from assessments.labelling.items import ItemReader, load_human_grades
from assessments.models import Labelling
from assessments.pools.task_pools import ITEM_COLUMNS
from cranfield.labelling.grades import Outcome

OUTCOME_LABELS = {
    Outcome.GRADED: _("Graded"),
    Outcome.OFF_SCALE: _("Off the scale"),
    Outcome.UNUSABLE: _("Unusable reply"),
    Outcome.TRUNCATED: _("Truncated reply"),
    Outcome.REFUSED: _("Refused by the model"),
    Outcome.FAILED: _("Request failed"),
    Outcome.NO_TEXT: _("No text to send"),
    Outcome.CAPPED: _("Not sent: cap reached"),
}
MAX_EXCERPT_CHARACTERS = 300


@dataclass
class LabellingExample:
    topic: str
    document: str
    outcome: str
    grade: int | None
    detail: str
    # These are set only for a trial.
    human_grade: int | None = None
    topic_title: str = ""
    excerpt: str = ""

    @property
    def outcome_label(self) -> str:
        return str(OUTCOME_LABELS[Outcome(self.outcome)])


def list_outcome_counts(labelling: Labelling) -> list[tuple[str, int]]:
    """Return (label, item count) for `graded` and for each other outcome that occurred."""
    return [
        (str(label), labelling.outcomes.get(outcome, 0))
        for outcome, label in OUTCOME_LABELS.items()
        if outcome is Outcome.GRADED or outcome in labelling.outcomes
    ]


def load_examples(labelling: Labelling) -> list[LabellingExample]:
    examples = {
        (row["topic"], row["document"]): LabellingExample(**row) for row in labelling.examples
    }
    if labelling.trial_size and examples:
        item_ids = pl.DataFrame(list(examples), ITEM_COLUMNS, orient="row")
        human_grades = load_human_grades(labelling.track, labelling.split)
        for topic, document, grade in human_grades.join(item_ids, ITEM_COLUMNS, "semi").rows():
            examples[topic, document].human_grade = grade
        for item in ItemReader(labelling.track, labelling.split).iter_items(item_ids):
            example = examples[item.topic.id, item.document_id]
            example.topic_title = item.topic.title
            excerpt = "\n".join(item.document_fields.values())[:MAX_EXCERPT_CHARACTERS]
            example.excerpt = f"“{item.statement}” in: {excerpt}" if item.statement else excerpt
    return list(examples.values())
