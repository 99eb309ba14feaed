"""The recorder or the outing that a timestamp in a file's name shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise

from earmark.corpus.vocabulary import CHANGE, HASH, SCORE, says_nothing, without_labels, words

LONGEST_PAUSE = timedelta(hours=12)  # Dusk and the next dawn are one outing.
_DAY = timedelta(days=1)
_YEARS = range(1990, 2050)
_SERIAL_DIGITS = 16  # An AudioMoth's, in hexadecimal.
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SHORT_YEAR = r"(?P<year>\d\d)"
_LONE_DIGIT = r"(?<!\d)\d(?!\d)"  # With no leading zero, it needs a separator on each side.
_MONTH = rf"(?P<month>\d\d|{_LONE_DIGIT}|(?:{'|'.join(_MONTHS)})[a-z]*)"
_DAY_OF_MONTH = rf"(?P<day>\d\d|{_LONE_DIGIT})"
_GAP = r",?[-_./ 年月]?"
_CLOCK = (
    r"(?P<hour>[01]\d|2[0-3]|(?<!\d)\d(?=[-:.h時时]))[-_.:h 時时]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m 分]?[0-5]\d(?:\d{3}){,2})?(?:\W?(?P<half>[ap])m)?"
)
_TIME = rf"(?:[-_ t$/,日]|at)*{_CLOCK}"
_RECORDER = re.compile(r"(?:am|sm[amu]?|s4[au]|swift|moth)\d+")  # Makers' usual prefixes.

_Spelling = tuple[str, Callable[[re.Match[str]], datetime]]
_Stamps = dict[int, tuple[re.Match[str], datetime]]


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


def _orders(year: str, before: str, after: str) -> list[_Spelling]:
    """A date with its year, month and day in each usual order."""
    orders = (
        (year, _MONTH, _DAY_OF_MONTH),
        (_DAY_OF_MONTH, _MONTH, year),
        (_MONTH, _DAY_OF_MONTH, year),
    )
    return [(rf"(?<!\d){before}{_GAP.join(order)}{after}(?!\d)", _calendar) for order in orders]


# Each line has rival readings of one text. The first line that reads a name is used for it.
_SPELLINGS = [
    _orders(_YEAR, "", _TIME),
    _orders(_YEAR, rf"(?=\d\d\D?\d\d\D?\d\d\D){_CLOCK}[-_ ]", ""),
    _orders(_YEAR, "", f"(?:{_TIME})?"),
    _orders(_SHORT_YEAR, "", rf"(?=[-_ t]\d{{4}}|\d{{6}}){_TIME}"),
    [(r"(?<![^\W_])(\d{10})(?:\d{3})?(?![^\W_])", _unix(10))],
]
_HEXADECIMAL = r"(?<![^\W_])([\da-f]{8})(?![^\W_])", _unix(16)  # Early AudioMoths.


def outings(paths: list[str], labels: list[str]) -> list[str]:
    """Each file's recorder if names show several, or else its outing; empty with no timestamp.

    `paths` are in lower case and have no suffix.
    """
    # A hash may hold digits that look like a date. One that recurs is a recorder's serial number.
    hashes = Counter(code for path in paths for code in set(HASH.findall(path)))
    serials = {code for code, count in hashes.items() if count > 1 and len(code) == _SERIAL_DIGITS}
    unhashed = [HASH.sub(lambda code: code[0] * (code[0] in serials), path) for path in paths]
    stamps = _read(unhashed, _SPELLINGS)
    if not stamps and hashes:  # With no letter, they are decimal numbers.
        stamps = _read(paths, [[_HEXADECIMAL]])
    recorders = {i: _recorder(match, labels[i]) for i, (match, _) in stamps.items()}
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


def _read(paths: list[str], spellings: list[list[_Spelling]]) -> _Stamps:
    """Each timestamp and its time, by the position of its path."""
    stamps: _Stamps = {}
    for rivals in spellings:
        unread = {i: path for i, path in enumerate(paths) if i not in stamps}
        # Where `05-06-24` can be read in several ways, the dates of a study lie closest in one.
        readings = filter(None, (_read_as(spelling, unread) for spelling in rivals))
        for reading in sorted(readings, key=lambda found: (-len(found), _period(found))):
            stamps = reading | stamps
    return stamps


def _read_as(spelling: _Spelling, paths: dict[int, str]) -> _Stamps:
    """Nothing, unless nearly all that match are times: other numbers may look like some."""
    search, parse = re.compile(spelling[0]).search, spelling[1]
    matched, stamps = 0, {}
    for i, path in paths.items():
        # A file's own name may repeat its folder's date, and add the time.
        if match := search(path.rpartition("/")[2]) or search(path):
            matched += 1
            with suppress(ValueError):
                if (time := parse(match)).year in _YEARS:
                    stamps[i] = match, time
    return stamps if len(stamps) >= 0.95 * matched else {}


def _period(stamps: _Stamps) -> timedelta:
    times = [time for _, time in stamps.values()]
    return max(times) - min(times)


def _recorder(stamp: re.Match[str], labels: str) -> str:
    """The words before a timestamp, or else a recorder's usual name after it."""
    before = stamp.string[: stamp.start()].rpartition("/")[2]
    found = words(CHANGE.sub(" ", without_labels(SCORE.sub("", before), labels)))
    found = [word for word in found if not says_nothing([word]) and "." not in word]
    return "_".join(found or filter(_RECORDER.fullmatch, words(stamp.string[stamp.end() :])))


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
