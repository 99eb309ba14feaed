"""Which of the project's files a script imports, at any depth and also inside functions."""

import ast
import functools
from pathlib import Path

STAGES = Path(__file__).parents[1] / "stages"


def has_code(path):
    """Messages, the list of documented calls, and a package's docstring can change no result."""
    if path.parent == STAGES / "earmark" and path.name in ("errors.py", "__init__.py"):
        return False
    return path.name != "__init__.py" or len(ast.parse(path.read_text()).body) > 1


@functools.cache
def _named_in(path):
    """The project's files that one file imports itself."""
    files = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            for depth in range(1, len(parts) + 1):
                module = STAGES.joinpath(*parts[:depth])
                files += [module.with_suffix(".py"), module / "__init__.py"]
    return set(filter(Path.is_file, files))


def imported_files(script):
    found, waiting = set(), [script]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _named_in(path)
    return set(filter(has_code, found))
