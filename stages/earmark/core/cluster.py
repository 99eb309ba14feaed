"""Jobs on a Dask cluster, run only by workers that have this very code."""

import functools
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from earmark.core.storage import library_digest
from earmark.errors import EarmarkError

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 10


def cluster_map(
    address: str, work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Map in order. Every job checks its worker, since one may join at any time."""
    client, has_our_code = connect(address), _code_check()
    from cloudpickle import dumps

    packed_work = dumps(work)  # Unpickled only after the check: other code may fail to load it.

    def job(packed_item: bytes) -> tuple[str | None, Any]:
        if has_our_code():
            return None, pickle.loads(packed_work)(pickle.loads(packed_item))
        from distributed import get_worker

        return get_worker().address, None

    def accepted(refused: str | None, result: Result) -> Result:
        if refused:
            raise _other_code(refused)
        return result

    futures = deque(client.map(job, [dumps(item) for item in items], pure=False))
    return (accepted(*futures.popleft().result()) for _ in items)


@functools.cache
def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise EarmarkError("EARMARK_SCHEDULER needs Dask: install the `cluster` extra") from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S)
        client.wait_for_workers(1, timeout=6 * CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise EarmarkError(f"EARMARK_SCHEDULER: cannot use {address}: {error}") from None
    for worker, has_our_code in client.run(_code_check()).items():
        if not has_our_code:
            raise _other_code(worker)
    return client


def _code_check() -> Callable[[], bool]:
    """A closure travels whole, so it runs where Earmark is absent too."""
    ours = library_digest()

    def has_our_code() -> bool:
        try:
            from earmark.core.storage import library_digest as theirs
        except ImportError:
            return False
        return theirs() == ours

    return has_our_code


def _other_code(worker: str) -> EarmarkError:
    return EarmarkError(
        f"worker {worker} does not run this copy of Earmark: "
        "start it with PYTHONPATH set to this project's stages folder"
    )
