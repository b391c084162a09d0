import pytest

from cranfield import InputError
from cranfield.qa.questions import read_questions
from tests.cranfield.helpers import make_upload


def test_deeply_nested_question_is_refused():
    nested = "<b>" * 3000 + "</b>" * 3000
    with pytest.raises(InputError, match=":2: has elements nested more than 100 levels deep"):
        read_questions(
            make_upload(f'<input>\n<q q_id="1" source_lang="EN">Why? {nested}</q></input>')
        )


def test_null_translation_is_not_a_question():
    questions = read_questions(make_upload('{"id": 1, "question_en": "Why?", "question_de": null}'))
    assert [topic.title for topic in questions.topics + questions.translations] == ["Why?"]
