"""The names that people give to the parts of a split."""

import re

NEVER_TESTED = "train"  # The fold of clips that are only ever trained on.
_TRAINING = re.compile(r"(train|training|val|valid|validation|dev)([ _-]?(set|data))?", re.I)
_TEST = re.compile(r"(test|testing|eval|evaluation)([ _-]?(set|data))?", re.I)
_NUMBERED = re.compile(r"fold[ _-]?(\d+)", re.I)


def fold_of(name: str) -> str:
    """The fold that a name such as `test` or `fold3` stands for; empty for any other name."""
    if numbered := _NUMBERED.fullmatch(name):
        return str(int(numbered[1]))
    return "test" if _TEST.fullmatch(name) else NEVER_TESTED if _TRAINING.fullmatch(name) else ""
