"""Standard input and named pipes, read as the bytes arrive."""

import math
import os
import select
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.errors import EarmarkError

_STANDARD_INPUT = (Path("-"), Path("/dev/stdin"))
_CAPACITY_BYTES = 2**16
_PATIENCE_S = 0.1  # How long a silent pipe can keep Ctrl-C waiting.
_interrupted = threading.Event()


def is_pipe(path: Path) -> bool:
    return path in _STANDARD_INPUT or path.is_fifo()


@contextmanager
def ctrl_c_ends_input() -> Iterator[None]:
    """Make Ctrl-C end every pipe as if its writer had closed it. A second one interrupts."""

    def end_input(*_: object) -> None:
        _interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, end_input)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        _interrupted.clear()


class Pipe:
    """A file that cannot seek, but can be looked ahead in."""

    def __init__(self, path: Path) -> None:
        standard = path in _STANDARD_INPUT
        if standard and os.isatty(0):
            raise EarmarkError(f"{path}: standard input is a terminal; pipe audio into it")
        self._descriptor = os.dup(0) if standard else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._arrived = bytearray()
        self._ended = False

    def close(self) -> None:
        os.close(self._descriptor)

    def peek(self, size: int) -> bytes:
        """Wait for `size` bytes or the end, and leave them to be read."""
        while len(self._arrived) < size and not self._ended:
            self._ended = _interrupted.is_set()  # What has been written already is still read.
            if select.select([self._descriptor], [], [], _PATIENCE_S)[0]:
                more = os.read(self._descriptor, _CAPACITY_BYTES)
                self._arrived += more
                self._ended |= not more
        return bytes(self._arrived[:size])

    def take(self, size: int) -> bytes:
        """Wait for `size` bytes or the end."""
        taken = self.peek(size)
        del self._arrived[:size]
        return taken

    def read(self, size: float = math.inf, unit: int = 1) -> bytes:
        """Up to `size` bytes, in whole units, as soon as there is one unit. Empty at the end."""
        self.peek(unit)
        ready = int(min(size, len(self._arrived)))
        return self.take(ready - ready % unit)
