"""One way to spread work: over this machine's cores, or over a Dask cluster."""

import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from earmark.core.cluster import cluster_map

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 8  # Items for each core.


def on_cluster() -> str | None:
    """The address of the Dask scheduler to use, if any."""
    return os.environ.get("EARMARK_SCHEDULER")


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], title: str, *, processes: bool = False
) -> Iterator[Result]:
    """Map in order, with progress, on the cluster if `EARMARK_SCHEDULER` names one."""
    if address := on_cluster():
        results = cluster_map(address, on_one_thread(work), items)
    else:
        results = each(work, items, processes=processes)
    return progress(results, title, len(items))


def each(
    work: Callable[[Item], Result], items: Iterable[Item], *, processes: bool = False
) -> Iterator[Result]:
    """Map in order on this machine, taking items only as fast as they are done.

    Every job gets one thread, so that results are the same whatever the number of cores.
    """
    if processes:
        run = joblib.Parallel(n_jobs=-1, batch_size=1, return_as="generator")
        yield from run(joblib.delayed(on_one_thread(work))(item) for item in items)
        return
    # joblib would read on while its caller is busy, until a whole recording was in memory.
    cores = joblib.cpu_count()
    with threadpool_limits(1), ThreadPool(cores) as pool:
        waiting: deque[AsyncResult[Result]] = deque()
        for item in items:
            waiting.append(pool.apply_async(work, [item]))
            while waiting and (waiting[0].ready() or len(waiting) > _AHEAD * cores):
                yield waiting.popleft().get()
        while waiting:
            yield waiting.popleft().get()


def slow_apart(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    is_slow: Callable[[Item], bool],
    in_parallel: Callable[[list[Item]], Iterator[Result]],
) -> Iterator[Result]:
    """Map in order, leaving the slow items to `in_parallel`, which does the same work.

    One thread reads small files much faster than two, which queue for Python's lock.
    """
    slow = list(map(is_slow, items))
    apart = in_parallel(list(itertools.compress(items, slow)))
    return (next(apart) if flag else work(item) for item, flag in zip(items, slow, strict=True))


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """Show a bar on stderr once a loop has lasted two seconds."""
    return iter(
        tqdm(
            items,
            title,
            total,
            delay=2,
            mininterval=0.2 if sys.stderr.isatty() else 15,
            leave=False,
        )
    )


def on_one_thread(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    def job(item: Item) -> Result:
        with threadpool_limits(1):
            return work(item)

    return job
