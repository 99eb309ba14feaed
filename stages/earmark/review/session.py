"""Everything that the page can do with a project, as Python calls that need no server."""

import hashlib
import itertools
import math
import re
import threading
from pathlib import Path
from typing import Any

from earmark.annotations.inventory import Inventory, folded
from earmark.annotations.listing import MAX_CLASSES, Entry
from earmark.annotations.scan import folder_entries
from earmark.annotations.spelling import tidy_label, tidy_labels
from earmark.annotations.verdicts import (
    TIME_DIGITS,
    FileSpan,
    Verdict,
    audio_roots,
    locate,
    with_verdicts,
)
from earmark.audio.levels import SILENT_RMS
from earmark.core.folder import Place, absolute
from earmark.core.storage import write_bytes
from earmark.core.workspace import RECORDINGS, VERDICTS
from earmark.errors import EarmarkError, refuse_all
from earmark.project.places import stored_folder
from earmark.project.setup import add_audio, create, folder_of
from earmark.review.analysis import Analysis
from earmark.review.excerpts import as_wav, extent
from earmark.review.knowledge import Knowledge
from earmark.review.ledger import Change, Ledger
from earmark.review.queues import Card, Queue
from earmark.review.sources import groups_of
from earmark.review.suspects import doubted, reported
from earmark.review.takes import decode_take
from earmark.review.trained import TrainedModel
from earmark.review.training import Training

MAX_LABEL_LENGTH = 100
_UNSAVABLE = re.compile(r"[\r\n\\\ufffd\ud800-\udfff]|^\s")
_UNUSABLE = re.compile(r"[;|\ufffd\ud800-\udfff]")  # The first two separate several labels.
_TAKES = f"../{RECORDINGS.name}/"


