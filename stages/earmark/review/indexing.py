"""Build a folder's index from the store of embeddings, and keep it in the cache."""

import json
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.core.parallel import spread
from earmark.core.storage import Arrays, atomic, cache_folder, code_digest, digest, writing_cache
from earmark.corpus.hashing import hash_files
from earmark.encoders.base import Embedding
from earmark.encoders.store import Store
from earmark.errors import EarmarkError, refuse_all
from earmark.review.index import Index
from earmark.review.projection import SAMPLE, Projection

MAX_WINDOWS = 2_000_000
STALE_SHARE = 0.2  # The projection is fitted again once this share of the windows is new to it.
BATCH = 512
_MANIFEST = "files.json"

Progress = Callable[[float], None]


class _File(NamedTuple):
    stamp: str  # Size and time of change, which spare a search from hashing hours of audio.
    digest: str
    windows: int
    fitted: bool  # Whether it was there when the projection was fitted.


class _Saved(NamedTuple):
    files: dict[str, _File]  # By path, in the order of the arrays' rows.
    arrays: Arrays


def build_index(
    root: Path, paths: Mapping[str, Path], features: Embedding, progress: Progress = lambda _: None
) -> tuple[Index, list[str]]:
    """The index of the named recordings, and what is wrong with those that it leaves out."""
    assert features.window_s
    store = Store(features, features.window_s)
    key = digest(str(root), store.folder.name, code_digest("review/projection.py", "review/index*"))
    folder = cache_folder("search") / key
    saved = _load(folder)
    names = {str(path): name for name, path in paths.items()}
    files, problems = _survey(list(names), saved.files, store, progress)
    if not files:
        refuse_all("none of the audio can be read:", problems)
    if list(files.items()) != list(saved.files.items()):
        with writing_cache(folder), atomic(folder) as draft:
            _write(draft, files, saved, store, features)
            saved = _load(draft)  # Another process may replace the folder at any time.
    counts = {names[path]: file.windows for path, file in files.items()}
    return Index(counts, saved.arrays, features.window_s), problems


def _survey(
    paths: list[str], known: dict[str, _File], store: Store, progress: Progress
) -> tuple[dict[str, _File], list[str]]:
    """Analyse what is new or has changed."""
    stamps = {path: _stamp(path) for path in paths}
    files = {p: known[p] for p in paths if p in known and known[p].stamp == stamps[p]}
    hashes, problems = hash_files([path for path in paths if path not in files])
    new = [(Path(path), content) for path, content in hashes.items()]

    def analyse(file: tuple[Path, str]) -> int | str:
        """The number of windows, or what is wrong. One bad file must not stop thousands."""
        try:
            return sum(len(part["start_s"]) for part in store.parts(file))
        except EarmarkError as error:
            return str(error)

    windows = sum(file.windows for file in files.values())
    results = spread(analyse, new, "analysing") if new else iter(())
    for done, (path, result) in enumerate(zip(hashes, results, strict=True), 1):
        if isinstance(result, str):
            problems.append(result)
        else:
            files[path] = _File(stamps[path], hashes[path], result, fitted=False)
            windows += result
        if windows > MAX_WINDOWS:
            raise EarmarkError(
                f"the audio has over {MAX_WINDOWS:,} windows, the limit for a search or a review: "
                "take a part of it"
            )
        progress(done / len(new))
    return {path: files[path] for path in paths if path in files}, problems


def _stamp(path: str) -> str:
    with suppress(OSError):
        status = Path(path).stat()
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def _write(
    folder: Path, files: dict[str, _File], saved: _Saved, store: Store, features: Embedding
) -> None:
    total = sum(file.windows for file in files.values())
    if sum(file.windows for file in files.values() if not file.fitted) > STALE_SHARE * total:
        projection = Projection.fit(_sample(files, store), features.emphasis(features.assets()))
        files, reusable = {p: file._replace(fitted=True) for p, file in files.items()}, {}
    else:
        projection = Projection(saved.arrays["mean"], saved.arrays["matrix"])
        reusable = _rows(saved.files)

    folder.mkdir()
    shape = total, projection.matrix.shape[1]
    vectors = np.lib.format.open_memmap(folder / "vectors.npy", "w+", np.float32, shape)
    arrays: Arrays = {"start_s": np.empty(total), "loudness": np.empty(total, np.float32)}
    waiting: list[tuple[np.ndarray, np.ndarray]] = []

    def project() -> None:  # One clip at a time, each would read the whole matrix from memory.
        if waiting:
            positions, values = map(np.concatenate, zip(*waiting, strict=True))
            vectors[positions] = projection(values)
        waiting.clear()

    for path, rows in _rows(files).items():
        if path in reusable and saved.files[path] == files[path]:
            for name, array in (arrays | {"vectors": vectors}).items():
                array[rows] = saved.arrays[name][reusable[path]]
            continue
        first = rows.start
        for part in store.parts((Path(path), files[path].digest)):
            own = np.arange(first, first := first + len(part["start_s"]))
            for name, array in arrays.items():
                array[own] = part[name]
            waiting.append((own, part["values"]))
            if first - waiting[0][0][0] >= BATCH:
                project()
    project()
    vectors.flush()
    for name, array in (arrays | projection._asdict()).items():
        np.save(folder / f"{name}.npy", array)
    sums = {path.stem: zlib.crc32(np.load(path, "r").data) for path in folder.iterdir()}
    (folder / _MANIFEST).write_text(json.dumps({"files": files, "checksums": sums}))


def _rows(files: dict[str, _File]) -> dict[str, slice]:
    ends = np.cumsum([file.windows for file in files.values()]).tolist()
    return {p: slice(end - files[p].windows, end) for p, end in zip(files, ends, strict=True)}


def _sample(files: dict[str, _File], store: Store) -> np.ndarray:
    """The embeddings of a seeded draw of the windows."""
    total = sum(file.windows for file in files.values())
    drawn = np.random.default_rng(0).permutation(total) < SAMPLE
    sample = []
    for path, rows in _rows(files).items():
        if (own := drawn[rows]).any():
            for part in store.parts((Path(path), files[path].digest)):
                chosen, own = np.split(own, [len(part["values"])])
                sample.append(part["values"][chosen])
    return np.concatenate(sample)


def _load(folder: Path) -> _Saved:
    """What was saved, with its arrays left on disk; nothing if it is absent or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError, EOFError):
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        sums = manifest["checksums"]
        arrays = {name: np.asarray(np.load(folder / f"{name}.npy", "r")) for name in sums}
        if all(zlib.crc32(array.data) == sums[name] for name, array in arrays.items()):
            return _Saved({p: _File(*file) for p, file in manifest["files"].items()}, arrays)
    return _Saved({}, {})
