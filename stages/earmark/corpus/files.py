"""Find the files that matter in a folder as users keep it."""

import os
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import EarmarkError

AUDIO_SUFFIXES = frozenset(
    [
        ".3g2",
        ".3gp",
        ".3gpp",
        ".aac",
        ".ac3",
        ".aif",
        ".aifc",
        ".aiff",
        ".amr",
        ".ape",
        ".au",
        ".avi",
        ".bwf",
        ".caf",
        ".flac",
        ".m4a",
        ".m4b",
        ".mka",
        ".mkv",
        ".mov",
        ".mp2",
        ".mp3",
        ".mp4",
        ".oga",
        ".ogg",
        ".opus",
        ".rf64",
        ".sph",
        ".spx",
        ".w64",
        ".wav",
        ".wave",
        ".weba",
        ".webm",
        ".wma",
        ".wv",
    ]
)
_CLUTTER = (".", "__MACOSX", "$RECYCLE.BIN", "@eaDir", "System Volume Information")


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file in order, through links but not around their loops, and without system clutter."""
    real = folder.resolve()
    if real in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(_CLUTTER):
            continue
        if entry.is_dir():
            yield from walk(Path(entry), above | {real})
        else:
            yield Path(entry)


def audio_files(path: Path) -> list[Path]:
    """The audio under a folder. A file is taken whatever its name."""
    if not path.is_dir():
        return [path]
    if found := list(filter(is_audio, walk(path))):
        return found
    raise EarmarkError(f"{path}: holds no audio files")
