"""Labels and folds read from the names of folders."""

from earmark.annotations.inventory import Inventory
from earmark.annotations.listing import Entry
from earmark.corpus.split_names import fold_of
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


def class_entries(inventory: Inventory) -> list[Entry]:
    depth = _class_depth(inventory)
    refuse_all(
        f"{inventory.root}: these files are in no class folder. Move each into a folder named "
        "after its class, or give a label table with --labels:",
        loose_files(inventory),
    )
    return [Entry(n, path, n.split("/")[depth]) for n, path in inventory.recordings.items()]


def loose_files(inventory: Inventory) -> list[str]:
    """The recordings that are in no class folder."""
    depth = _class_depth(inventory)
    return [name for name in inventory.recordings if name.count("/") <= depth]


def _class_depth(inventory: Inventory) -> int:
    return 1 if split_folders(list(inventory.recordings)) else 0
