"""The one place where seeded tasks are spread over threads or a Dask cluster.

Each task gets its own random stream, so a seed gives the same result on any number of threads or
workers. Threads pay when tasks release the GIL, as NumPy and serial ``nogil`` numba kernels do.
"""

import os
import pickle
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

Seed = int | np.random.Generator | None
Progress = Callable[[int, int], object]
"""Called with the number of tasks done and the number in all."""

_BATCHES_PER_THREAD, _FEWEST_BATCHES = 4, 64  # workers may still be queueing when work is sent
_TURN = 0.002  # seconds

_client: ContextVar[Any] = ContextVar("client", default=None)
_is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)
_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def available_threads() -> int:
    """Return the number of cores that this process may use, or 1 inside a task."""
    if _is_worker.get():
        return 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def cluster(client: Any) -> Iterator[None]:
    """Send ABC, bootstraps, restarts and cross-validation to a ``dask.distributed.Client``.

    Results are those of a local run, and a lost worker's tasks are done again. Each worker needs
    the same version of hemaclone, and receives the data. A call with ``threads=`` stays here.
    """
    if not hasattr(client, "scheduler_info"):
        raise TypeError("Pass a dask.distributed.Client, as in cluster(Client(address)).")
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)


def run[Task, Result](
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    local: bool = False,
) -> list[Result]:
    """Return ``function(task)`` for each task, in order.

    An error or an interruption cancels the tasks that have not started.

    Parameters
    ----------
    threads
        How many tasks run at once. By default, one per available core, or all of a `cluster`.
    progress
        Called on the caller's thread after each task.
    local
        Keep the tasks from a cluster, because they share memory or files or are too short to send.
    """
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}.")
    tasks = list(tasks)
    if _client.get() is None or local or threads or len(tasks) < 2:
        stream = _on_threads(function, tasks, threads or available_threads())
    else:
        stream = _on_cluster(function, tasks, _client.get())
    results: list[Result] = []
    with closing(stream):
        for result in stream:
            results.append(result)
            if progress is not None:
                progress(len(results), len(tasks))
    return results


def run_seeded[Task, Result](
    function: Callable[[Task, np.random.Generator], Result],
    tasks: Iterable[Task],
    *,
    rng: Seed,
    threads: int | None = None,
    progress: Progress | None = None,
    local: bool = False,
) -> list[Result]:
    """Like `run`, but call ``function(task, generator)`` with an independent stream per task.

    Examples
    --------
    >>> def draw(size, generator):
    ...     return generator.random(size).sum()
    >>> run_seeded(draw, [5, 9], rng=0, threads=1) == run_seeded(draw, [5, 9], rng=0, threads=2)
    True
    """
    tasks = list(tasks)
    streams = np.random.default_rng(rng).spawn(len(tasks))
    pairs = zip(tasks, streams, strict=True)
    return run(lambda pair: function(*pair), pairs, threads=threads, progress=progress, local=local)


def with_pauses[Task](items: Iterable[Task]) -> Iterator[Task]:
    """Yield the items, and every 2 ms let another thread run.

    Tiny NumPy calls drop the GIL and retake it before a waiting thread has woken. A long loop of
    them would keep a server from its other visitors for seconds.
    """
    due = time.perf_counter() + _TURN
    for item in items:
        yield item
        if time.perf_counter() > due:
            time.sleep(1e-6)
            due = time.perf_counter() + _TURN


def one_blas_thread() -> AbstractContextManager[object]:
    """For small matrices, on which BLAS's threads would spend longer waiting than working."""
    return _libraries().limit(limits=1, user_api="blas")


def _on_threads[Task](function: Callable[[Task], Any], tasks: Sequence[Task], threads: int) -> Any:
    workers = min(threads, len(tasks))
    pool = ThreadPoolExecutor(max(workers, 1), initializer=_is_worker.set, initargs=(True,))
    try:
        with one_blas_thread():
            yield from pool.map(function, tasks) if workers > 1 else map(function, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster[Task](function: Callable[[Task], Any], tasks: Sequence[Task], client: Any) -> Any:
    import cloudpickle  # comes with Dask

    # As bytes, Dask does not search them for its own keys, and a repeated batch starts its random
    # streams afresh. As a task and not scattered, the function outlives the worker that held it.
    code = client.submit(bytes, cloudpickle.dumps(function), pure=False)
    count = max(_BATCHES_PER_THREAD * sum(client.nthreads().values()), _FEWEST_BATCHES)
    size = -(-len(tasks) // count)
    batches = [cloudpickle.dumps(tasks[at : at + size]) for at in range(0, len(tasks), size)]
    futures = client.map(_run_batch, batches, code=code, pure=False)
    try:
        for future in futures:
            results, cautions = future.result()
            for caution in cautions:
                warnings.warn(caution, stacklevel=3)
            yield from results
    finally:
        client.cancel(futures)


def _run_batch(batch: bytes, code: bytes) -> tuple[list[Any], list[Warning | str]]:
    """Return a batch's results, and its warnings, which would otherwise stay in a worker's log."""
    _is_worker.set(True)
    with warnings.catch_warnings(record=True) as caught:
        results = run(pickle.loads(code), pickle.loads(batch), threads=1)
    return results, [each.message for each in caught]
