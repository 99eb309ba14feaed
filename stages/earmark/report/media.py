"""Excerpts of the audio, as pictures and sounds that a page can carry inside itself."""

import base64
import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np
from PIL import Image

from earmark.audio import spectra
from earmark.audio.decode import Recording

LONGEST_S = 10  # Of an excerpt, as it is played.
SEARCHED_S = 60  # Of a longer span, for its loudest part.
QUIET_PEAK = 0.003  # 50 dB below full scale.
_HEARD_RATE, _HIGHEST_AUDIBLE_RATE = 16_000, 48_000
_FFT, _BANDS, _COLUMNS = 512, 96, 300
_RANGE_DB = 70
_DARK_SHARE = 0.2  # Of a picture is black, so that calls stand out from noise.
_COLOURS = [(0, 0, 4), (80, 18, 123), (182, 54, 121), (251, 136, 97), (252, 253, 191)]


@dataclass(frozen=True)
class Band:
    """How a model's sounds are drawn and played."""

    rate: int  # Twice the highest frequency that it hears.
    slowdown: float = 1  # Above 1 for ultrasound.

    @classmethod
    def of(cls, features: dict[str, Any]) -> Self:
        """From the `features` of a model's card."""
        rate = min(features["sample_rate"], round(2 * (features.get("max_hz") or 1e9)))
        # One part of joined features may listen an octave above where the sounds lie.
        lowest = min(
            part["sample_rate"] for part in [features, *features.get("parts", {}).values()]
        )
        is_ultrasound = min(lowest, rate) > _HIGHEST_AUDIBLE_RATE
        return cls(rate, round(lowest / _HEARD_RATE) if is_ultrasound else 1)

    def levels(self, wave: np.ndarray, hop: int = _FFT // 2) -> np.ndarray:
        """(frames, bands) decibels, on a mel scale that is stretched over the whole band."""
        return spectra.Spectrogram(_FFT, hop, _bank())(wave)

    def ticks(self) -> dict[str, float]:
        """Round frequencies in kHz, each with its height in `levels` from 0 to 1."""
        centres = _bank().argmax(axis=0) * self.rate / _FFT / 1000
        round_khz = np.outer(10.0 ** np.arange(-2, 3), [1, 2, 5]).ravel()
        heights = np.interp(round_khz, centres, (np.arange(_BANDS) + 0.5) / _BANDS)
        return {f"{k:g}": h for k, h in zip(round_khz, heights, strict=True) if 0.15 < h < 0.95}


class Place(NamedTuple):
    path: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Excerpt:
    start_s: float
    seconds: float
    picture: bytes  # A JPEG of its spectrogram.
    sound: bytes  # An MP3 at an even volume.
    outline: list[float]  # Its waveform's peaks, from 0 to 1.
    quiet: bool


def read_excerpts(path: str, places: list[Place], band: Band) -> dict[Place, Excerpt]:
    """Some places of one recording, in one pass. Of a long place, its loudest part is taken."""
    starts = np.array([int(place.start_s * band.rate) for place in places])
    lengths = np.array([place.end_s - place.start_s for place in places]).clip(max=SEARCHED_S)
    ends = starts + np.ceil(lengths * band.rate).astype(int)
    parts: dict[int, list[np.ndarray]] = defaultdict(list)
    position = 0
    for block in Recording(Path(path)).stream(band.rate):
        for i in np.flatnonzero((ends > position) & (starts < position + len(block))).tolist():
            parts[i].append(block[max(starts[i] - position, 0) : ends[i] - position].copy())
        if (position := position + len(block)) >= ends.max():
            break
    return {
        place: _excerpt(np.concatenate(parts[i] or [np.zeros(1, np.float32)]), place.start_s, band)
        for i, place in enumerate(places)
    }


def coloured(levels: np.ndarray) -> np.ndarray:
    """`Band.levels` as an RGB picture, with the low frequencies at the bottom."""
    floor = max(np.quantile(levels, _DARK_SHARE), levels.max() - _RANGE_DB)
    levels = np.maximum(levels.T[::-1], floor)
    scaled = (levels - levels.min()) / (np.ptp(levels) or 1)
    steps = np.linspace(0, 1, len(_COLOURS))
    channels = [np.interp(scaled, steps, channel) for channel in np.transpose(_COLOURS)]
    return np.dstack(channels).astype(np.uint8)


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _bank() -> np.ndarray:
    return spectra.mel_bank(_HEARD_RATE, _FFT, _BANDS)


def _excerpt(wave: np.ndarray, start_s: float, band: Band) -> Excerpt:
    first, size = 0, round(LONGEST_S / band.slowdown * band.rate)
    if len(wave) > size:  # Differences of samples, so that rumble does not hide a high call.
        energy = np.cumsum(np.diff(wave, prepend=wave[0]) ** 2, dtype=float)
        first = int(np.argmax(energy[size:] - energy[:-size]))
    wave = wave[first : first + size]
    peak = np.abs(wave).max()
    even = wave / max(peak, 1e-3)
    levels = band.levels(wave, int(np.clip(len(wave) // _COLUMNS, 1, _FFT // 2)))
    picture = io.BytesIO()
    Image.fromarray(coloured(_peaks(levels, _COLUMNS))).save(picture, "jpeg", quality=80)
    return Excerpt(
        start_s=start_s + first / band.rate,
        seconds=len(wave) / band.rate,
        picture=picture.getvalue(),
        sound=_mp3(0.7 * even, round(band.rate / band.slowdown)),
        outline=_peaks(np.abs(even), 100).tolist(),
        quiet=bool(peak < QUIET_PEAK),
    )


def _peaks(values: np.ndarray, count: int) -> np.ndarray:
    """The maximum in each of `count` equal parts."""
    return np.maximum.reduceat(values, np.arange(count) * len(values) // count)


def _mp3(wave: np.ndarray, rate: int) -> bytes:
    padded = np.pad(wave, (0, max(rate // 4 - len(wave), 0)))  # Browsers refuse a shorter file.
    frame = av.AudioFrame.from_ndarray(padded.astype("f4")[None], format="fltp", layout="mono")
    frame.sample_rate = rate
    stored_rate, bit_rate = (16_000, 40_000) if rate <= 16_000 else (32_000, 64_000)
    file = io.BytesIO()
    with av.open(file, "w", format="mp3", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("mp3", stored_rate, layout="mono", bit_rate=bit_rate)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
