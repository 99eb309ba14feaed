"""Feature rows on disk, as `features` writes them and models read them.

A span is what gets one score for each class: a clip, or a window of an annotated recording.
It has one row or several.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from earmark.core.labels import Task
from earmark.core.records import Record
from earmark.core.storage import Arrays, load_arrays, save_arrays, write_text
from earmark.models.pooling import combine

ASSETS_FOLDER = "assets"
_SETUP_FILE = "features.json"
_INDEX_FILE = "index.safetensors"
_LARGE = ("values", "frames", "levels")
_BY_ROW = ("row", "span", "share", "augmented")
_CHUNK_VALUES = 2**23

Scorer = Callable[[np.ndarray], np.ndarray]  # Rows to a (rows, classes) matrix of raw scores.


class Setup(Record):
    """How the rows were computed: all that is needed to compute more like them."""

    task: Task
    features: dict[str, Any]
    window_s: float
    steps: int = 0  # How many frames each window has. Only events need any.
    listening: str = ""  # The band and window that were chosen, in a sentence.


def write_examples(
    folder: Path, setup: Setup, parts: Iterable[Arrays], emphasis: np.ndarray | None = None
) -> None:
    """Store parts as they come.

    For each row, a part has `values`, `share`, `copy`, `starts_span` and perhaps `frames` and
    `levels`. For each span it has the fields of `Spans`.
    """
    index: dict[str, list[np.ndarray]] = {}
    with ExitStack() as files:
        large = {name: files.enter_context(_growing(folder / f"{name}.npy")) for name in _LARGE}
        for part in parts:
            for name, array in part.items():
                (large.get(name) or index.setdefault(name, []).append)(array)
    arrays = {name: np.concatenate(pieces) for name, pieces in index.items()}
    save_arrays(folder / _INDEX_FILE, arrays | ({} if emphasis is None else {"emphasis": emphasis}))
    write_text(folder / _SETUP_FILE, setup.model_dump_json(indent=2))


@contextmanager
def _growing(path: Path) -> Iterator[Callable[[np.ndarray], None]]:
    """Append rows to a .npy file, whose header leaves room for the first axis to grow."""
    header: dict[str, Any] = {}

    def append(rows: np.ndarray) -> None:
        if not header:
            header.update(descr=rows.dtype.str, fortran_order=False, shape=(0, *rows.shape[1:]))
            np.lib.format.write_array_header_1_0(file, header)
        file.write(rows.tobytes())
        header["shape"] = (header["shape"][0] + len(rows), *rows.shape[1:])

    with path.open("wb") as file:
        yield append
        if header:
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)


@dataclass(frozen=True)
class Spans:
    clip: np.ndarray  # Each span's position among the study's clips, in rising order.
    start_s: np.ndarray
    length_s: np.ndarray
    loudness: np.ndarray
    present: np.ndarray  # (spans, classes)
    known: np.ndarray  # (spans, classes)

    def __len__(self) -> int:
        return len(self.clip)

    def __getitem__(self, part: np.ndarray | slice) -> Self:
        return replace(self, **{name: column[part] for name, column in vars(self).items()})


@dataclass(frozen=True)
class Examples:
    """Some of a run's rows. The values stay on disk, so this is cheap to send to a worker."""

    folder: Path
    setup: Setup
    emphasis: np.ndarray | None  # For embeddings: a factor for each standardised value.
    all_spans: Spans
    row: np.ndarray
    span: np.ndarray
    share: np.ndarray  # The row's weight in its span.
    augmented: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> Self:
        index = load_arrays(folder / _INDEX_FILE)
        return cls(
            folder=folder.absolute(),
            setup=Setup.model_validate_json((folder / _SETUP_FILE).read_bytes()),
            emphasis=index.get("emphasis"),
            all_spans=Spans(**{name: index[name] for name in Spans.__annotations__}),
            row=np.arange(len(index["share"])),
            span=index["starts_span"].cumsum() - 1,
            share=index["share"],
            augmented=index["copy"] > 0,
        )

    def of(self, clips: np.ndarray, *, augmented: bool = False) -> Self:
        """The rows of some clips. Only training asks for the augmented ones."""
        keep = np.isin(self.all_spans.clip[self.span], clips) & (augmented | ~self.augmented)
        return replace(self, **{name: getattr(self, name)[keep] for name in _BY_ROW})

    def followed_by(self, other: Self) -> Self:
        """These rows and then some others, to train on."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _BY_ROW
        }
        return replace(self, **joined)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def assets(self) -> dict[str, Path]:
        """The encoders' files, by the names that they get in a model folder."""
        return {path.name: path for path in sorted((self.folder / ASSETS_FOLDER).glob("[!.]*"))}

    @property
    def spans(self) -> Spans:
        """The spans of these rows, in the order that `score` gives them."""
        return self.all_spans[np.unique(self.span)]

    @property
    def classes(self) -> int:
        return self.all_spans.present.shape[1]

    @property
    def single(self) -> bool:
        """Whether each span has exactly one label."""
        return self.setup.task == "clips"

    @property
    def present(self) -> np.ndarray:
        """(rows, classes)"""
        return self.all_spans.present[self.span]

    @property
    def known(self) -> np.ndarray:
        """(rows, classes)"""
        return self.all_spans.known[self.span]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row."""
        return self._open("values").shape[1:]

    def values(self, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        return self._open("values")[self.row[part]]

    def frames(self, part: slice | np.ndarray) -> np.ndarray:
        """(rows, steps, width)"""
        return self._open("frames")[self.row[part]]

    def levels(self) -> np.ndarray:
        """(rows, steps), in decibels."""
        return self._open("levels")[self.row]

    def chunks(self) -> Iterator[np.ndarray]:
        """The values as float32, a few at a time."""
        step = max(1, _CHUNK_VALUES // int(np.prod(self.shape)))
        for start in range(0, len(self), step):
            yield self.values(slice(start, start + step)).astype(np.float32, copy=False)

    def weights(self, *, balance: bool) -> np.ndarray:
        """How much each row counts, 1 on average: each span the same, or each class the same.

        With several labels a row, thresholds do the work of balancing.
        """
        weights = self.share
        if balance and self.single:
            target = self.present.argmax(axis=1)
            weights = weights / np.bincount(target, weights)[target]
        return (weights / weights.mean()).astype(np.float32)

    def score(self, scorer: Scorer) -> np.ndarray:
        """A (spans, classes) matrix."""
        rows = np.concatenate([scorer(values) for values in self.chunks()])
        starts = np.unique(self.span, return_index=True)[1]
        return combine(rows, self.share, starts, self.setup.task)

    def _open(self, name: str) -> np.ndarray:
        return np.load(self.folder / f"{name}.npy", mmap_mode="r")
