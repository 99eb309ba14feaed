"""The table of verdicts that the review page keeps in a project, and what they add to a listing."""

import os
from collections.abc import Mapping
from math import isnan
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, TypeVar, get_args

from earmark.annotations.listing import Entry
from earmark.annotations.sheets import Row, find_sheet, plain, positions, read_text, write_rows
from earmark.annotations.spelling import tidy_label
from earmark.core.cells import restore
from earmark.core.folder import Folder
from earmark.core.labels import BACKGROUND
from earmark.core.split_names import NEVER_TESTED
from earmark.core.storage import atomic
from earmark.core.workspace import RECORDINGS, VERDICTS
from earmark.errors import EarmarkError, refuse_all

TIME_DIGITS = 4
COLUMNS = {
    "file": ("file",),
    "start": ("start_s",),
    "end": ("end_s",),
    "label": ("label",),
    "answer": ("verdict",),
    "chosen_by": ("chosen_by",),
    "low": ("low_hz",),
    "high": ("high_hz",),
}
_HEADER = [names[0] for names in COLUMNS.values()]
_REQUIRED = _HEADER[:6]

Answer = Literal["present", "absent", "unsure"]
# Who selected the span. Those that a model selects are biased, so they are never tested.
Chooser = Literal["user", "random", "model"]
FileSpan = tuple[str, float | None, float | None]
Word = TypeVar("Word", bound=str)


class Verdict(NamedTuple):
    """What a listener says of one label, in a span or in the whole of a recording."""

    file: str
    start_s: float | None
    end_s: float | None
    label: str  # Empty: none of the classes.
    answer: Answer = "present"
    chosen_by: Chooser = "user"
    low_hz: float | None = None
    high_hz: float | None = None
    remarks: tuple[tuple[str, str], ...] = ()  # The cells of any columns that the user added.

    @property
    def span(self) -> FileSpan:
        return self.file, self.start_s, self.end_s

    @property
    def key(self) -> tuple[FileSpan, str]:
        """The table holds one verdict for each key."""
        return self.span, self.label


def audio_roots(folder: Folder, project: Path) -> dict[str, Path]:
    """Each folder of a project's audio, by what the names of its files begin with."""
    others = folder.more | {RECORDINGS.name: project / RECORDINGS}
    return {f"../{name}/": path for name, path in others.items()} | {"": folder.path}


def locate(name: str, roots: Mapping[str, Path]) -> Path:
    prefix = next(prefix for prefix in roots if name.startswith(prefix))
    return roots[prefix] / name.removeprefix(prefix)


def read_verdicts(path: Path) -> list[Verdict]:
    """The verdicts in order. Of two on one span and label, as a merge leaves, the later holds."""
    text = read_text(path) if path.exists() else ""
    if not text.strip():
        return []
    sheet = find_sheet(path.name, text, lambda line: all(positions(line, (c,)) for c in _REQUIRED))
    if not sheet:
        raise EarmarkError(f"{path}: needs a header with the columns {', '.join(_REQUIRED)}")
    ours = set(map(plain, _HEADER))
    added = {name: i for i, name in enumerate(sheet.header) if plain(name) not in ours}
    verdicts, problems = {}, []
    for row, (_, cells) in zip(sheet.rows(sheet.places(COLUMNS)), sheet.lines, strict=True):
        try:
            remarks = tuple((name, restore(cells[i])) for name, i in added.items() if cells[i])
            verdict = _verdict(row)._replace(remarks=remarks)
            verdicts[verdict.key] = verdict
        except EarmarkError as error:
            problems.append(str(error))
    refuse_all(f"{path}: {len(problems)} of the rows cannot be used:", problems)
    return list(verdicts.values())


def write_verdicts(path: Path, verdicts: list[Verdict]) -> None:
    """Replace the table whole, and return only once it is on the disk."""
    added = list(dict.fromkeys(name for verdict in verdicts for name, _ in verdict.remarks))
    # The byte-order mark tells a spreadsheet that the text is UTF-8.
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        write_rows(file, [_HEADER + added, *(_cells(verdict, added) for verdict in verdicts)])
        os.fsync(file.fileno())


