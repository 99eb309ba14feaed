"""Tell by their names which files are changed copies of one clip: noisier, slower, shifted."""

import re
from collections import Counter

from earmark.corpus.links import Links, sharing
from earmark.corpus.vocabulary import CHANGE, says_nothing, without_labels, words

_COPY_NUMBER = re.compile(r"^aug[a-z]*[ _-]\d{1,2}[ _-]")  # As in `aug_0_dog7`.


def original(stem: str) -> str:
    """A name without the marks of a change."""
    for mark in CHANGE.finditer(stem):
        # What follows an id and a mark describes the change, as in `dog_07_noise_0.05`.
        if re.search(r"\d", before := CHANGE.sub(" ", stem[: mark.start()])):
            return before
    rest = CHANGE.sub(" ", _COPY_NUMBER.sub("", stem))
    return rest if words(rest) else stem  # As in `noise07`, which is no copy.


def changed_copies(paths: list[str], labels: list[str], sources: list[str]) -> Links:
    """Link each copy to its original, within a class and a source.

    `paths` are in lower case and have no suffix.
    """
    names = [
        (label, source, tuple(words(original(path.rpartition("/")[2]))))
        for path, label, source in zip(paths, labels, sources, strict=True)
    ]
    # Without a mark, one name in two folders is a counter that started again.
    marked = {
        name
        for name, path in zip(names, paths, strict=True)
        if CHANGE.search(without_labels(path, name[0]))
    }
    first = {
        name: i
        for i, name in reversed(list(enumerate(names)))
        if not says_nothing(words(without_labels(" ".join(name[2]), name[0])))
    }
    # If all of a class have one original, as `street_noise1` and so on, the mark is a counter.
    originals = Counter(label for label, _, _ in set(names))
    links = sharing(
        name if name in marked and name in first and originals[name[0]] > 1 else None
        for name in names
    )
    # Any words added to the whole name of another file mark a copy of it too.
    longer = [
        (shorter, i, own[end].isdigit())
        for i, (label, source, own) in enumerate(names)
        for end in range(1, len(own))
        if (shorter := (label, source, own[:end])) in first
    ]
    # But `bark`, `bark (1)` and so on are a counter, if no other name in the class is numbered so.
    numbered = Counter(label for label, _, _ in {name for name, _, number in longer if number})
    return links + [
        (first[name], i) for name, i, number in longer if not number or numbered[name[0]] > 1
    ]
