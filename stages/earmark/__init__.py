"""Labelled audio in; a sound classifier and an honest account of it out.

The documented calls are imported on first use, so that the command starts at once.
"""

import importlib
from typing import Any

_HOMES = {
    "Classifier": "inference.classifier",
    "EarmarkError": "errors",
    "detect": "inference.detect",
    "evaluate": "inference.evaluate",
    "listen": "inference.detect",
    "search": "review.search",
    "train": "project.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    return getattr(importlib.import_module(f"earmark.{_HOMES[name]}"), name)
