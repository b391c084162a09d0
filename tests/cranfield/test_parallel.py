import threading

import pytest

from cranfield.parallel import MAX_THREADS, map_in_threads


@pytest.mark.parametrize("item_count", [0, 1, 2, 50])
def test_results_are_in_input_order(item_count):
    assert list(map_in_threads(str, range(item_count))) == list(map(str, range(item_count)))


def test_items_are_read_on_calling_thread_with_bounded_read_ahead():
    reader_threads = []

    def generate_items():
        for item in range(50):
            reader_threads.append(threading.current_thread())
            yield item

    for result_count, _ in enumerate(map_in_threads(str, generate_items()), start=1):
        assert len(reader_threads) <= result_count + MAX_THREADS
    assert reader_threads == [threading.current_thread()] * 50


def test_exception_is_raised_after_earlier_results():
    results = map_in_threads(int, ["1", "x", "3"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="'x'"):
        next(results)
