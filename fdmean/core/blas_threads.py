"""Limit BLAS to one thread during a fit, whose matrices are too small to gain from more."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache, wraps
from threading import Lock, Thread
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from fdmean.core.allocator import raise_mmap_threshold

P = ParamSpec("P")
T = TypeVar("T")


def limit_blas_threads(function: Callable[P, T]) -> Callable[P, T]:
    """Decorate `function` to run with one BLAS thread, and after `raise_mmap_threshold`."""

    @wraps(function)
    def run_with_limit(*args: P.args, **kwargs: P.kwargs) -> T:
        raise_mmap_threshold()
        # The second limit is for thread-local libraries. In the others it replaces 1 with 1.
        with _PROCESS_LIMIT, _set_thread_limit():
            return function(*args, **kwargs)

    return run_with_limit


class _ProcessLimit:
    """A reference-counted limit: the first call to enter sets it, and the last to exit restores it.

    MKL and OpenMP builds of OpenBLAS keep a limit for each thread, and those two calls can be in
    different threads. So a temporary thread sets and restores this limit, which then affects only
    the libraries that have one limit for the whole process.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._active_call_count = 0
        self._exit_stack = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._active_call_count:
                _run_in_new_thread(lambda: self._exit_stack.enter_context(_set_thread_limit()))
            self._active_call_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._active_call_count -= 1
            if not self._active_call_count:
                _run_in_new_thread(self._exit_stack.close)


_PROCESS_LIMIT = _ProcessLimit()


@cache
def _get_controller() -> ThreadpoolController:
    """Return a cached controller, because creating one inspects every loaded library."""
    return ThreadpoolController()


def _set_thread_limit() -> AbstractContextManager[object]:
    """Set the limit to one thread, and return a context that restores it on exit."""
    return _get_controller().limit(limits=1, user_api="blas")


def _run_in_new_thread(function: Callable[[], object]) -> None:
    thread = Thread(target=function)
    thread.start()
    thread.join()
