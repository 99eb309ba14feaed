import io

import numpy as np
import pytest
from PIL import Image

from earmark.audio.decode import Recording
from earmark.detection.events import Event
from earmark.report.media import Band, Place, read_excerpts
from earmark.report.timeline import timeline
from sounds import noise, write

BAT_RATE = 192_000


def excerpt(path, band, seconds):
    place = Place(str(path), 0, seconds)
    return read_excerpts(str(path), [place], band)[place]


@pytest.fixture
def bat(tmp_path):
    """Three seconds, with 50 kHz from 2.5 to 2.6 s."""
    wave = noise(3, rate=BAT_RATE, level=0.001)
    wave[480_000:499_200] += 0.3 * np.sin(2 * np.pi * 50_000 * np.arange(19_200) / BAT_RATE)
    return write(tmp_path / "bat.wav", wave, BAT_RATE)


@pytest.mark.parametrize(
    ("features", "band"),
    [
        ({"sample_rate": 44_100}, Band(44_100)),
        ({"sample_rate": 32_000, "max_hz": 4000}, Band(8000)),
        ({"sample_rate": 64_000, "parts": {"a": {"sample_rate": 32_000}}}, Band(64_000)),
        ({"sample_rate": 256_000, "parts": {"a": {"sample_rate": 128_000}}}, Band(256_000, 8)),
    ],
)
def test_only_ultrasound_is_slowed(features, band):
    assert Band.of(features) == band


def test_ultrasound_is_found_drawn_and_made_audible(bat, tmp_path):
    band = Band.of({"sample_rate": BAT_RATE})
    cut = excerpt(bat, band, 3)
    assert cut.start_s <= 2.501 < 2.599 <= cut.start_s + cut.seconds
    (tmp_path / "slow.mp3").write_bytes(cut.sound)
    played = Recording(tmp_path / "slow.mp3").read(16_000)
    pitch = np.abs(np.fft.rfft(played)).argmax() * 16_000 / len(played)
    assert pitch == pytest.approx(50_000 / 12, rel=0.01)
    rows = np.asarray(Image.open(io.BytesIO(cut.picture)).convert("L")).mean(axis=1)
    assert 1 - rows.argmax() / len(rows) == pytest.approx(band.ticks()["50"], abs=0.03)


@pytest.mark.parametrize(
    ("wave", "quiet"), [(np.zeros(1), True), (noise(1, level=3e-4), True), (noise(1), False)]
)
def test_near_silence_is_marked(tmp_path, wave, quiet):
    assert excerpt(write(tmp_path / "a.wav", wave), Band(16_000), 1).quiet == quiet


def test_a_timeline_shows_ultrasound(bat):
    events = [Event(0.5, 0.6, "コウモリ $x$ " + "long " * 30, 0.9)]
    picture = Image.open(io.BytesIO(timeline(bat, events, Band(BAT_RATE, 12)))).convert("RGB")
    red, green, blue = np.asarray(picture).T
    across = np.nonzero((red > 245) & (green > 230) & (blue < 200))[0]
    assert across.min() > 0.8 * picture.width
