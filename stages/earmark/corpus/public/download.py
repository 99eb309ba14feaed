"""Bring a public dataset here, from a mirror or its publisher."""

import os
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

from filelock import FileLock

from earmark.core.storage import atomic, cache_folder, file_digest, writing_cache
from earmark.corpus.public.sources import Source
from earmark.corpus.public.transfer import fetch
from earmark.errors import EarmarkError


def download(name: str, source: Source, target: Path) -> None:
    """Fill `target` with the dataset in its publisher's layout, or leave it as it was."""
    mirror = Path(os.environ["EARMARK_MIRROR"]) if os.environ.get("EARMARK_MIRROR") else None
    with atomic(target) as draft:
        if mirror and (mirror / name).is_dir():
            shutil.copytree(mirror / name, draft, copy_function=shutil.copyfile)
        elif mirror:
            _unpack(_from_mirror(name, source, mirror), source, draft)
        else:
            archive = _fetch(name, source)
            try:
                _check(archive, source)
                _unpack(archive, source, draft)
            except EarmarkError:
                archive.unlink()  # Or every later run would trust the same broken download.
                raise


def _from_mirror(name: str, source: Source, mirror: Path) -> Path:
    archive = mirror / source.archive
    if not archive.is_file():
        raise EarmarkError(f"EARMARK_MIRROR: {mirror} holds neither {name}/ nor {source.archive}")
    _check(archive, source)
    return archive


def _fetch(name: str, source: Source) -> Path:
    archive = cache_folder("downloads") / source.archive
    if archive.is_file():
        return archive
    lock = FileLock(f"{archive}.lock")  # Two runs must not add to one unfinished file.
    with writing_cache(archive):
        lock.acquire()
    try:
        if not archive.is_file():
            fetch(source.url, archive)
    except OSError as error:
        raise EarmarkError(
            f"cannot download {source.url}: {error}\nRun again to go on from where it stopped. "
            "To supply it by hand, set EARMARK_MIRROR to "
            f"a folder that holds it as {source.archive}, or unpacked as {name}/."
        ) from None
    finally:
        lock.release()
    return archive


def _check(archive: Path, source: Source) -> None:
    if source.checksum:
        algorithm, expected = source.checksum.split(":")
        if file_digest(archive, algorithm) != expected:
            raise EarmarkError(f"{archive}: its {algorithm} is not {expected}; fetch it again")


def _unpack(archive: Path, source: Source, target: Path) -> None:
    scratch = target.with_name("unpacked")
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for entry in zipped.namelist():
                    if not (scratch / entry).resolve().is_relative_to(scratch.resolve()):
                        raise EarmarkError(f"{archive}: {entry} points outside its folder")
                zipped.extractall(scratch)
        else:
            with tarfile.open(archive) as tarred:
                tarred.extractall(scratch, filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error) as error:
        raise EarmarkError(f"{archive}: cannot be unpacked: {error}") from None
    root = scratch / source.root
    if not root.is_dir():
        raise EarmarkError(f"{archive}: has no folder {source.root}")
    for name, md5 in source.contents:
        if not (root / name).is_file() or file_digest(root / name, "md5") != md5:
            raise EarmarkError(f"{archive}: {name} is not the publisher's (md5 {md5})")
    if source.clips and (found := len(list(root.rglob("*.wav")))) != source.clips:
        raise EarmarkError(f"{archive}: holds {found} clips, not {source.clips}")
    root.rename(target)
