"""One spelling for each class."""

import re
import unicodedata
from collections import defaultdict

from earmark.annotations.listing import Entry
from earmark.core.labels import BACKGROUND
from earmark.errors import refuse_all

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def tidy_labels(entries: list[Entry]) -> list[Entry]:
    """Make labels that look alike the same, and refuse those that may or may not be one class."""
    tidy = {label: tidy_label(label) for label in dict.fromkeys(entry.label for entry in entries)}
    refuse_all(
        "these labels hold control characters:",
        [repr(label) for label in tidy if re.search(r"[\x00-\x1f]", label)],
    )
    classes = set(tidy.values())
    spellings = defaultdict(list)
    for label in sorted(classes):
        spellings[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(label)
    refuse_all(
        "these labels differ only in letter case, width or a final period; "
        "spell them alike, or make them differ more:",
        [" and ".join(map(repr, found)) for found in spellings.values() if len(found) > 1],
    )
    refuse_all(
        "these labels may each be one class or several; join several with ; or |, or else rename:",
        [repr(c) for c in sorted(classes) if "," in c and set(re.split(" ?, ?", c)) <= classes],
    )
    return [e if e.label == tidy[e.label] else e._replace(label=tidy[e.label]) for e in entries]


def is_no_call(label: str) -> bool:
    """Whether this is what BirdNET writes for a recording in which it found nothing."""
    return bool(re.fullmatch("no[ _-]?call", label, re.I))


def tidy_label(label: str) -> str:
    label = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", label)).split())
    return BACKGROUND if label.casefold() == BACKGROUND else label
