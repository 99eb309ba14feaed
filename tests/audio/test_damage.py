import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from earmark.audio.decode import MAX_NOTES, Recording
from earmark.audio.sources import mono_blocks, mono_clip
from sounds import RATE, SHARED, call, encode, noise, scene, write

NIGHT = scene(30, [(2, 3, "low"), (27, 28, "middle")])
MAKERS = {
    "flac": lambda path, wave: write(path, wave),
    "ogg": lambda path, wave: write(path, wave),
    "opus": lambda path, wave: encode(path, wave, "libopus"),
    "mp3": lambda path, wave: encode(path, wave, "mp3"),
    "aac": lambda path, wave: encode(path, wave, "aac"),
    "m4a": lambda path, wave: encode(path, wave, "aac"),
    "webm": lambda path, wave: encode(path, wave, "libopus"),
    "wav": lambda path, wave: write(path, wave),
}
UNTIMED = ("mp3", "aac")


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    return {suffix: make(folder / f"night.{suffix}", NIGHT) for suffix, make in MAKERS.items()}


def heard(path, content=None):
    if content is not None:
        path.write_bytes(content)
    recording = Recording(path)
    return np.concatenate(list(recording.stream(RATE))), recording.damage


def last_call_s(wave):
    """When the last call ends."""
    return np.flatnonzero(np.abs(wave) > 0.08)[-1] / RATE


def span(note):
    words = note.split()
    return float(words[words.index("from") + 1]), float(words[words.index("to") + 1])


def stamped(path, shift_s, seconds=6):
    """A WebM with a call in its last second, whose packets are moved by `shift_s(their time)`."""
    plain = encode(
        path.with_stem("plain"), scene(seconds, [(seconds - 1, seconds, "low")]), "libopus"
    )
    with av.open(str(plain)) as source, av.open(str(path), "w") as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.size:
                shift = Fraction(shift_s(packet.pts * packet.time_base)) / packet.time_base
                packet.pts = packet.dts = packet.pts + int(shift)
                packet.stream = stream
                target.mux(packet)
    return path


@pytest.mark.parametrize("suffix", MAKERS)
def test_a_whole_file_has_no_damage(nights, suffix):
    wave, notes = heard(nights[suffix])
    assert (notes, len(wave) / RATE) == ([], pytest.approx(30, abs=0.1))


@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("suffix", [suffix for suffix in MAKERS if suffix != "wav"])
def test_a_hole_is_silence_and_what_follows_keeps_its_time(nights, tmp_path, suffix, fill):
    content = nights[suffix].read_bytes()
    third = len(content) // 3
    wave, notes = heard(tmp_path / "a", content[:third] + fill(third) + content[2 * third :])
    whole, _ = heard(nights[suffix])
    within_s = {"aac": 0.3, "mp3": 0.04}.get(suffix, 0.002)
    assert last_call_s(wave) == pytest.approx(last_call_s(whole), abs=within_s)
    start, end = span(notes[0])[0], span(notes[-1])[1]
    resumes_s = 25 if suffix == "webm" else 20  # At the next cluster, of five seconds.
    assert (start, end) == pytest.approx((10, resumes_s), abs=2.5)
    assert np.median(np.abs(wave[13 * RATE : 17 * RATE])) == 0
    assert ("estimate" in notes[0]) == (suffix in UNTIMED)


@pytest.mark.parametrize("suffix", ["flac", "ogg", "opus", "m4a"])
def test_a_hole_at_the_very_start_moves_nothing(nights, tmp_path, suffix):
    with av.open(str(nights[suffix])) as file:
        first = next(file.demux()).pos
    content = nights[suffix].read_bytes()
    wave, (note,) = heard(
        tmp_path / "a", content[:first] + bytes(20_000) + content[first + 20_000 :]
    )
    assert last_call_s(wave) == pytest.approx(last_call_s(heard(nights[suffix])[0]), abs=0.02)
    assert span(note)[0] == 0


