"""Wording that the accounts of groups and of folds share."""


def counted(number: int, noun: str) -> str:
    """As in "1 clip" and "2,000 clips"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
