"""The recorder or the outing that a timestamp in a file's name shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import pairwise

from earmark.corpus.vocabulary import CHANGE, HASH, SCORE, says_nothing, without_labels, words

LONGEST_PAUSE = timedelta(hours=12)  # Dusk and the next dawn are one outing.
_DAY = timedelta(days=1)
_YEARS = range(1990, 2050)
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>\d\d|(?:{'|'.join(_MONTHS)})[a-z]*)"
_DAY_OF_MONTH = r"(?P<day>\d\d)"
_GAP = r"[-_./ ]?"
_TIME = (
    r"(?:[-_ t$/,]|at)*(?P<hour>[01]\d|2[0-3]|\d(?=[:.h]))[-_.:h ]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m ]?[0-5]\d(?:\d{3})?)?(?:\W?(?P<half>[ap])m)?"
)


def _calendar(match: re.Match[str]) -> datetime:
    year, month = int(match["year"]), match["month"]
    hour, minute = int(match["hour"] or 0), int(match["minute"] or 0)
    return datetime(
        year + 2000 * (year < 100),
        int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1,
        int(match["day"]),
        hour % 12 + 12 * (match["half"] == "p") if match["half"] else hour,
        minute,
    )


def _unix(base: int) -> Callable[[re.Match[str]], datetime]:
    return lambda match: _EPOCH + timedelta(seconds=int(match[1], base))


# The first spelling that reads nearly all the names that it matches is used for them.
_SPELLINGS = [
    (rf"(?<!\d){_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY_OF_MONTH}(?:{_TIME})?(?!\d)", _calendar),
    (rf"(?<!\d){_DAY_OF_MONTH}{_GAP}{_MONTH}{_GAP}{_YEAR}(?:{_TIME})?(?!\d)", _calendar),
    (rf"(?<!\d){_MONTH}{_GAP}{_DAY_OF_MONTH},?{_GAP}{_YEAR}(?:{_TIME})?(?!\d)", _calendar),
    (
        rf"(?<!\d)(?P<year>\d\d){_GAP}{_MONTH}{_GAP}{_DAY_OF_MONTH}(?=[-_ t]\d{{4}}){_TIME}(?!\d)",
        _calendar,
    ),
    (r"(?<![^\W_])(\d{10})(?:\d{3})?(?![^\W_])", _unix(10)),
]
_HEXADECIMAL = r"(?<![^\W_])([\da-f]{8})(?![^\W_])", _unix(16)  # Early AudioMoths.


def outings(paths: list[str], labels: list[str]) -> list[str]:
    """Each file's recorder if names show several, or else its outing; empty with no timestamp.

    `paths` are in lower case and have no suffix.
    """
    stamps = _read(dict(enumerate(HASH.sub("", path) for path in paths)), _SPELLINGS)
    if not stamps and any(map(HASH.search, paths)):  # With no letter, they are decimal numbers.
        stamps = _read(dict(enumerate(paths)), [_HEXADECIMAL])
    recorders = {i: _recorder(before, labels[i]) for i, (before, _) in stamps.items()}
    found = defaultdict(set)
    for i, recorder in recorders.items():
        found[labels[i]].add(recorder)
    files = Counter(recorders.values())
    # A number before the time may only count the files, and a word may stand for the class.
    counter = len(files) > len(stamps) / 2 and all(re.fullmatch(r"\d*", name) for name in files)
    alias = all(len(own) == 1 for own in found.values()) and not re.search(r"\d", "".join(files))
    if len(files) < 2 or counter or alias:
        recorders = dict.fromkeys(stamps, "")
    starts = _starts(sorted({time for i, (_, time) in stamps.items() if not recorders[i]}))
    return [
        (recorders[i] or f"{starts[stamps[i][1]]:%Y-%m-%d %H:%M}") if i in stamps else ""
        for i in range(len(paths))
    ]


def _read(
    paths: dict[int, str], spellings: list[tuple[str, Callable[[re.Match[str]], datetime]]]
) -> dict[int, tuple[str, datetime]]:
    """The text before each timestamp, and its time."""
    stamps: dict[int, tuple[str, datetime]] = {}
    for pattern, parse in spellings:
        matched, read, search = 0, {}, re.compile(pattern).search
        for i, path in paths.items():
            # A file's own name may repeat its folder's date, and add the time.
            if i not in stamps and (match := search(path.rpartition("/")[2]) or search(path)):
                matched += 1
                try:
                    time = parse(match)
                except ValueError:
                    continue
                if time.year in _YEARS:
                    read[i] = match.string[: match.start()].rpartition("/")[2], time
        if len(read) >= 0.95 * matched:  # Or they are other numbers, some of which look like times.
            stamps |= read
    return stamps


def _recorder(before: str, labels: str) -> str:
    found = words(CHANGE.sub(" ", without_labels(SCORE.sub("", before), labels)))
    return "_".join(word for word in found if not says_nothing([word]) and "." not in word)


def _starts(times: list[datetime]) -> dict[datetime, datetime]:
    """When the outing of each time began. Recording that goes on for days is cut at each noon."""
    runs = [times[:1]]
    for earlier, time in pairwise(times):
        if time - earlier >= LONGEST_PAUSE:
            runs.append([])
        runs[-1].append(time)
    starts = {}
    for run in filter(None, runs):
        first: dict[object, datetime] = {}
        for time in run:
            night = (time - _DAY / 2).date() if run[-1] - run[0] > _DAY else None
            starts[time] = first.setdefault(night, time)
    return starts
