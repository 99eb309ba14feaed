"""Compute a study's features, file by file, through a cache that all studies share."""

import functools
import importlib.metadata
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.annotations.study import Study
from earmark.audio.decode import Recording
from earmark.audio.windows import tile
from earmark.core.parallel import slow_apart, spread
from earmark.core.storage import Arrays, cache_folder, cached, code_digest, digest, file_digest
from earmark.encoders.base import Features, Frontend
from earmark.errors import EarmarkError
from earmark.models.examples import ASSET_FILE, SETTINGS_FILE, write_rows

_LIBRARIES = ("numpy", "scipy", "av", "soxr", "librosa", "onnxruntime")


@functools.lru_cache(maxsize=2)
def _frontend(features: Features, asset: Path | None) -> Frontend:
    return Frontend(features, {ASSET_FILE: asset} if asset else {})


@dataclass(frozen=True)
class _Job:
    features: Features
    asset: Path | None
    tile_s: float | None
    seed: int
    cache: Path

    def __call__(self, file: tuple[Path, str]) -> Arrays:
        path, content = file
        return cached(self.cache / content, lambda: self._compute(path, content))

    def _compute(self, path: Path, content: str) -> Arrays:
        if file_digest(path) != content:  # Or the cache would hold them under the old content.
            raise EarmarkError(f"{path}: has changed since the study was read; run again")
        frontend = _frontend(self.features, self.asset)
        rng = np.random.default_rng([self.seed, int(content, 16)])
        parts = []
        for clip, wave in enumerate(self._clips(Recording(path))):
            waves = [self.features.prepare(wave)]
            if self.features.augment:
                waves += self.features.augment.apply(waves[0], self.features.rate, rng)
            for copy, (values, shares) in enumerate(map(frontend.rows, waves)):
                if self.features.pooled:
                    values = np.tensordot(shares, values, 1)[None].astype(values.dtype)
                    shares = np.ones(1, np.float32)
                parts.append(
                    (values, shares, np.full(len(shares), clip), np.full(len(shares), copy))
                )
        columns = map(np.concatenate, zip(*parts, strict=True))
        return dict(zip(("values", "share", "clip", "copy"), columns, strict=True))

    def _clips(self, recording: Recording) -> Iterator[np.ndarray]:
        rate = self.features.rate
        if self.tile_s is None:
            return iter([recording.read(rate)])
        return (window for _, window in tile(recording.stream(rate), round(self.tile_s * rate)))


def extract(study: Study, features: Features, seed: int, target: Path) -> None:
    """Write the rows that `Examples` reads, with all that is needed to compute more like them."""
    asset = features.assets().get(ASSET_FILE)
    tile_s = study.facts.window_s if study.facts.annotated else None
    key = digest(
        features.model_dump(mode="json"),
        asset and file_digest(asset),
        tile_s,
        seed if features.augment else None,
        code_digest("audio/*.py", "encoders/**/*.py"),
        [importlib.metadata.version(library) for library in _LIBRARIES],
    )
    job = _Job(features, asset, tile_s, seed, cache_folder("features") / key)
    files = study.clips.groupby(["path", "digest"], sort=False).indices
    results = slow_apart(
        job,
        [(Path(path).absolute(), content) for path, content in files],
        lambda file: not (job.cache / file[1]).exists(),
        lambda new: spread(job, new, "features"),
    )
    target.mkdir(parents=True, exist_ok=True)
    write_rows(target, map(_renumber, files.values(), results))
    (target / SETTINGS_FILE).write_text(features.model_dump_json(indent=2), "utf-8")
    if asset:
        shutil.copyfile(asset, target / ASSET_FILE)


def _renumber(clips: np.ndarray, rows: Arrays) -> Arrays:
    """Number a file's rows by the study's clips.

    At another sample rate, rounding can give a long recording one window more or fewer.
    """
    sources = np.minimum(np.arange(len(clips)), rows["clip"][-1])
    starts, ends = np.searchsorted(rows["clip"], [sources, sources + 1])
    taken = np.concatenate([np.arange(start, end) for start, end in zip(starts, ends, strict=True)])
    return {name: rows[name][taken] for name in rows} | {"clip": clips.repeat(ends - starts)}