@pytest.mark.parametrize("suffix", ["flac", "ogg", "opus"])
def test_an_excerpt_that_kept_its_timestamps_starts_at_once(nights, tmp_path, suffix):
    with av.open(str(nights[suffix])) as file:
        places = [packet.pos for packet in file.demux() if packet.size]
    content = nights[suffix].read_bytes()
    wave, notes = heard(tmp_path / "a", content[: places[0]] + content[places[len(places) // 2] :])
    assert (notes, len(wave) / RATE) == ([], pytest.approx(15, abs=1.5))


@pytest.mark.parametrize("suffix", [suffix for suffix in MAKERS if suffix != "m4a"])
def test_a_file_cut_short_says_where_it_ends(nights, tmp_path, suffix):
    content = nights[suffix].read_bytes()
    wave, (note,) = heard(tmp_path / "a", content[: len(content) // 2 + 1])
    assert note.startswith("is cut short")
    assert float(note.split()[7]) == pytest.approx(len(wave) / RATE, abs=0.01)


@pytest.mark.parametrize("byte", [b"\0", b"\xf0"], ids=["refused", "empty"])
@pytest.mark.parametrize("suffix", ["m4a", "aac"])
def test_one_bad_aac_packet_costs_only_its_own_sound(nights, tmp_path, suffix, byte):
    with av.open(str(nights[suffix])) as file:
        packet = bytes(list(file.demux())[100])[7 * (suffix == "aac") :]  # Keep the ADTS header.
    content = nights[suffix].read_bytes().replace(packet, byte * len(packet))
    wave, (note,) = heard(tmp_path / "a", content)
    assert len(wave) == len(heard(nights[suffix])[0])
    assert np.diff(span(note)) == pytest.approx(1024 / RATE, abs=0.011)


@pytest.mark.parametrize("suffix", ["webm", "mkv"])
@pytest.mark.parametrize("at_s", [-1, 2], ids=["late start", "gap"])
def test_a_gap_in_the_timestamps_is_silence(tmp_path, suffix, at_s):
    wave, (note,) = heard(stamped(tmp_path / f"a.{suffix}", lambda time: 4 * (time >= at_s)))
    assert last_call_s(wave) == pytest.approx(10, abs=0.03)
    assert span(note) == pytest.approx((max(at_s, 0), max(at_s, 0) + 4), abs=0.03)


@pytest.mark.parametrize("at_s", [-1, 2])
def test_absurd_timestamps_make_no_silence(tmp_path, at_s):
    wave, (note,) = heard(stamped(tmp_path / "a.webm", lambda time: 7200 * (time >= at_s)))
    assert len(wave) / RATE == pytest.approx(6, abs=0.03)
    assert "jump by 7200 s" in note


def test_many_gaps_make_neither_hours_of_silence_nor_pages_of_notes(tmp_path):
    recording = Recording(stamped(tmp_path / "a.webm", lambda time: 600 * int(10 * time)))
    assert sum(map(len, recording.stream(48_000))) / 48_000 < 31 * 60
    assert len(recording.damage) == MAX_NOTES + 1


def test_a_browsers_uneven_timestamps_are_not_damage(tmp_path):
    wave, notes = heard(stamped(tmp_path / "a.webm", lambda time: -time % Fraction(6, 100)))
    assert (notes, len(wave)) == ([], len(heard(tmp_path / "plain.webm")[0]))


@pytest.mark.parametrize(
    ("rate", "channels", "codec"),
    [(RATE, 1, "VORBIS"), (44_100, 1, "VORBIS"), (RATE, 2, "VORBIS"), (RATE, 1, "OPUS")],
)
def test_every_link_of_a_chained_ogg_is_read(tmp_path, rate, channels, codec):
    middle = np.tile(call(500, 0, 2, rate)[:, None], channels)
    links = [(noise(2), RATE, "VORBIS"), (middle, rate, codec), (noise(2, 1), RATE, "VORBIS")]
    content = b"".join(write(tmp_path / "link.ogg", *link).read_bytes() for link in links)
    wave, notes = heard(tmp_path / "a, b: c.ogg", content)
    assert (notes, len(wave) / RATE) == ([], pytest.approx(6, abs=0.05))
    assert last_call_s(wave) == pytest.approx(4, abs=0.05)


def test_a_picture_between_joined_mp3s_is_not_a_hole(nights, tmp_path):
    tag = b"ID3\3\0\0" + bytes([0, 4, 0, 0]) + np.random.default_rng(0).bytes(4 << 14)
    content = nights["mp3"].read_bytes()
    wave, notes = heard(tmp_path / "a", content + b"TAG" + bytes(125) + tag + content)
    assert (notes, len(wave) / RATE) == ([], pytest.approx(60, abs=0.25))


def test_a_latin_1_tag_is_no_obstacle(nights, tmp_path):
    info = b"INFOINAM" + struct.pack("<I", 6) + "forêt\0".encode("latin-1")
    content = nights["wav"].read_bytes()
    body = content[8:36] + b"LIST" + struct.pack("<I", len(info)) + info + content[36:]
    wave, notes = heard(tmp_path / "a", b"RIFF" + struct.pack("<I", len(body)) + body)
    assert (notes, len(wave)) == ([], len(NIGHT))


@pytest.mark.parametrize("read", [mono_clip, lambda path, to: list(mono_blocks(path, to=to))])
def test_damage_in_a_path_is_told_once_by_name(nights, tmp_path, capsys, read):
    content = nights["flac"].read_bytes()
    (path := tmp_path / "a.flac").write_bytes(
        content[:100_000] + bytes(9000) + content[109_000:-9000]
    )
    read(path, to=RATE)
    hole, cut = capsys.readouterr().err.splitlines()
    assert hole.startswith(f"warning: {path}: the sound from")
    assert cut.startswith(f"warning: {path}: is cut short")


@pytest.mark.skipif(not (SHARED / "cases").is_dir(), reason="needs the collection of cases")
def test_a_real_hole_leaves_every_later_sample_in_place():
    whole, _ = heard(SHARED / "cases/whole.flac")
    wave, (note,) = heard(SHARED / "cases/hole.flac")
    assert span(note) == (9.65, 19.94)
    assert np.array_equal(wave[21 * RATE :], whole[21 * RATE :])


def test_a_recording_knows_which_spans_touch_a_hole(tmp_path):
    recording = Recording(stamped(tmp_path / "a.webm", lambda time: 4 * (time >= 2)))
    recording.read(RATE)
    spans = [(0, 1.9), (1.9, 2.1), (3, 4), (0, 9), (6.1, 9)]
    assert [recording.has_hole(*span) for span in spans] == [False, True, True, True, False]
