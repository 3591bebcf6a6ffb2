"""How many cores we may use, and how work is spread over them."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    """The cores granted to this process. Snakemake and joblib grant them through OMP_NUM_THREADS."""
    from joblib import cpu_count

    granted = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(granted), cpu_count())) if granted.isdigit() else cpu_count()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be limited.

    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep BLAS on one thread: faster on small matrices, and rounding does not vary with the core count."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def parallel_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`task` of each item, in order, on one worker process for each granted core."""
    from joblib import Parallel, delayed, parallel_config

    queue = list(items)
    workers = min(available_cores(), len(queue))
    if workers <= 1:
        return [task(item) for item in queue]
    with parallel_config(backend="loky", inner_max_num_threads=1):
        return list(Parallel(n_jobs=workers, max_nbytes=None)(delayed(task)(item) for item in queue))


def threaded_map(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`task` of each item, in order, on one thread for each granted core. It suits work on large arrays."""
    with ThreadPoolExecutor(available_cores()) as pool:
        return list(pool.map(task, items))
