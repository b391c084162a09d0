import pytest

from cranfield.topic_ids import match_ignoring_leading_zeros


@pytest.mark.parametrize(
    ("padded", "unpadded"),
    [("051", "51"), ("C041", "C41"), ("000", "0"), ("07-AH", "7-AH"), ("31_02", "31_2")],
)
def test_ids_with_different_padding_match_in_both_directions(padded, unpadded):
    assert match_ignoring_leading_zeros([padded], [unpadded, "9"]) == {padded: unpadded}
    assert match_ignoring_leading_zeros([unpadded], [padded, "9"]) == {unpadded: padded}


@pytest.mark.parametrize(("topic", "known_id"), [("101", "11"), ("10", "1"), ("C041", "41")])
def test_other_differences_do_not_match(topic, known_id):
    assert match_ignoring_leading_zeros([topic], [known_id]) == {}


def test_known_id_is_not_matched_to_another():
    assert match_ignoring_leading_zeros(["1", "01"], ["01", "1"]) == {}
