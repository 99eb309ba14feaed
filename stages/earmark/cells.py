"""Users' text in files that a spreadsheet may open."""

import re

_FORMULA = r"'*[=+\-@\t\r]"


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def restore(cell: str) -> str:
    """Undo `protect`."""
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell
