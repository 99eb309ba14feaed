import numpy as np
import pandas as pd
import pytest

from checkpoints import ensemble
from earmark.audio.decode import Recording
from earmark.encoders.band import fit_to_study
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from sounds import call, noise, write

ENSEMBLE = parse_features(ensemble("whisper", "dinov2"), "f")
BANDS = {"kind": "bands", "scale": "linear", "bands": 64, "fft": 512, "hop": 256}
BANDS |= {"sample_rate": 16_000, "window_s": 1, "short_clips": "pad", "long_clips": "cut"}
NO_EVENTS = pd.DataFrame()


def study(folder, waves, rate):
    paths = [str(write(folder / f"{i}.wav", wave, rate)) for i, wave in enumerate(waves)]
    durations = [len(wave) / rate for wave in waves]
    columns = {"name": paths, "path": paths, "digest": paths, "duration_s": durations}
    return pd.DataFrame(columns).assign(sample_rate=rate)


def calls(pitches, rate, seconds=2):
    """Short calls over noise and a mains hum that has more energy than they do."""
    hum = 0.2 * np.sin(2 * np.pi * 50 * np.arange(seconds * rate) / rate) * (rate > 8_000)
    waves = [hum + noise(seconds, seed, rate=rate) for seed in range(len(pitches))]
    for seed, (wave, hertz) in enumerate(zip(waves, pitches, strict=True)):
        sound = call(hertz, seed, 0.3, rate)
        wave[rate // 2 :][: len(sound)] += sound
    return waves


@pytest.mark.parametrize(
    ("pitches", "rate", "whisper", "dinov2", "window_s", "said"),
    [
        ([300, 900, 2400], 16_000, 16_000, 16_000, 2, "up to 8 kHz, at normal speed"),
        ([300, 900, 2400], 96_000, 16_000, 32_000, 2, "up to 16 kHz, at normal speed"),
        ([3000, 4000, 7000], 44_100, 32_000, 44_100, 2, "up to 22.05 kHz, at half speed"),
        ([3000, 3500], 16_000, 16_000, 16_000, 2, "at normal speed"),
        ([36_000, 45_000, 58_000], 500_000, 256_000, 500_000, 5 / 16, "16 times slower"),
        ([300, 500, 900, 40_000], 192_000, 192_000, 192_000, 5 / 12, "12 times slower"),
        ([60, 90, 150], 4_000, 4_000, 4_000, 2, "4 times faster"),
        ([60, 90, 150], 1_000, 4_000, 2_000, 2, "up to 0.5 kHz"),
    ],
)
def test_the_speed_follows_the_sounds(tmp_path, pitches, rate, whisper, dinov2, window_s, said):
    recordings = study(tmp_path, calls(pitches * 2, rate), rate)
    fitted, sentence = fit_to_study(ENSEMBLE, recordings, NO_EVENTS, "clips")
    assert [part.rate for part in fitted.parts.values()] == [whisper, dinov2]
    assert fitted.window_s == pytest.approx(window_s)
    assert said in sentence


def test_a_steady_ultrasonic_tone_is_heard(tmp_path):
    tone = 0.2 * np.sin(2 * np.pi * 40_000 * np.arange(192_000) / 192_000)
    recordings = study(tmp_path, [tone + noise(1, i, rate=192_000) for i in range(3)], 192_000)
    assert fit_to_study(ENSEMBLE, recordings, NO_EVENTS, "clips")[0].parts["whisper"].rate == 96_000


def test_annotations_say_which_sounds_count(tmp_path):
    wave = noise(40, rate=44_100)
    for start_s, hertz, gain in (1, 400, 3), (31, 5000, 0.3), (33, 400, 3):
        wave[start_s * 44_100 :][:22_050] += gain * call(hertz, rate=44_100)
    recordings = study(tmp_path, [wave], 44_100)
    events = pd.DataFrame({"name": recordings["name"], "start_s": 31.0, "end_s": 31.5})

    def rate(events):
        return fit_to_study(ENSEMBLE, recordings, events, "events")[0].parts["whisper"].rate

    assert rate(NO_EVENTS) == 16_000
    assert rate(events) == 32_000
    assert rate(events.assign(low_hz=0, high_hz=1000)) == 32_000
    assert rate(events.assign(low_hz=200, high_hz=1000)) == 16_000


@pytest.mark.parametrize("low", [8_000, 16_000])
def test_mixed_rates_leave_no_clue(tmp_path, low):
    """The same white noise, whose level a hertz is the same at both rates."""
    rates = [low, 44_100]
    features = parse_features(BANDS, "f")
    fitted, sentence = fit_to_study(
        features, pd.DataFrame({"sample_rate": rates}), NO_EVENTS, "tags"
    )
    paths = [write(tmp_path / f"{r}.wav", noise(1, 0, r**0.5 / 2000, r), r, "FLOAT") for r in rates]

    def gap_db(features):
        rows = [Frontend(features, {})(Recording(path).read(16_000))[0][0] for path in paths]
        return np.abs(np.subtract(*(row[2:-2].astype(float).mean(axis=0) for row in rows))).max()

    assert gap_db(fitted) < 3 < gap_db(features)
    assert f"rates differ, so it keeps to what {low:,} Hz holds" in sentence


def test_a_stray_low_rate_does_not_narrow_the_band_for_all():
    recordings = pd.DataFrame({"sample_rate": [8_000] + [44_100] * 99})
    fitted, sentence = fit_to_study(parse_features(BANDS, "f"), recordings, NO_EVENTS, "tags")
    assert fitted.top_hz == 8_000
    assert "missing in 1 of the recordings" in sentence


def test_only_audio_that_lacks_what_training_heard_gets_a_message():
    wide = parse_features(BANDS | {"sample_rate": 48_000}, "f")
    fitted, _ = fit_to_study(wide, pd.DataFrame({"sample_rate": [22_050]}), NO_EVENTS, "tags")
    assert fitted.missing_band(22_050) is None
    assert "nothing above 8 kHz, and the model listens up to 11.0" in fitted.missing_band(16_000)