def with_verdicts(
    entries: list[Entry], verdicts: list[Verdict], roots: Mapping[str, Path]
) -> list[Entry]:
    """A folder's entries as the verdicts correct them, with partial ones for the other verdicts."""
    recordings: dict[str, list[Entry]] = {}
    for entry in entries:
        recordings.setdefault(entry.name, []).append(entry)
    one_each = len(recordings) == len(entries) and all(e.label and _is_whole(e) for e in entries)
    untimed = all(map(_is_whole, entries)) and any(entry.label for entry in entries)
    listed = {name: found[0] for name, found in recordings.items()}
    fair = {verdict.span for verdict in verdicts if verdict.chosen_by != "model"}
    partial = []
    # Denials go first, so that they take away the folder's labels and never another verdict's.
    for verdict in sorted(verdicts, key=lambda verdict: verdict.answer == "present"):
        known = listed.get(verdict.file)
        entry = _entry(verdict, locate(verdict.file, roots))
        if known:  # It keeps its fold: dropping corrected clips from the test would inflate scores.
            entry = entry._replace(path=known.path, group=known.group, fold=known.fold)
        elif verdict.span not in fair:
            entry = entry._replace(fold=NEVER_TESTED)
        if known and (_is_whole(entry) or not _is_whole(known) or not (known.label or untimed)):
            recordings[entry.name] = _corrected(recordings[entry.name], entry, verdict, one_each)
        elif verdict.answer != "unsure":
            partial.append(entry._replace(partial=True))
    return [entry for found in recordings.values() for entry in found] + partial


def _corrected(entries: list[Entry], new: Entry, verdict: Verdict, one_each: bool) -> list[Entry]:
    """One completely labelled recording's entries after a verdict."""

    def is_covered(entry: Entry) -> bool:
        times = round(entry.start_s, TIME_DIGITS), round(entry.end_s, TIME_DIGITS)
        return _is_whole(new) or (new.start_s <= times[0] and times[1] <= new.end_s)

    if new.present and one_each:
        return [new._replace(label=new.label or BACKGROUND)]
    if new.present and new.label:
        same = (e for e in entries if e.label == new.label and _times(e) == _times(new))
        return entries if any(same) else [*(e for e in entries if e.label), new]
    # "None of the classes" removes every label that it covers, and a denial only its own.
    kept = [e for e in entries if not (is_covered(e) and (new.present or e.label == new.label))]
    # What a clip holds is unknown once its only label is doubted, or denied with none in its place.
    if kept or one_each or (verdict.answer == "unsure" and _is_whole(new)):
        return kept
    return [Entry(new.name, new.path, "", new.group, new.fold, origin=new.origin)]


def _is_whole(entry: Entry) -> bool:
    return isnan(entry.start_s)


def _times(entry: Entry) -> str:
    return f"{entry.start_s:.{TIME_DIGITS}f} {entry.end_s:.{TIME_DIGITS}f}"


def _entry(verdict: Verdict, path: Path) -> Entry:
    numbers = {name: getattr(verdict, name) for name in ("start_s", "end_s", "low_hz", "high_hz")}
    given = {name: number for name, number in numbers.items() if number is not None}
    present = verdict.answer == "present"
    return Entry(verdict.file, path, verdict.label, present=present, origin=VERDICTS.name, **given)


def _verdict(row: Row) -> Verdict:
    cells = row.cells
    file = PurePosixPath(cells.get("file", "").replace("\\", "/"))
    if not file.name or file.is_absolute():
        raise row.error("the file should be a path from the audio folder")
    start = end = None
    if cells.get("start") or cells.get("end"):
        row.seconds("end")  # Without it, the span would be taken for an instant.
        start, end = (round(seconds, TIME_DIGITS) for seconds in row.times())
    low, high = (None if isnan(hertz) else hertz for hertz in row.band())
    answer = _word(row, "verdict", cells.get("answer", ""), get_args(Answer))
    chooser = _word(row, "chosen_by", cells.get("chosen_by") or "user", get_args(Chooser))
    label = tidy_label(cells.get("label", ""))
    return Verdict(str(file), start, end, label, answer, chooser, low, high)


def _word(row: Row, column: str, cell: str, words: tuple[Word, ...]) -> Word:
    for word in words:
        if cell.lower() == word:
            return word
    raise row.error(f"{column} should be one of {', '.join(words)}, not {cell!r}")


def _cells(verdict: Verdict, added: list[str]) -> list[object]:
    *cells, remarks = verdict
    own = ["" if cell is None else cell for cell in cells]
    return [*own, *(dict(remarks).get(name, "") for name in added)]
