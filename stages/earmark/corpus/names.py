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
    PIECE,
    SCORE,
    STATED_SOURCE,
    says_nothing,
    shared_start,
    without_labels,
    words,
)

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:m?s)?")
_NUMBERED_WORD = re.compile(r"[a-z]+\d{1,3}")
_PIECE_WORD = re.compile(rf"[a-z]|{_NUMBERED_WORD.pattern}")
_JOINED_NUMBERS = re.compile(r"(?<![^\W_])([a-z]+\d{1,3})([a-z]+\d{1,3})(?![^\W_])")  # `s1t2`.
_BATCH = re.compile(r"\d [1-9]\d{2,} \w+ \w")
_CATALOGUE_NUMBER = re.compile(r"[1-9]\d{4}")  # Too large for the number of a piece.


@dataclass
class _Name:
    words: list[str]
    label: str
    has_label: bool  # Then `dog3_1` and `cat3_1` are not one recording.
    is_piece: bool  # Whether the name has a marker such as `part2` or `3.0s_6.0s`.


def recordings(stems: list[str], labels: list[str], pools: list[str]) -> list[str]:
    """The recording or other source that each lower-case name is a piece of; empty if none.

    `pools` has each file's class, or one value for all if files have several labels.
    """
    names = [_parse(stem, label) for stem, label in zip(stems, labels, strict=True)]
    _drop_shared_words(names, pools)
    series = _series(names, pools)
    return [source or _recording(name) for name, source in zip(names, series, strict=True)]


def is_catalogued(recording: str) -> bool:
    """Whether a recording is named as archives do, with letters and a long number."""
    return bool(re.fullmatch(rf"[a-z]+_?{_CATALOGUE_NUMBER.pattern}\d*", recording))


def stated_sources(stems: list[str], labels: list[str]) -> list[str]:
    """A source stated anywhere in a name, as `site3` or `speaker_07`, unless all state the same."""
    stated = [
        ["".join(found) for found in STATED_SOURCE.findall(without_labels(stem, label))]
        for stem, label in zip(stems, labels, strict=True)
    ]
    common = shared_start(stated)
    return [next(iter(own[common:]), "") for own in stated]


def _parse(stem: str, label: str) -> _Name:
    # A hash becomes one word that neither starts nor ends like a counter.
    stem = HASH.sub(lambda found: f"x0{found[0].replace('-', '')}x", SCORE.sub("", stem))
    unlabelled = without_labels(stem, label)
    rest, pieces = PIECE.subn(" ", original(unlabelled))
    rest = _JOINED_NUMBERS.sub(r"\1 \2", rest)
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
    counter = all(
        len(set(own)) == len(own) and all(map(str.isdigit, own)) for own in leads.values()
    )
    if class_number or (counter and all(name.is_piece for name in names)):
        for name in names:
            name.words = name.words[1:]
            name.has_label |= class_number
    elif counter and _are_sources([" ".join(name.words[1:]) for name in names]):
        for name in names:  # `004_alice` says what `alice_004` does.
            name.words = [*name.words[1:], name.words[0]]
    # The last word of a piece stays, since pieces of a single recording are a single source.
    common = shared_start([name.words[:-1] for name in names])
    for name in names:
        name.words = name.words[common:]


def _are_sources(endings: list[str]) -> bool:
    """Whether the words after a counter recur, and are more than a pair such as male and female."""
    distinct = set(endings)
    return 2 < len(distinct) <= len(endings) / 2 and not re.search(r"\d", "".join(distinct))


def _id_position(name: _Name) -> int:
    has_digit = (i for i, word in enumerate(name.words) if re.search(r"\d", word))
    position = next(has_digit, len(name.words))
    # In `1-100032-A-0` the first number is only a batch or a fold.
    return position + bool(_BATCH.match(" ".join(name.words[position:])))


def _recording(name: _Name) -> str:
    """The name up to its id, if what follows tells one piece from another."""
    end = _id_position(name) + 1
    source, tail = name.words[:end], name.words[end:]
    if says_nothing(source) or not (name.is_piece or _is_piece_of(source[-1], tail)):
        return ""
    text = re.sub(r"\bx0([\da-f]+)x\b", r"\1", " ".join(source)).replace(" ", "_")
    return f"{name.label}/{text}" if name.has_label and re.fullmatch(r"[\d_]+", text) else text


def _is_piece_of(own_id: str, tail: list[str]) -> bool:
    if any(map(_NUMBER.fullmatch, tail)):
        return True
    if tail and _NUMBERED_WORD.fullmatch(own_id) and _NUMBERED_WORD.fullmatch(tail[0]):  # `p1_t2`.
        return True
    # Without a number, it takes an id too long to match by chance: `rec1_b`, `XC12345_song`.
    if len(own_id) < 4 or not tail:
        return False
    return bool(_CATALOGUE_NUMBER.search(own_id) or any(map(_PIECE_WORD.fullmatch, tail)))


def _series(names: list[_Name], pools: list[str]) -> list[str]:
    """The words before each file's number, where they tell one series of files from another."""
    parts = list(map(_series_and_doubt, names))
    trusted = {series for series, in_doubt in parts if series and not in_doubt}
    series_in = defaultdict(set)
    for (series, _), pool in zip(parts, pools, strict=True):
        if series in trusted:
            series_in[pool].add(series)
    # If most classes have a single series, its words are another name for the class.
    several = {pool for pool, found in series_in.items() if len(found) > 1}
    if len(several) >= len(set(pools)) / 2:
        several = set(pools)
    return [
        series if series in trusted and pool in several else ""
        for (series, _), pool in zip(parts, pools, strict=True)
    ]


def _series_and_doubt(name: _Name) -> tuple[str, bool]:
    """The words before a name's number, and whether that could be a catalogue's number instead.

    `XC12` and `ML_56789` could. Pieces start from 0 or 1, and that name settles it for its series.
    """
    position = _id_position(name)
    before, rest = name.words[:position], name.words[position:]
    if not rest or any(map(str.isdigit, before)):
        return "", True
    if _NUMBER.fullmatch(number := rest[0]):
        in_doubt = len(rest) == 1 and bool(_CATALOGUE_NUMBER.search(number))
    elif (touching := re.fullmatch(r"(\D+)(\d+)", number)) and len(rest) == 1 and not name.is_piece:
        before, in_doubt = [*before, touching[1]], int(touching[2]) > 1
    else:
        return "", True
    return "" if says_nothing(before) else "_".join(before), in_doubt
