"""Feature rows on disk, as `features` writes them and models read them."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from earmark.core.storage import Arrays, load_arrays, save_arrays

SETTINGS_FILE = "features.json"
ASSET_FILE = "encoder.onnx"
_VALUES_FILE = "values.npy"
_ROWS_FILE = "rows.safetensors"
_CHUNK_VALUES = 2**23

Scorer = Callable[[np.ndarray], np.ndarray]  # Rows to a (rows, classes) matrix of raw scores.


def write_rows(folder: Path, parts: Iterable[Arrays]) -> None:
    """Store rows as they come. A part has `values`, and each row's `clip`, `share` and `copy`."""
    rest = iter(parts)
    first = next(rest)
    header = np.lib.format.header_data_from_array_1_0(first["values"])
    index: dict[str, list[np.ndarray]] = {"clip": [], "share": [], "copy": []}
    with (folder / _VALUES_FILE).open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header | {"fortran_order": False})
        for part in itertools.chain([first], rest):
            file.write(part["values"].tobytes())
            for name, column in index.items():
                column.append(part[name])
        file.seek(0)  # The format leaves room in the header for the first axis to grow.
        shape = (sum(map(len, index["clip"])), *first["values"].shape[1:])
        np.lib.format.write_array_header_1_0(
            file, header | {"fortran_order": False, "shape": shape}
        )
    save_arrays(folder / _ROWS_FILE, {name: np.concatenate(c) for name, c in index.items()})


@dataclass(frozen=True)
class Examples:
    """Some of a run's rows. The values stay on disk, so this is cheap to send to a worker."""

    file: Path
    classes: int
    unweighted: int | None  # A class that balancing leaves at its true share.
    row: np.ndarray
    clip: np.ndarray
    target: np.ndarray
    share: np.ndarray  # Of the say on the row's clip.
    augmented: np.ndarray

    @classmethod
    def load(cls, folder: Path, targets: np.ndarray, unweighted: int | None = None) -> Self:
        rows = load_arrays(folder / _ROWS_FILE)
        clip = rows["clip"]
        file, classes = (folder / _VALUES_FILE).absolute(), int(targets.max()) + 1
        row = np.arange(len(clip))
        return cls(
            file, classes, unweighted, row, clip, targets[clip], rows["share"], rows["copy"] > 0
        )

    def of(self, clips: np.ndarray, *, augmented: bool = False) -> Self:
        """The rows of some clips. Only training asks for the augmented ones."""
        keep = np.isin(self.clip, clips) & (augmented | ~self.augmented)
        columns = ("row", "clip", "target", "share", "augmented")
        return replace(self, **{name: getattr(self, name)[keep] for name in columns})

    def __len__(self) -> int:
        return len(self.row)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row."""
        return np.load(self.file, mmap_mode="r").shape[1:]

    @property
    def clip_targets(self) -> np.ndarray:
        return self.target[np.unique(self.clip, return_index=True)[1]]

    def values(self, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        return np.load(self.file, mmap_mode="r")[self.row[part]]

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The values as float32, a few at a time."""
        step = max(1, _CHUNK_VALUES // int(np.prod(self.shape)))
        for start in range(0, len(self), step):
            part = slice(start, start + step)
            yield part, self.values(part).astype(np.float32, copy=False)

    def weights(self, *, balance: bool) -> np.ndarray:
        """How much each row counts, 1 on average: each clip the same, or each class the same."""
        weights = self.share
        if balance:
            sizes = np.bincount(self.target, weights)
            evened = np.arange(len(sizes)) != self.unweighted
            weights = weights * np.where(evened, sizes[evened].mean() / sizes, 1)[self.target]
        return (weights / weights.mean()).astype(np.float32)

    def score(self, scorer: Scorer) -> np.ndarray:
        """A (clips, classes) matrix, in the order of the clips' positions."""
        rows = np.concatenate([scorer(values) for _, values in self.chunks()])
        clips, member = np.unique(self.clip, return_inverse=True)
        scores = np.zeros((len(clips), self.classes))
        np.add.at(scores, member, rows * self.share[:, None])
        return scores
