"""Users' text in files that a spreadsheet may open."""

import re

_FORMULA = re.compile(r"(?!-\Z)'*[=+\-@\t\r]")  # A lone "-", for standard input, is harmless.


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(cell: str) -> str:
    """Undo `protect`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
