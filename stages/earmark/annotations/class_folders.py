"""Labels and folds read from the names of folders."""

import re

from earmark.annotations.inventory import Inventory
from earmark.annotations.listing import Entry
from earmark.annotations.notes import named
from earmark.core.split_names import fold_of
from earmark.corpus.vocabulary import STATED_SOURCE, says_nothing, words
from earmark.errors import refuse_all

# Not speakers or individuals, since telling those apart is a task of its own.
_PLACE_OR_DATE = re.compile(
    r"(site|plot|station|location|recorder|night|day|session|trip|visit)[ _-]?(\d+|[a-z])"
    r"|(19|20)\d\d([-_.]?\d\d){2}"
)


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


def class_entries(inventory: Inventory, notes: list[str]) -> list[Entry]:
    depth = _class_depth(inventory)
    tops = {name.split("/")[0] for name in inventory.recordings}
    if depth and not any(map(fold_of, tops)):
        notes.append(
            f"The classes are the folders inside {named(tops, 3)}. To choose others, give a table."
        )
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
    names = list(inventory.recordings)
    return 1 if split_folders(names) or _are_above_classes(names) else 0


def _are_above_classes(names: list[str]) -> bool:
    """Whether the top folders are sites or nights, or one such as `audio`, with classes inside."""
    if any(name.count("/") < 2 for name in names):
        return False
    pairs = {(top, inner) for top, inner, _ in (name.lower().split("/", 2) for name in names)}
    tops, inners = {top for top, _ in pairs}, {inner for _, inner in pairs}
    if len(inners) < 2 or sum(map(_is_no_class, inners)) > len(inners) / 2:
        return False
    if len(tops) == 1:
        return says_nothing(words(*tops))
    return all(map(_PLACE_OR_DATE.fullmatch, tops)) and len(inners) < len(pairs)


def _is_no_class(folder: str) -> bool:
    named_words = [word for word in re.findall(r"[^\W\d_]+", folder) if not says_nothing([word])]
    return bool(not named_words or fold_of(folder) or STATED_SOURCE.search(folder))
