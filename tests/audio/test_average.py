import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio.windows import average_into


@given(st.integers(1, 60), st.integers(1, 60))
def test_frames_are_averaged_into_equal_parts_of_their_time(count, steps):
    frames = np.random.default_rng(0).normal(size=(count, 3)).astype("f4")
    expected = frames.repeat(steps, axis=0).reshape(steps, count, 3).mean(axis=1)
    assert average_into(frames, steps) == pytest.approx(expected, abs=1e-5)
