import io
import os
import queue
import signal
import struct
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio.pipes import ctrl_c_ends_input
from earmark.audio.sources import is_live, mono_blocks, mono_clip
from earmark.errors import EarmarkError
from sounds import RATE, call, encode, noise, write

SOUND = call(500, seconds=3)
STEREO = np.stack([call(500, 1, 7, 44_100), call(700, 2, 7, 44_100)], axis=1)
TAG = b"guan" + struct.pack("<I", 5120) + bytes(range(256)) * 20


def joined(audio, sample_rate=None, to=RATE):
    return np.concatenate(list(mono_blocks(audio, sample_rate, to=to)))


def header(size, rate=RATE, channels=1, bits=16):
    block = channels * bits // 8
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * block, block, bits)
    sizes = [struct.pack("<I", min(n, 2**32 - 1)) for n in (size + 36, size)]
    return b"RIFF" + sizes[0] + b"WAVEfmt " + form + b"data" + sizes[1]


def broadcast(mp3):
    """A live MP3 has no header to give its length."""
    mp3.write_bytes(mp3.read_bytes().replace(b"Info", b"none"))
    return mp3


@pytest.fixture
def piped(tmp_path):
    """A named pipe, into which a thread writes these pieces."""

    def piped(pieces):
        def feed():
            with path.open("wb", buffering=0) as pipe:
                pipe.writelines(pieces)

        os.mkfifo(path := tmp_path / "pipe")
        threading.Thread(target=feed, daemon=True).start()
        return path

    return piped


@pytest.mark.parametrize(
    "make",
    [
        lambda path: write(path / "a.wav", STEREO, 44_100),
        lambda path: write(path / "a.wav", STEREO * (1, -1), 44_100, "PCM_24", format="WAVEX"),
        lambda path: write(path / "a.wav", SOUND, 8000, "PCM_U8"),
        lambda path: write(path / "a.wav", SOUND, RATE, "FLOAT", format="RF64"),
        lambda path: write(path / "a.wav", SOUND, RATE, "IMA_ADPCM"),
        lambda path: write(path / "a.flac", STEREO, 44_100),
        lambda path: write(path / "a.ogg", STEREO, 44_100),
        lambda path: encode(path / "a.opus", SOUND, "libopus"),
        lambda path: broadcast(encode(path / "a.mp3", SOUND, "mp3")),
        lambda path: encode(path / "a.aac", SOUND, "aac"),
        lambda path: encode(path / "a.webm", SOUND, "libopus"),
    ],
)
def test_a_pipe_gives_the_very_samples_of_the_file(tmp_path, piped, make):
    content = io.BytesIO((path := make(tmp_path)).read_bytes())
    pipe = piped(iter(lambda: content.read(777), b""))
    assert (is_live(pipe), is_live(path)) == (True, False)
    assert np.array_equal(joined(pipe), joined(path))


@pytest.mark.parametrize("stated", [0, 1001, 2**31, 2**32 - 1])
def test_a_wrong_length_in_a_pipe_is_ignored(piped, stated):
    samples = (SOUND * 2**15).astype("<i2")
    assert np.array_equal(joined(piped([header(stated), samples.tobytes()])), samples / 2**15)


def test_neither_a_new_header_nor_a_tag_in_a_pipe_is_heard(piped):
    samples = (SOUND * 2**15).astype("<i2")
    part = header(samples.nbytes) + samples.tobytes()
    assert np.array_equal(joined(piped([part, part, TAG])), np.tile(samples, 2) / 2**15)


def test_a_pipe_is_read_past_4_gb(piped):
    quiet = [bytes(2**20)] * (2**12 + 1)
    pipe = piped([header(2**32 - 1, 384_000, bits=64), *quiet, struct.pack("<q", 2**62)])
    ends = [(len(block), block[-1]) for block in mono_blocks(pipe, to=384_000)]
    assert (sum(length for length, _ in ends), ends[-1][1]) == (2**29 + 2**17 + 1, 0.5)


@pytest.mark.parametrize(("rate", "channels"), [(RATE, 1), (44_100, 2), (48_000, 2)])
def test_samples_are_handed_on_as_they_arrive(piped, rate, channels):
    """The writer waits for the reader to come within 0.1 s, so a reader that lags gets no more."""
    caught_up = queue.Queue()

    def microphone():
        yield header(2**31, rate, channels)
        for _ in range(8):
            yield (noise(channels / 4, rate=rate) * 2**15).astype("<i2").tobytes()
            try:
                caught_up.get(timeout=5)
            except queue.Empty:
                return

    heard_s, written_s = 0, 0.25
    for block in mono_blocks(piped(microphone()), to=RATE):
        if (heard_s := heard_s + len(block) / RATE) >= written_s - 0.1:
            caught_up.put(written_s := written_s + 0.25)
    assert heard_s == pytest.approx(2)


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_ctrl_c_ends_standard_input_with_nothing_lost(name):
    (reader, writer), before = os.pipe(), os.dup(0)
    os.dup2(reader, 0)
    os.write(writer, header(0) + bytes(2 * RATE + 2))
    try:
        with ctrl_c_ends_input():
            blocks = mono_blocks(name, to=RATE)
            first = next(blocks)
            signal.raise_signal(signal.SIGINT)
            assert len(first) + sum(map(len, blocks)) == RATE + 1
    finally:
        os.dup2(before, 0)
        for descriptor in (reader, writer, before):
            os.close(descriptor)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "before any audio"),
        (b"shopping list", "cannot be read as audio"),
        (header(0)[:30], "header is incomplete"),
        (header(0), "no samples"),
    ],
)
def test_a_pipe_with_no_sound_is_named_with_its_cause(piped, content, cause):
    with pytest.raises(EarmarkError, match=f"pipe: .*{cause}"):
        joined(piped([content]))


@given(st.lists(st.integers(4, 8000)), st.sampled_from([1, 2, 3]), st.sampled_from([8000, 22_050]))
def test_the_samples_do_not_depend_on_where_blocks_are_cut(cuts, channels, rate):
    wave = np.stack([noise(1, seed, rate=8000) for seed in range(channels)], axis=1)
    wave[:3000, 0] = 0
    assert np.array_equal(joined(iter(np.split(wave, sorted(cuts))), rate), joined(wave, rate))


def test_an_array_gives_the_samples_of_its_file(tmp_path):
    path = write(tmp_path / "a.wav", STEREO, 44_100, "FLOAT")
    assert np.array_equal(joined(STEREO, 44_100), joined(path))
    assert np.array_equal(mono_clip(STEREO.T, 44_100, to=RATE), mono_clip(path, to=RATE))
    assert np.array_equal(joined(path), mono_clip(path, to=RATE))


@pytest.mark.parametrize("gains", [(1, -1), (0, 1)])
def test_a_stream_with_an_odd_channel_gives_the_sound_from_the_start(gains):
    assert joined(SOUND[:, None] * gains, RATE) == pytest.approx(SOUND, abs=1e-6)


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [
        (SOUND, None, "sample_rate"),
        (iter([]), RATE, "no samples"),
        (iter([STEREO, SOUND]), RATE, "follows blocks of 2 channels"),
        (iter([SOUND, SOUND * np.nan]), RATE, "NaN"),
        (iter([b"bytes"]), RATE, "array of floats"),
        (np.zeros((100, 200)), RATE, "batch"),
    ],
)
def test_samples_that_are_not_sound_are_refused(audio, rate, cause):
    with pytest.raises(EarmarkError, match=cause):
        joined(audio, rate)
