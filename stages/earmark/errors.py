"""The one exception that users are meant to see."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class EarmarkError(Exception):
    """A problem that the user can fix. The message names the file or key, and the cause."""


def refuse_all(heading: str, problems: list[str]) -> None:
    """Raise every problem at once, if there are any, so that one pass fixes them all."""
    if problems:
        raise EarmarkError("\n  ".join([heading, *problems]))


def tell(message: str) -> None:
    """Write a message to stderr, which leaves stdout to the results."""
    print(message, file=sys.stderr)


@contextmanager
def reported() -> Iterator[None]:
    """End the program with a message, not a traceback, on bad input or a failing disk."""
    try:
        yield
    except (EarmarkError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
