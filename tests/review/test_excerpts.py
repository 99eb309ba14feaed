import io

import numpy as np
import pytest
import scipy.signal
import soundfile

from earmark.audio.decode import Recording
from earmark.review import excerpts, spectrogram
from sounds import RATE, call, encode, noise, scene, write

LONG = scene(70, [(3, 4, "low"), (65, 66, "high")])


def loudest_hz(wave, rate):
    return np.abs(np.fft.rfft(wave)).argmax() * rate / len(wave)


def stale_wav(path):
    content = bytearray(write(path, LONG).read_bytes())
    content[4:8] = content[40:44] = bytes(4)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: write(folder / "a.wav", LONG),
        lambda folder: write(folder / "a.flac", np.column_stack([LONG, -LONG])),
        lambda folder: stale_wav(folder / "a.wav"),
        lambda folder: encode(folder / "a.mp3", LONG, "mp3"),
        lambda folder: encode(folder / "a.m4a", LONG, "aac"),
        lambda folder: encode(folder / "a.opus", LONG, "libopus"),
        lambda folder: encode(folder / "a.webm", LONG, "libopus"),
    ],
    ids=["wav", "inverted flac", "stale wav", "mp3", "m4a", "opus", "webm"],
)
def test_seeking_gives_the_samples_that_training_reads(tmp_path, make):
    path = make(tmp_path)
    duration_s, rate = excerpts.extent(path)
    whole = Recording(path).read(rate)
    assert duration_s == pytest.approx(70, abs=0.2)
    assert next(excerpts.read(path, [(69.99, 70.25)])).any()
    assert spectrogram.tile(path, 0, 256)[:, :69].any(axis=0).all()
    spans = [(64.5, 66.5), (0, 4)]
    for (start_s, end_s), wave in zip(spans, excerpts.read(path, spans), strict=True):
        expected = whole[round(start_s * rate) : round(end_s * rate)]
        match = scipy.signal.correlate(wave, expected) / np.linalg.norm(wave) ** 2
        assert abs(match).max() > 0.97
        assert abs(abs(match).argmax() - len(wave) + 1) <= rate / 1000  # WebM counts milliseconds.


def test_the_tenth_hour_is_reached_without_reading_the_others(tmp_path):
    with soundfile.SoundFile(tmp_path / "night.wav", "w", RATE, 1) as file:
        file.write(noise(1))
    path, size = tmp_path / "night.wav", 36_000 * RATE * 2
    with path.open("r+b") as file:  # The disk stores nothing for the hours that are skipped.
        for place, number in (4, size + 36), (40, size):
            file.seek(place)
            file.write(number.to_bytes(4, "little"))
        file.seek(44 + size - RATE)
        file.write((call(2000) * 32767).astype("<i2").tobytes())
    assert excerpts.extent(path) == (36_000, RATE)
    (wave,) = excerpts.read(path, [(35_999, 36_001)])
    assert np.flatnonzero(wave)[[0, -1]] / RATE == pytest.approx([0.5, 1], abs=0.001)


@pytest.mark.parametrize(("end_s", "band"), [(0.25, 1), (8, 1), (8, 2), (256, 1)])
def test_a_tone_is_drawn_at_its_time_pitch_and_level(tmp_path, end_s, band):
    time = np.arange(round(max(end_s, 1) * RATE)) / RATE
    wave = 0.1 * np.sin(2 * np.pi * 2000 * time) * (abs(time / end_s - 0.625) < 0.125)
    levels = spectrogram.tile(write(tmp_path / "a.wav", wave), 0, end_s, band)
    row = 256 - 64 * band
    assert levels[:, 160].argmax() == row
    assert levels[row, 160] / 2 + spectrogram.FLOOR_DB == pytest.approx(-20, abs=1)
    assert np.flatnonzero(levels[row] > levels[row, 160] - 12)[[0, -1]] == pytest.approx(
        [128, 191], abs=2
    )


def test_ultrasound_is_slowed_into_hearing(tmp_path):
    path = write(tmp_path / "bat.wav", 0.05 * np.sin(np.arange(96_000) * 2 * np.pi / 8), 384_000)
    wave, rate = soundfile.read(io.BytesIO(excerpts.playable(path, 0, 0.25, 10)))
    assert (len(wave) / rate, loudest_hz(wave, rate)) == pytest.approx((2.5, 4800))
    assert wave.max() > 0.5
