import numpy as np
import pandas as pd
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoints import ensemble
from earmark.audio.filters import polyphase
from earmark.encoders.band import fit_to_study
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from sounds import call, noise

RATES = st.sampled_from([4_000, 8_000, 16_000, 22_050, 32_000, 44_100, 48_000, 192_000])
MFCC = {"kind": "mfcc_summary", "sample_rate": 22_050, "fft": 512, "hop": 256, "bands": 20}
MFCC |= {"coefficients": 5, "statistics": ["mean", "variance"]}


def frontend(values, task="clips"):
    recordings = pd.DataFrame({"sample_rate": [48_000]})
    features, _ = fit_to_study(parse_features(values, "f"), recordings, pd.DataFrame(), task, 1)
    return Frontend(features, features.assets())


@pytest.fixture
def pair(tiny_whisper, tiny_dinov2):
    values = ensemble(tiny_whisper, tiny_dinov2)
    values["parts"]["whisper"] |= {"sample_rate": 16_000}
    values["parts"]["dinov2"] |= {"sample_rate": 32_000, "slowdown": 1}
    return values


@settings(max_examples=25)
@given(RATES, RATES, st.floats(0.02, 0.88))
def test_resampling_keeps_a_tone_in_the_band_and_drops_one_above_it(source, target, share):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(rate // 2) / rate).astype("f4")

    top, inner = min(source, target) / 2, slice(target // 8, -target // 8)
    kept = polyphase(source, target)(tone(share * top, source), target // 2)
    assert np.abs(kept - tone(share * top, target))[inner].max() < 0.01
    dropped = polyphase(source, target, share * top)(tone(1.01 * share * top, source), target // 2)
    assert share * top < 300 or np.abs(dropped[inner]).max() < 1e-4


def test_a_joined_row_is_its_parts_rows_each_at_its_own_rate(pair):
    pair["parts"]["mfcc"] = MFCC
    joined, wave = frontend(pair), call(900, seconds=1, rate=32_000)
    [row], _ = joined(wave)
    assert set(joined.assets) == {"whisper.encoder.onnx", "dinov2.encoder.onnx"}
    start = 0
    for _, part in sorted(joined.features.parts.items()):
        [alone], _ = Frontend(part, part.assets())(soxr.resample(wave, 32_000, part.rate))
        assert np.corrcoef(row[start : start + alone.size], alone)[0, 1] > 0.995
        start += alone.size
    assert start == row.size == 2 * 3 * 256 + 10 + 2 * (128 + 2 * 256)


def test_a_weight_is_a_parts_share_of_a_rows_length(pair):
    features = frontend(pair).features
    emphasis = features.emphasis(features.assets())
    assert [(part**2).sum() for part in np.split(emphasis, [1536])] == pytest.approx([0.4, 0.6])


def test_joined_frames_are_whispers_and_the_settings_survive_storing(pair):
    joined, wave = frontend(pair, "events"), noise(1, rate=32_000)
    row, frames = joined.describe(wave, 25)
    assert row.tolist() == joined(wave)[0][0].tolist()
    assert (frames.shape, joined.features.frame_s) == ((25, 3 * 128), 0.02)
    stored = parse_features(joined.features.model_dump(mode="json"), "f")
    assert {stored} == {joined.features}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layer": 3}, "f.parts.dinov2.layer: unknown key"),
        ({"weight": 0}, "f.parts.dinov2.weight: should be greater than 0"),
        ({"kind": "joined"}, "f.parts.dinov2.kind: should be one of"),
        ({"first_layer": 3}, "first_layer cannot be more than layers"),
    ],
)
def test_a_bad_part_is_refused_by_its_full_name(pair, change, message):
    pair["parts"]["dinov2"] |= change
    with pytest.raises(EarmarkError, match=message):
        parse_features(pair, "f")
