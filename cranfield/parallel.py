"""A parallel map with bounded memory. It uses threads: Polars and NumPy release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import numpy as np
import polars as pl

# Each thread holds one item in memory, and additional threads would only wait for the GIL.
MAX_THREADS = 6
MALLOC_THRESHOLD_BYTES = 24 * 2**20


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield `function(item)` for each of `items` in order, computing a few results ahead.

    `items` is consumed on the caller's thread. A single item starts no thread.
    """
    items = iter(items)
    first_items = list(islice(items, 2))
    if len(first_items) < 2:
        yield from map(function, first_items)
        return
    # Freeing a block of this size raises glibc's mmap and trim thresholds, so that smaller blocks
    # are reused instead of being returned to the kernel after each item.
    np.empty(MALLOC_THRESHOLD_BYTES, dtype=np.uint8)
    # Two extra threads keep the cores busy while others wait for Polars' thread pool.
    thread_count = min(pl.thread_pool_size() + 2, MAX_THREADS)
    items = chain(iter(first_items), items)
    del first_items
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items, buffersize=thread_count)
