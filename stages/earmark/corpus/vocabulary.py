"""The words that people and programs put in the names of audio files and their folders."""

import functools
import itertools
import re

_SEPARATOR = r"[\W_]"
_START, _END = r"(?<![^\W\d_])", r"(?![^\W\d_])"  # Of a word. A digit may touch it.
_CHANGES = (
    "aug|augment|augmented|augmentation|orig|original|copy|noise|noisy|noised|pitch|pitched|shift|"
    "shifted|stretch|stretched|time|speed|tempo|fast|faster|slow|slower|gain|volume|louder|quieter|"
    "reverb|echo|reversed|rolled|masked|filtered|denoised|normalised|normalized|up|down|"
    "clean|snr|lowpass|highpass|bandpass|reverse|resampled|compressed|distorted|distortion|mask|"
    "mixup|gaussian|add|added|shifting|stretching|ps|ts"
)
_SOURCES = (
    "site|plot|station|location|place|point|recorder|device|mic|speaker|spk|subject|patient|"
    "participant|individual|session|night|day|trip|visit|subj|indiv|transect|territory|aru|"
    "audiomoth|songmeter"
)
_FILLERS = (
    "audio|wav|wave|mp3|ogg|flac|data|dataset|file|clip|sound|sample|recording|rec|record|new|track|"
    "example|item|untitled|voice|memo|export|output|raw|processed|segment|chunk|snippet|train|test|"
    "training|testing|val|class|label|mono|stereo|zoom"
)

# What marks a changed copy, with its amount: `_pitch+2`, `aug3_`, ` - Copy`, `_speed0.9x`.
CHANGE = re.compile(
    rf"{_START}(?:{_CHANGES})+s?{_END}(?:[+-]?\d+(?:\.\d+)?(?:db|x)?{_END})?", re.IGNORECASE
)
# What marks a piece of a longer recording: `part2`, `_chunk_07`, `3.0s_6.0s`, `5.0-10.0`, `1m30s`.
PIECE = re.compile(
    rf"{_START}(?:part|piece|chunk|seg|segment|slice|split|take|window|offset|start|end)"
    rf"{_SEPARATOR}*\d+(?:\.\d+)?(?:m?s{_END})?"
    r"|(?<![^\W_])(?:\d+h)?\d+m\d+s(?![^\W_])"
    r"|(?<![^\W_])(?<!\.)(?:\d+(?:\.\d+)?m?s|\d+\.\d+)(?:[ _-]|to)+\d+(?:\.\d+)?m?s?(?![^\W_])"
)
# A detector's score and rank: `0.916_50_` as BirdNET writes them, `conf0.91`, `rank4` or `91%`.
SCORE = re.compile(
    r"^[01]\.\d+[ _-](?:\d{1,6}[ _-](?=.*\d))?"
    rf"|{_START}(?:conf|confidence|score|prob|rank){_SEPARATOR}?\d+(?:\.\d+)?"
    r"|(?<![^\W_])\d+(?:\.\d+)?%"
)
HASH = re.compile(
    r"(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=\d*[a-f])[\da-f]{6,})(?![^\W_])"
)
SOURCE = re.compile(rf"{_START}(?:{_SOURCES}|rec|recording){_END}")
# `site3`, `speaker_07`, `plot_b` or `siteB`, but not `sites` or `mice`.
STATED_SOURCE = re.compile(
    rf"{_START}({_SOURCES})(?:{_SEPARATOR}?(\d+)|(?:{_SEPARATOR}|(?<!mic))([a-h]))(?![^\W_])"
)
_FILLER = re.compile(rf"(?:(?:{_FILLERS})s?)+")


def words(text: str) -> list[str]:
    """Runs of letters and digits. A decimal number is one word."""
    return re.findall(r"\d+\.\d+(?![^\W_])|[^\W_]+", text)


def shared_start(lists: list[list[str]]) -> int:
    """How many items begin all the lists alike."""
    columns = zip(*lists, strict=False)
    return len(list(itertools.takewhile(lambda items: len(set(items)) == 1, columns)))


def without_labels(text: str, labels: str) -> str:
    """Take a file's own labels, which are joined by ";", out of a lower-case name."""
    for pattern in _label_patterns(labels):
        text = pattern.sub(" ", text)
    return text


def says_nothing(some: list[str]) -> bool:
    """Whether these words could stand in the name of any audio file."""
    return all(_FILLER.fullmatch(word) for word in some)


@functools.lru_cache(maxsize=4096)
def _label_patterns(labels: str) -> list[re.Pattern[str]]:
    # A label with no letter cannot be told from the other numbers in a name.
    named = [words(label) for label in labels.lower().split(";") if re.search(r"[^\W\d_]", label)]
    spellings = [f"{_SEPARATOR}*".join(map(re.escape, label)) for label in named]
    return [re.compile(rf"{_START}{each}(?!(?<=\d)\d)s?{_END}") for each in spellings]
