import csv
import struct

import av
import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio import decode
from earmark.audio.decode import Recording
from earmark.audio.windows import cover, tile
from earmark.errors import EarmarkError
from sounds import RATE, SHARED, call, encode, write

SOUND = call(500, seconds=1)


def read(path, rate=RATE):
    return Recording(path).read(rate)


def likeness(wave):
    """The best correlation with SOUND at any delay."""
    return np.correlate(wave, SOUND, "full").max() / np.linalg.norm(wave) / np.linalg.norm(SOUND)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW")]
    + [("WAV", "IMA_ADPCM"), ("WAV", "MS_ADPCM"), ("WAVEX", "PCM_24"), ("RF64", "PCM_16")]
    + [("FLAC", None), ("OGG", "VORBIS"), ("AIFF", None), ("CAF", None)],
)
def test_sample_formats_keep_their_level(tmp_path, container, subtype):
    wave = read(write(tmp_path / "a.WAV", SOUND, subtype=subtype, format=container))
    assert np.abs(wave[:RATE] - SOUND).mean() < 0.012


@pytest.mark.parametrize(
    ("codec", "container"),
    [("mp3", "mp3"), ("aac", "ipod"), ("aac", "adts"), ("aac", "3gp"), ("libopus", "webm")],
)
def test_compressed_files_are_read_by_content(tmp_path, codec, container):
    assert likeness(read(encode(tmp_path / "12:00 a.wav", SOUND, codec, container))) > 0.95


def test_floats_above_full_scale_are_not_clipped(tmp_path):
    assert np.array_equal(read(write(tmp_path / "a.wav", 20 * SOUND, subtype="FLOAT")), 20 * SOUND)


@pytest.mark.parametrize("stated", [0, 2000, 2**31])
def test_a_wrong_length_in_the_header_is_ignored(tmp_path, stated):
    path = write(tmp_path / "a.wav", SOUND)
    content = bytearray(path.read_bytes())
    content[4:8] = struct.pack("<I", stated and stated + 36)
    content[40:44] = struct.pack("<I", stated)
    path.write_bytes(content)
    assert read(path) == pytest.approx(SOUND, abs=1e-4)


@pytest.mark.parametrize("tag", [b"ID3", b"APETAGEX", b"guan" + struct.pack("<I", 5120)])
def test_a_tag_after_the_samples_is_not_heard(tmp_path, tag):
    path = write(tmp_path / "a.wav", SOUND)
    path.write_bytes(path.read_bytes() + tag + bytes(range(256)) * 20)
    assert len(read(path)) == RATE


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3"])
def test_a_file_cut_short_gives_what_is_there(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", call(500, seconds=10))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    assert len(read(path)) / RATE == pytest.approx(5, abs=0.4)


def test_a_wav_over_4_gb_is_streamed_to_its_last_sample(tmp_path):
    """The length fields have wrapped around. The file is sparse, and takes no room."""
    path, size = tmp_path / "a.wav", 2**32 + 2**20
    form = struct.pack("<IHHIIHH", 16, 3, 1, 384_000, 8 * 384_000, 8, 64)
    with path.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", 2**20 + 36) + b"WAVEfmt " + form)
        file.write(b"data" + struct.pack("<I", 2**20))
        file.seek(44 + size - 8)
        file.write(struct.pack("<d", 0.5))
    ends = [(len(block), block[-1]) for block in Recording(path).stream(384_000)]
    assert sum(length for length, _ in ends) == size // 8
    assert ends[-1][1] == 0.5


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0), (0, 1), (0, 0, 1, 0, 0, 0), (1,) * 10])
def test_odd_channels_give_the_sound(tmp_path, gains):
    wave = read(write(tmp_path / "a.wav", SOUND[:, None] * gains))
    assert wave * np.sign(wave @ SOUND) == pytest.approx(SOUND, abs=1e-4)


def test_ordinary_stereo_is_loaded_as_librosa_loads_it(tmp_path):
    both = np.stack([call(500, 1, 7.01, 44_100), call(700, 2, 7.01, 44_100)], axis=1)
    path = write(tmp_path / "a.wav", both, 44_100)
    assert read(path, 22_050) == pytest.approx(librosa.load(path)[0], abs=1e-5)


def test_the_rate_may_change_midway(tmp_path):
    parts = [
        encode(tmp_path / "p.aac", call(500, 0, 2, r), "aac", rate=r).read_bytes()
        for r in (16_000, 32_000)
    ]
    (tmp_path / "a.aac").write_bytes(b"".join(parts))
    assert len(read(tmp_path / "a.aac")) / RATE == pytest.approx(4, abs=0.3)


def test_one_sample_survives_resampling(tmp_path):
    assert len(read(write(tmp_path / "a.wav", SOUND[:1], 192_000))) == 1


def silent_film(path):
    with av.open(str(path), "w", format="mp4") as file:
        stream = file.add_stream("mpeg4", 1, width=16, height=16)
        file.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda p: p.touch(), "empty"),
        (lambda p: None, "No such file"),
        (lambda p: p.write_text("shopping list"), "cannot be read as audio"),
        (lambda p: write(p, SOUND[:0]), "no samples"),
        (lambda p: write(p, np.append(SOUND, np.nan), subtype="FLOAT"), "NaN"),
        (lambda p: write(p, np.append(SOUND, np.inf), subtype="FLOAT"), "infinite"),
        (silent_film, "no sound track"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(EarmarkError, match=f"bad.wav: .*{cause}"):
        read(tmp_path / "bad.wav")


def test_a_clip_past_the_limit_is_refused(tmp_path):
    path = write(tmp_path / "a.flac", np.zeros(4000 * (decode.MAX_CLIP_S + 5), "i2"), 4000)
    with pytest.raises(EarmarkError, match="30 minutes"):
        read(path, 4000)


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs the collection of formats")
def test_real_files_decode_to_their_stated_length():
    with (SHARED / "formats/expected.csv").open() as file:
        for row in csv.DictReader(file):
            path = SHARED / "formats" / row["file"]
            if row["valid"] == "true":
                seconds = len(read(path)) / RATE
                assert seconds == pytest.approx(float(row["seconds"]), abs=0.001), path
            else:
                with pytest.raises(EarmarkError, match=row["file"]):
                    read(path)


@given(st.integers(1, 500), st.integers(1, 60))
def test_cover_holds_every_sample_in_the_fewest_windows(length, size):
    windows = cover(np.arange(length), size)
    assert set(np.concatenate(windows)) == set(range(length))
    assert {len(window) for window in windows} == {min(size, length)}
    assert (len(windows) - 1) * size < length


@given(st.integers(1, 500), st.integers(1, 60), st.lists(st.integers(0, 500)))
def test_tiles_hold_every_sample_whatever_the_blocks(length, size, cuts):
    wave = np.arange(length, dtype="f4")
    tiles = [(start, list(window)) for start, window in tile(np.split(wave, sorted(cuts)), size)]
    assert tiles == [(start, list(window)) for start, window in tile([wave], size)]
    assert all(window == list(wave[start : start + size]) for start, window in tiles)
    assert {sample for _, window in tiles for sample in window} == set(range(length))
