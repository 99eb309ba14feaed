"""The recording or other source that the name of a file shows.

A name is read as words. Its first word with a digit is its id, so `site3_004` is piece 4 of
`site3`. If the id is a bare number, the words before it name the source, as in `alice_004`. A name
that leaves only fillers or the class before its number is a mere counter, and shows nothing.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from earmark.corpus.augmented import original
from earmark.corpus.vocabulary import (
    HASH,
    NUMBERED_SOURCE,
    PIECE,
    SCORE,
    says_nothing,
    shared_start,
    without_labels,
    words,
)

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:m?s)?")
_BATCH = re.compile(r"\d [1-9]\d{2,} \w+ \w")
_CATALOGUE_NUMBER = re.compile(r"[1-9]\d{4}")  # Too large for the number of a piece.


@dataclass
class _Name:
    words: list[str]
    label: str
    has_label: bool  # Then `dog3_1` and `cat3_1` are not one recording.
    is_piece: bool  # Whether a word or a span said so.


def recordings(stems: list[str], labels: list[str], pools: list[str]) -> list[str]:
    """The recording or other source that each lower-case name is a piece of; empty if none.

    `pools` has each file's class, or one value for all if files have several labels.
    """
    names = [_parse(stem, label) for stem, label in zip(stems, labels, strict=True)]
    _drop_shared_words(names, pools)
    series = _series(names, pools)
    return [source or _recording(name) for name, source in zip(names, series, strict=True)]


def stated_sources(stems: list[str], labels: list[str]) -> list[str]:
    """A source stated anywhere in a name, as `site3` or `speaker_07`, unless all state the same."""
    stated = [
        ["".join(found) for found in NUMBERED_SOURCE.findall(without_labels(stem, label))]
        for stem, label in zip(stems, labels, strict=True)
    ]
    common = shared_start(stated)
    return [next(iter(own[common:]), "") for own in stated]


def _parse(stem: str, label: str) -> _Name:
    stem = HASH.sub(lambda found: "x0" + found[0].replace("-", "") + "x", SCORE.sub("", stem))
    unlabelled = without_labels(stem, label)
    rest, pieces = PIECE.subn(" ", original(unlabelled))
    found = [word for word in words(rest) if not re.fullmatch(r"0\.\d\d+", word)]  # Not a score.
    return _Name(found, label, unlabelled != stem, bool(pieces))


def _drop_shared_words(names: list[_Name], pools: list[str]) -> None:
    """Drop a leading class number or counter, and the words that start every name."""
    leads = defaultdict(list)
    for name, pool in zip(names, pools, strict=True):
        leads[pool].append(name.words[0] if len(name.words) > 1 else "")
    class_number = all(
        len(set(own)) == 1 and re.fullmatch(r"\d\d?", own[0]) for own in leads.values()
    )
    counter = all(name.is_piece for name in names) and all(
        len(set(own)) == len(own) and all(map(str.isdigit, own)) for own in leads.values()
    )
    if class_number or counter:
        for name in names:
            name.words = name.words[1:]
            name.has_label |= class_number
    # The last word of a piece stays, since pieces of a single recording are a single source.
    common = shared_start([name.words[:-1] for name in names])
    for name in names:
        name.words = name.words[common:]


def _id_position(name: _Name) -> int:
    has_digit = (i for i, word in enumerate(name.words) if re.search(r"\d", word))
    position = next(has_digit, len(name.words))
    # In `1-100032-A-0` the first number is only a batch or a fold.
    return position + bool(_BATCH.match(" ".join(name.words[position:])))


def _recording(name: _Name) -> str:
    """The name up to its id, if the number of a piece follows."""
    end = _id_position(name) + 1
    source, tail = name.words[:end], name.words[end:]
    catalogued = bool(
        tail and _CATALOGUE_NUMBER.search(source[-1]) and not source[-1].startswith("x0")
    )
    if says_nothing(source) or not (
        name.is_piece or catalogued or any(map(_NUMBER.fullmatch, tail))
    ):
        return ""
    text = re.sub(r"\bx0([\da-f]+)x\b", r"\1", " ".join(source)).replace(" ", "_")
    return f"{name.label}/{text}" if name.has_label and re.fullmatch(r"[\d_]+", text) else text


def _series(names: list[_Name], pools: list[str]) -> list[str]:
    """The words before each file's number, where they tell one series of files from another."""
    parts = list(map(_series_and_number, names))
    series_in = defaultdict(set)
    series_with = defaultdict(set)
    for (series, number, _), pool in zip(parts, pools, strict=True):
        if series:
            series_in[pool].add(series)
            series_with[pool, number].add(series)
    # If most classes have a single series, its words are another name for the class.
    several = {pool for pool, found in series_in.items() if len(found) > 1}
    if len(several) >= len(set(pools)) / 2:
        several = set(pools)
    # Letters that touch the number may be a catalogue's, as in `XC12` and `ML34`. Pieces restart.
    restarts = {each for found in series_with.values() if len(found) > 1 for each in found}
    return [
        series if pool in several and (apart or series in restarts) else ""
        for (series, _, apart), pool in zip(parts, pools, strict=True)
    ]


def _series_and_number(name: _Name) -> tuple[str, str, bool]:
    """A name's series, its number, and whether the two stand apart."""
    position = _id_position(name)
    before, rest = name.words[:position], name.words[position:]
    if not rest or any(map(str.isdigit, before)):
        return "", "", False
    if len(rest) == 1 and _CATALOGUE_NUMBER.search(rest[0]):
        return "", "", False
    number, apart = rest[0], bool(_NUMBER.fullmatch(rest[0]))
    if not apart:
        touching = re.fullmatch(r"(\D+)(\d+)", number)
        if not touching or len(rest) > 1 or name.is_piece:
            return "", "", False
        before, number = [*before, touching[1]], touching[2]
    series = "" if says_nothing(before) else "_".join(before)
    return series, number, apart
