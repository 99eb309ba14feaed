"""The index of a project's audio, built in the background while the page is in use."""

import threading
from collections.abc import Mapping
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.review.hearing import features_for
from earmark.review.index import Index
from earmark.review.indexing import build_index


class Analysis:
    def __init__(self, project: Path, root: Path) -> None:
        self.project, self.root = project, root
        self.index: Index | None = None  # The last that was finished.
        self.share = 0.0
        self.problems: list[str] = []
        self.error: str | None = None
        self.finished = threading.Event()
        self.finished.set()
        self._wanted: Mapping[str, Path] | None = None
        self._mutex = threading.Lock()

    def request(self, paths: Mapping[str, Path]) -> None:
        """Bring the index up to these recordings, after any that it is working on now."""
        with self._mutex:
            self._wanted = paths
            if self.finished.is_set():
                self.finished.clear()
                threading.Thread(target=self._work, daemon=True).start()

    def status(self) -> dict[str, object]:
        return {
            "busy": not self.finished.is_set(),
            "ready": self.index is not None,
            "share": self.share,
            "problems": self.problems,
            "error": self.error,
        }

    def _work(self) -> None:
        while paths := self._next():
            self.share, self.error = 0.0, None
            try:
                features = features_for(self.root, list(paths.values()), self.project)
                self.index, self.problems = build_index(self.root, paths, features, self._progress)
            except (EarmarkError, OSError) as error:
                self.error = str(error)
            except Exception as error:  # The page must not wait for ever.
                self.error = repr(error)
                self.finished.set()
                raise

    def _next(self) -> Mapping[str, Path] | None:
        with self._mutex:
            paths, self._wanted = self._wanted, None
            if not paths:
                self.finished.set()
            return paths

    def _progress(self, share: float) -> None:
        self.share = share
