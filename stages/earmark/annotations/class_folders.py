"""Labels and folds read from the names of folders."""

from pathlib import Path

from earmark.annotations.listing import Entry, fold_of
from earmark.errors import refuse_all


def split_folders(names: list[str]) -> dict[str, str]:
    """The fold of each top folder, if they are a split. A `train` beside a `car` is a class."""
    folds = {name.split("/")[0]: fold_of(name.split("/")[0]) for name in names if "/" in name}
    found = [fold for fold in folds.values() if fold]
    if len(found) > 1 or len(found) == len(folds):
        refuse_all(
            "these folders stand beside those of a split; move them into it or away:",
            [name for name, fold in folds.items() if not fold],
        )
        return folds
    return {}


def class_entries(root: Path, audio: list[Path]) -> list[Entry]:
    names = [path.relative_to(root).as_posix() for path in audio]
    depth = 1 if split_folders(names) else 0
    refuse_all(
        f"{root}: these files are in no class folder. Move each into a folder named after its "
        "class, or give a label table with --labels:",
        [name for name in names if name.count("/") <= depth],
    )
    return [Entry(n, path, n.split("/")[depth]) for n, path in zip(names, audio, strict=True)]
