"""The BLAS thread limit, with real libraries and with fake thread-local and process-wide ones."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event, local
from types import SimpleNamespace

from threadpoolctl import threadpool_info, threadpool_limits

from fdmean.core import blas_threads

TIMEOUT_SECONDS = 60


class ThreadLocalLibrary(local):
    """Behaves like MKL or an OpenMP build of OpenBLAS."""

    thread_count = 4


class FakeController:
    def __init__(self):
        self.libraries = [ThreadLocalLibrary(), SimpleNamespace(thread_count=3)]

    def limit(self, limits, user_api):
        restore = ExitStack()
        for library in self.libraries:
            restore.callback(setattr, library, "thread_count", library.thread_count)
            library.thread_count = limits
        return restore

    def get_thread_counts(self):
        return [library.thread_count for library in self.libraries]


def get_blas_thread_counts():
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    return {library["num_threads"] for library in libraries}


@blas_threads.limit_blas_threads
def wait_and_get_thread_count(entered, released):
    entered.set()
    assert released.wait(TIMEOUT_SECONDS)
    return min(get_blas_thread_counts())


def test_overlapping_calls_limit_and_restore_installed_libraries():
    first_entered = Event()
    second_entered = Event()
    first_exited = Event()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        initial_counts = get_blas_thread_counts()
        first_call = pool.submit(wait_and_get_thread_count, first_entered, second_entered)
        assert first_entered.wait(TIMEOUT_SECONDS)
        second_call = pool.submit(wait_and_get_thread_count, second_entered, first_exited)
        assert first_call.result() == 1
        first_exited.set()
        assert second_call.result() == 1
        assert get_blas_thread_counts() == initial_counts


def test_overlapping_calls_limit_and_restore_thread_local_libraries(monkeypatch):
    controller = FakeController()
    monkeypatch.setattr(blas_threads, "_get_controller", lambda: controller)
    worker_entered = Event()
    main_exited = Event()

    @blas_threads.limit_blas_threads
    def run_in_worker():
        worker_entered.set()
        assert main_exited.wait(TIMEOUT_SECONDS)
        return controller.get_thread_counts()

    @blas_threads.limit_blas_threads
    def start_worker(pool):
        future = pool.submit(run_in_worker)
        assert worker_entered.wait(TIMEOUT_SECONDS)
        return future, controller.get_thread_counts()

    with ThreadPoolExecutor(1) as pool:
        future, main_counts = start_worker(pool)
        main_exited.set()
        assert main_counts == future.result() == [1, 1]
        assert pool.submit(controller.get_thread_counts).result() == [4, 3]
    assert controller.get_thread_counts() == [4, 3]
