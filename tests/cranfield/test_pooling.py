import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cranfield import InputError, pool, pooling
from tests.cranfield.helpers import quick_settings

LANGUAGES = pl.DataFrame({"document": list("abcde"), "language": ["de", "en", "de", "en", "fr"]})


def make_ranking(documents):
    return pl.DataFrame(
        {"topic": "1", "document": list(documents), "rank": range(1, len(documents) + 1)}
    )


RUNS = [make_ranking("abcd"), make_ranking("ebdc"), make_ranking("cbda")]


def get_pooled_documents(**strategy):
    return "".join(pool(RUNS, **strategy)["document"])


def test_pool_lists_the_best_ranked_first():
    assert pool(RUNS, depth=2).rows() == [
        ("1", "e", 1, 1),
        ("1", "c", 1, 1),
        ("1", "a", 1, 1),
        ("1", "b", 2, 0.5),
    ]


def test_budget_keeps_the_highest_weights():
    assert set(get_pooled_documents(budget=3)) == set("ace")
    fused = pool(RUNS, budget=2, order="rrf")
    assert fused["document"].to_list() == ["b", "c"]
    assert fused["weight"].to_list() == pytest.approx([3 / 62, 1 / 61 + 1 / 63 + 1 / 64])
    biased = pool(RUNS, budget=1, order="rbp")
    assert biased.row(0) == ("1", "b", 2, pytest.approx(3 * 0.2 * 0.8))


def test_each_language_can_have_its_own_depth():
    assert set(
        get_pooled_documents(depth=1, depth_by_language={"en": 3}, languages=LANGUAGES)
    ) == set("abcde")
    assert set(
        get_pooled_documents(depth_by_language={"en": 2, "fr": 1}, languages=LANGUAGES)
    ) == set("be")
    with pytest.raises(InputError, match="document e"):
        get_pooled_documents(depth_by_language={"en": 2}, languages=LANGUAGES.head(4))


@pytest.mark.parametrize(
    "strategy", [{}, {"depth": 0}, {"depth": 1, "order": "best"}, {"depth_by_language": {"de": 1}}]
)
def test_incomplete_strategy_is_refused(strategy):
    with pytest.raises(ValueError):
        pool(RUNS, **strategy)


SCORES = st.dictionaries(
    st.tuples(st.sampled_from("12"), st.sampled_from("abcdefg")), st.integers(0, 2)
)


@quick_settings
@given(st.lists(SCORES, max_size=4), st.integers(1, 5), st.sampled_from(["rank", "rrf", "rbp"]))
def test_pool_is_union_of_top_documents_in_any_run_order(runs, depth, order):
    expected = set()
    for run in runs:
        best_first = sorted(run, key=lambda pair: (run[pair], pair[1]), reverse=True)
        for topic in "12":
            expected.update([pair for pair in best_first if pair[0] == topic][:depth])
    schema = {"topic": pl.String, "document": pl.String, "score": pl.Float64}
    frames = [
        pl.DataFrame([(*pair, run[pair]) for pair in run], schema, orient="row") for run in runs
    ]
    items = pool(frames, depth=depth, order=order)
    assert sorted(items.select("topic", "document").rows()) == sorted(expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooling, "MAX_PENDING_RUNS", 2)
        assert pool(reversed(frames), depth=depth, order=order).equals(items)