class Review:
    """A project, open for labelling. Its analysis begins at once, in the background.

    `audio` is taken in as unlabelled, and starts the project if there is none.
    """

    def __init__(self, project: Place, audio: Place | None = None) -> None:
        self.project = absolute(project)
        if audio:
            (add_audio if stored_folder(self.project) else create)(self.project, audio)
        elif not stored_folder(self.project):
            raise EarmarkError(f"{project}: is not a project. To start one, add --audio FOLDER")
        folder = folder_of(self.project)
        if folder.labels and folder.labels.resolve() == self.project / VERDICTS:
            raise EarmarkError(
                f"{folder.labels}: the page keeps its verdicts under this name. Rename your table, "
                "and give it to `earmark train` with --labels."
            )
        self._roots = audio_roots(folder, self.project)
        self._listed = folder_entries(folder)
        self._paths = _recordings(self._roots) | {entry.name: entry.path for entry in self._listed}
        self._groups = groups_of(self._paths, self._listed, folder.group, self.project)
        self._ledger = Ledger(self.project)
        self._asked_twice: set[FileSpan] = set()
        self._mutex, self._revisions = threading.Lock(), itertools.count()
        self.analysis = Analysis(self.project, folder.path)
        self.training = Training(self.project, folder.path)
        self.model = TrainedModel(self.project)
        self._known = self._learn(self._ledger.read())
        self.analysis.request(self._paths)

    @property
    def known(self) -> Knowledge:
        """What follows from the labels as they now are on disk."""
        with self._mutex:
            verdicts = self._ledger.read()
            if verdicts is not self._known.verdicts or self.analysis.index is not self._known.index:
                self._known = self._learn(verdicts)
            return self._known

    def overview(self) -> dict[str, Any]:
        analysis = self.analysis.status()  # First, so that it is never newer than the figures.
        known = self.known
        return {
            "name": self.project.name,
            "revision": known.revision,
            "verdicts": len(known.verdicts),
            "classes": known.classes(),
            "advice": known.advice(),
            "analysis": analysis,
            "training": self.training.status(),
            "trained": self.model.exists(),
        }

    def recordings(self, find: str = "", limit: int = 100) -> dict[str, Any]:
        """The first recordings whose name or labels hold the text, and how many there are."""
        labels = {n: sorted({e.label for e in own}) for n, own in self.known.by_recording.items()}
        text = folded(find)
        names = [n for n in self._paths if text in folded("\n".join([n, *labels.get(n, [])]))]
        listed = [{"file": name, "labels": labels.get(name, [])} for name in names[:limit]]
        return {"recordings": listed, "total": len(names)}

    def path(self, file: str) -> Path:
        """Where a recording is. No other file can be reached through a name."""
        if file not in self._paths:
            raise EarmarkError(f"{file}: is not one of this project's recordings")
        return self._paths[file]

    def cards(self, queue: Queue, count: int = 10, label: str | None = None) -> list[Card]:
        known = self.known
        if not known.queues:
            return []
        found = itertools.chain(
            reported(self.project, known.by_recording), doubted(known.queues.head)
        )
        suspects = (suspect for suspect in found if suspect.span not in self._asked_twice)
        return known.queues.cards(queue, count, label, suspects)

    def change(self, change: Change) -> Change:
        """Save verdicts and take others away. The result is the change that undoes it."""
        before = self._ledger.read()
        labels = {verdict.label for verdict in before if verdict.answer == "present"}
        labels |= {entry.label for entry in self._listed}
        add = [self._checked(verdict, labels) for verdict in change.add]
        inverse = self._ledger.apply(Change(add, list(map(_rounded, change.remove))))
        self._asked_twice |= {v.span for v in add} & {v.span for v in before}
        self._asked_twice -= {v.span for v in change.remove}
        return inverse

    def add_example(self, label: str, content: bytes, name: str = "the recording") -> Change:
        """Keep the bytes of an audio file among the project's recordings, as an example."""
        wave, rate = decode_take(content, name)
        if wave.std() <= SILENT_RMS:
            raise EarmarkError(f"{name}: is silent. Is the right microphone switched on?")
        if not (label := _spelled(label, set(self.known.labels))):
            raise EarmarkError("label: an example needs the name of its class")
        wav = as_wav(wave / max(abs(wave).max(), 1), rate)
        file = f"{_TAKES}{hashlib.sha256(wav).hexdigest()[:12]}.wav"
        write_bytes(path := locate(file, self._roots), wav)
        self._paths, self._groups = self._paths | {file: path}, self._groups | {file: file}
        self.analysis.request(self._paths)
        return self.change(Change([Verdict(file, None, None, label)]))

    def delete_example(self, file: str) -> None:
        path = self.path(file)
        if not file.startswith(_TAKES):
            raise EarmarkError(f"{file}: only what was recorded on the page can be deleted")
        self._ledger.apply(Change(remove=[v for v in self._ledger.read() if v.file == file]))
        self._paths = {name: own for name, own in self._paths.items() if name != file}
        path.unlink(missing_ok=True)
        self.analysis.request(self._paths)

    def _learn(self, verdicts: list[Verdict]) -> Knowledge:
        entries = with_verdicts(self._listed, verdicts, self._roots)
        revision = next(self._revisions)
        return Knowledge(revision, entries, verdicts, self.analysis.index, self._groups)

    def _checked(self, verdict: Verdict, labels: set[str]) -> Verdict:
        path, start_s, end_s = self.path(verdict.file), verdict.start_s, verdict.end_s
        if start_s is not None or end_s is not None:
            if start_s is None or end_s is None or not 0 <= start_s <= end_s:
                raise EarmarkError(f"{verdict.file}: a span needs a start, and an end after it")
            if start_s > (duration_s := extent(path).duration_s):
                raise EarmarkError(f"{verdict.file}: ends at {duration_s:.2f} s, before the span")
        high_hz = math.inf if verdict.high_hz is None else verdict.high_hz
        if not 0 <= (verdict.low_hz or 0) <= high_hz:
            raise EarmarkError(f"{verdict.file}: low_hz should lie between 0 and high_hz")
        labels.add(label := _spelled(verdict.label, labels))
        return _rounded(verdict)._replace(label=label)


def _recordings(roots: dict[str, Path]) -> dict[str, Path]:
    folders = {prefix: Inventory(root) for prefix, root in reversed(roots.items()) if root.is_dir()}
    paths = {p + name: path for p, own in folders.items() for name, path in own.recordings.items()}
    refuse_all(
        "these names would not survive in a table of labels; rename them:",
        [ascii(name) for name in paths if _UNSAVABLE.search(name)],
    )
    return paths


def _spelled(typed: str, labels: set[str]) -> str:
    """A label as its class spells it. A new one that training would refuse is refused now."""
    if (label := tidy_label(typed)) in labels:
        return label
    if same := [known for known in labels if folded(known) == folded(label)]:
        return same[0]
    if len(label) > MAX_LABEL_LENGTH or _UNUSABLE.search(label):
        raise EarmarkError(f"a class's name has at most {MAX_LABEL_LENGTH} letters, and no ; or |")
    if label and len(labels - {""}) >= MAX_CLASSES:
        raise EarmarkError(f"a project has at most {MAX_CLASSES:,} classes")
    tidy_labels([Entry("", Path(), name) for name in (*labels, label)])
    return label


def _rounded(verdict: Verdict) -> Verdict:
    start_s, end_s = (None if t is None else round(float(t), TIME_DIGITS) for t in verdict.span[1:])
    return verdict._replace(start_s=start_s, end_s=end_s)
