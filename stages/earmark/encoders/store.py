"""Each recording's features, computed once and kept by its content. No label has a say in them."""

import functools
import importlib.metadata
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from earmark.audio.decode import Recording
from earmark.audio.windows import tile
from earmark.core.parallel import each, slow_apart, spread
from earmark.core.storage import Arrays, cache_folder, cached, code_digest, digest, file_digest
from earmark.encoders.base import Features, Frontend
from earmark.errors import EarmarkError

File = tuple[Path, str]  # A recording, and the hash of its content.

_LIBRARIES = ("numpy", "scipy", "av", "soxr", "librosa", "onnxruntime")
_WINDOWS_IN_A_PART = 64
_BYTES_WORTH_EVERY_CORE = 2**24
_frontends: dict[Path, Frontend] = {}  # The latest one, by its store's folder.


class Store:
    """With `tile_s`, recordings are streamed in back-to-back windows, each with `steps` frames.

    Without it, a recording is one clip, which the features cut and augment in their own way.
    """

    def __init__(
        self, features: Features, tile_s: float | None = None, steps: int = 0, seed: int = 0
    ) -> None:
        self.features, self.assets = features, features.assets()
        self.tile_s, self.steps, self.seed = tile_s or _own_tiles(features), steps, seed
        self.folder = cache_folder("features") / digest(
            features.model_dump(mode="json"),
            {name: file_digest(path) for name, path in self.assets.items()},
            self.tile_s,
            steps,
            seed if features.augment else None,
            code_digest("audio/*.py", "encoders/**/*.py"),
            [importlib.metadata.version(library) for library in _LIBRARIES],
        )

    def fill(self, files: Sequence[File]) -> Iterator[File]:
        """Analyse what is new, on every core or on the cluster. Yield each file when it is done."""

        def analyse(file: File) -> EarmarkError | None:
            try:
                next(self.parts(file))
            except EarmarkError as error:
                return error
            return None

        def analyse_all(new: list[File]) -> Iterator[EarmarkError | None]:
            return spread(
                analyse, [(path.absolute(), content) for path, content in new], "features"
            )

        errors = slow_apart(
            lambda _: None, files, lambda f: not self._path(f, 0).exists(), analyse_all
        )
        for file, error in zip(files, errors, strict=True):
            if error:
                raise error
            yield file

    def parts(self, file: File, from_s: float = 0) -> Iterator[Arrays]:
        """A recording's rows, in pieces of bounded size, from a little before `from_s`.

        Each piece has `values`, and each row's `start_s`, `length_s`, `loudness` and `copy`
        (above 0 if it is augmented). Tiles have `frames` too, as (windows, steps, width), and
        the steps' `levels`.
        """
        # The part before is read too, as a recording's last window reaches back into it.
        first = int(from_s / self.tile_s / _WINDOWS_IN_A_PART) - 1 if self.tile_s else 0
        for number in itertools.count(max(first, 0)):
            part = cached(self._path(file, number), functools.partial(self._analyse, file, number))
            is_last = part.pop("last")
            yield part
            if is_last:
                return

    def _path(self, file: File, number: int) -> Path:
        return self.folder / f"{file[1]}.{number}"

    def _analyse(self, file: File, wanted: int) -> Arrays:
        """Return one part, and store the others. The first is thus stored last of all."""
        path, content = file
        if file_digest(path) != content:  # Or the cache would hold them under the old content.
            raise EarmarkError(f"{path}: has changed since it was listed; run again")
        parts = self._tiles(path) if self.tile_s else [self._clip(path, content)]
        for number, (part, following) in enumerate(
            itertools.pairwise(itertools.chain(parts, [None]))
        ):
            assert part
            part["last"] = np.array(following is None)
            if number == wanted:
                kept = part
            else:
                cached(self._path(file, number), part.copy)
        return kept

    def _frontend(self) -> Frontend:
        if not (frontend := _frontends.get(self.folder)):
            frontend = Frontend(self.features, self.assets)
            _frontends.clear()
            _frontends[self.folder] = frontend
        return frontend

    def _tiles(self, path: Path) -> Iterator[Arrays]:
        assert self.tile_s
        rate = self.features.rate
        # Channels are mixed as `predict` mixes them or, for events, as `detect` does.
        blocks = Recording(path).stream(rate, look_ahead=not self.steps)
        windows = tile(blocks, round(self.tile_s * rate))
        work = functools.partial(describe_tile, self._frontend(), self.steps)
        is_long = path.stat().st_size > _BYTES_WORTH_EVERY_CORE
        rows = each(work, windows) if is_long else map(work, windows)
        while batch := list(itertools.islice(rows, _WINDOWS_IN_A_PART)):
            part = {name: np.stack([row[name] for row in batch]) for name in batch[0]}
            yield part | {"copy": np.zeros(len(batch), int)}

    def _clip(self, path: Path, content: str) -> Arrays:
        features = self.features
        waves = [features.prepare(Recording(path).read(features.rate))]
        if features.augment:
            rng = np.random.default_rng([self.seed, int(content, 16)])
            waves += features.augment.apply(waves[0], features.rate, rng)
        values, shares = zip(*map(self._frontend().rows, waves), strict=True)
        copy = np.repeat(range(len(waves)), [len(share) for share in shares])
        return {
            "values": np.concatenate(values),
            "start_s": np.zeros(len(copy)),
            "length_s": np.full(len(copy), len(waves[0]) / features.rate),
            "loudness": np.concatenate(shares),
            "copy": copy,
        }


def describe_tile(frontend: Frontend, steps: int, placed: tuple[int, np.ndarray]) -> Arrays:
    """All that is kept of one of `tile`'s windows, for training and for detection alike."""
    start, window = placed
    values, frames = frontend.describe(window, steps)
    return {
        "values": values,
        "frames": frames,
        "levels": frontend.levels(window, steps),
        "start_s": np.array(start / frontend.features.rate),
        "length_s": np.array(len(window) / frontend.features.rate),
        "loudness": np.array(window.std(dtype=np.float64)),
    }


def _own_tiles(features: Features) -> float | None:
    """The window of features that cut a clip just as a stream is cut, and so can share rows."""
    settings = features.model_dump()
    is_plain = not (features.augment or settings.get("trim_db"))
    return settings["window_s"] if is_plain and settings.get("long_clips") == "tile" else None
