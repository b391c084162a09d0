"""Keeps BLAS on one thread. The model's matrices are small, so more threads gain nothing, and they
spin while they wait, which takes the cores from a site's other processes."""

from collections.abc import Callable
from functools import cache, wraps

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes milliseconds.
_get_controller = cache(ThreadpoolController)


def limit_blas_threads[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    @wraps(function)
    def call_on_one_thread(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with _get_controller().limit(limits=1, user_api="blas"):
            return function(*args, **kwargs)

    return call_on_one_thread
