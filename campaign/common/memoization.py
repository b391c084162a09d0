"""Caching of function results, keyed by a hash of the arguments."""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any

from django.core.cache import caches
from django.utils.translation import get_language


def hash_data(data: Any) -> str:
    return hashlib.sha256(pickle.dumps(data)).hexdigest()


def call_cached(function: Callable[..., Any], *args: Any) -> Any:
    """Return `function(*args)`, cached per active language. `args` must be plain data."""
    key = hash_data((function.__qualname__, args, get_language()))
    return caches["derived"].get_or_set(key, lambda: function(*args))
