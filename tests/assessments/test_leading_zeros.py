"""Topic and judgment imports both reject ids that differ only in leading zeros."""

import pytest

from campaign.topics.imports import import_topics
from cranfield.diagnostics import InputError
from tests.support import factories
from tests.support.judgments import import_test_judgments, make_graded_track


@pytest.mark.django_db
@pytest.mark.parametrize(("existing_id", "file_id"), [("C041", "C41"), ("51", "051")])
def test_id_with_different_zero_padding_is_rejected(existing_id, file_id):
    track = make_graded_track(topics=[existing_id])
    with pytest.raises(InputError, match=f"{file_id} is {existing_id}"):
        import_test_judgments(track, f"{file_id} 0 a 1\n")
    topics_file = factories.make_uploaded_file("topics.tsv", f"{file_id}\tA title\n")
    with pytest.raises(InputError, match=f"{file_id} is {existing_id}"):
        import_topics(track, topics_file, language="en", actor=None)
