"""Keeping the garbage collector out of a command's start-up."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_new_objects() -> Iterator[None]:
    """Suspend garbage collection during a block of imports, and exempt its objects afterwards.

    Imports create almost no garbage, and collecting during them costs a tenth of a short command.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
