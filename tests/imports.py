"""Which of the project's files a script imports, at any depth and also inside functions."""

import ast
from pathlib import Path

STAGES = Path(__file__).parents[1] / "stages"


def has_code(path):
    """Messages, the list of documented calls, and a package's docstring can change no result."""
    if path.parent == STAGES / "earmark" and path.name in ("errors.py", "__init__.py"):
        return False
    return path.name != "__init__.py" or len(ast.parse(path.read_text()).body) > 1


def imported_files(script):
    found, waiting = set(), [script]
    while waiting:
        path = waiting.pop()
        if path in found or not path.is_file():
            continue
        found.add(path)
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
                    waiting += [module.with_suffix(".py"), module / "__init__.py"]
    return set(filter(has_code, found))
