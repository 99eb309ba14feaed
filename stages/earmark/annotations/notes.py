"""Sentences on what a scan left out or assumed, for the summary and the report."""

from collections.abc import Collection

_MOST_NAMED = 20


def named(names: Collection[str], most: int = _MOST_NAMED) -> str:
    """The first names on one line, and the number of the others."""
    shown = [name if name.isprintable() else ascii(name) for name in sorted(names)[:most]]
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(what: str, names: Collection[str], most: int = 3) -> list[str]:
    """A note with the number of the names and some of them; no note if there are none."""
    return [f"{what}: {len(names):,} ({named(names, most)})."] if names else []
