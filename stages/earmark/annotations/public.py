"""How each built-in dataset names its clips, labels, sources and folds."""

from collections.abc import Callable
from pathlib import Path

from earmark.annotations.listing import Entry
from earmark.core.tables import read_table


def esc50(root: Path) -> list[Entry]:
    return [
        Entry(
            r["filename"], root / "audio" / r["filename"], r["category"], r["src_file"], r["fold"]
        )
        for r in read_table(root / "meta/esc50.csv").to_dict("records")
    ]


def urbansound8k(root: Path) -> list[Entry]:
    entries = []
    for row in read_table(root / "metadata/UrbanSound8K.csv").to_dict("records"):
        name = f"fold{row['fold']}/{row['slice_file_name']}"
        entries.append(Entry(name, root / "audio" / name, row["class"], row["fsID"], row["fold"]))
    return entries


def class_and_source(root: Path) -> list[Entry]:
    """Clips laid out as `<class>/<source>_<anything>.wav`."""
    return [
        Entry(path.relative_to(root).as_posix(), path, path.parent.name, path.name.split("_")[0])
        for path in root.glob("*/[!.]*.wav")
    ]


# Each reader, and what its groups are.
READERS: dict[str, tuple[Callable[[Path], list[Entry]], str]] = {
    "demo": (class_and_source, "synthesised source (no clip here is a real recording)"),
    "esc50": (esc50, "source recording"),
    "urbansound8k": (urbansound8k, "source recording"),
    "speech_commands": (class_and_source, "speaker"),
}
