"""The texts that a pool item shows to an assessor or a model. None of them names a run."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from assessments.models import PoolItem
from assessments.track_types import ItemContent
from campaign.models import Topic, Track
from cranfield.formats.documents.document import Document
from cranfield.qa.answers import split_item_name
from cranfield.rag.items import ANSWER_ID_PATTERN, ANSWER_PREFIX
from poolhouse.track_types.rag.judging_text import NUGGET_HEADING, SENTENCE_HEADING
from poolhouse.track_types.rag.models import PooledTexts, StoredNugget
from poolhouse.track_types.rag.pooled_texts import load_file_texts, load_topic_texts

MAX_TITLE_CHARACTERS = 80


def _load_nugget_texts(topic: Topic) -> dict[str, str]:
    return dict(StoredNugget.objects.accepted().filter(topic=topic).values_list("key", "text"))


def get_item_contents(topic: Topic, items: Sequence[PoolItem]) -> dict[str, ItemContent]:
    (answers, sentences), nuggets = load_topic_texts(topic.pk), _load_nugget_texts(topic)
    contents = {}
    for item in items:
        if re.fullmatch(ANSWER_ID_PATTERN, item.document):
            answer = Document(item.document, answers[item.document.removeprefix(ANSWER_PREFIX)])
            content = ItemContent(nuggets.get(item.answer, ""), str(NUGGET_HEADING), answer)
            contents[item.name] = content
        elif item.answer:
            contents[item.name] = ItemContent(sentences[item.answer], str(SENTENCE_HEADING))
    return contents


def list_item_titles(topic: Topic, keys: Sequence[str]) -> list[str]:
    """Return the start of the nugget or sentence of each of `keys`."""
    texts = load_topic_texts(topic.pk)[1] | _load_nugget_texts(topic)
    return [
        text if len(text) <= MAX_TITLE_CHARACTERS else f"{text[:MAX_TITLE_CHARACTERS]}…"
        for text in (texts.get(key, "") for key in keys)
    ]


@dataclass(frozen=True)
class ItemDescription:
    statement: str
    document: str
    # Empty if `statement` is a sentence that cites `document`.
    answer_key: str = ""


class ItemDescriber:
    """Describes any items of `track`, in two queries."""

    def __init__(self, track: Track) -> None:
        nuggets = StoredNugget.objects.filter(topic__track=track)
        rows = nuggets.values_list("topic__identifier", "key", "text")
        self._nugget_texts = {(topic_id, key): text for topic_id, key, text in rows}
        self._file_names = defaultdict(list)
        files = PooledTexts.objects.filter(topic__track=track)
        for topic_id, file_name in files.values_list("topic__identifier", "file"):
            self._file_names[topic_id].append(file_name)

    def describe_item(self, topic_id: str, name: str) -> ItemDescription:
        """Return the description, whose statement is a key if its text is not stored."""
        document, key = split_item_name(name)
        if re.fullmatch(ANSWER_ID_PATTERN, document):
            nugget_text = self._nugget_texts.get((topic_id, key), key)
            return ItemDescription(nugget_text, document, document.removeprefix(ANSWER_PREFIX))
        sentence_maps = (load_file_texts(file)[1] for file in self._file_names[topic_id])
        return ItemDescription(ChainMap(*sentence_maps).get(key, key), document)
