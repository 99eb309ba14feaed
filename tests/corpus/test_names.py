"""What folders and names show about sources."""

import hashlib
import uuid
from datetime import datetime, timedelta

import pandas as pd
import pytest

from earmark.corpus.groups import find_groups

CLASSES = ("owl", "fox")
WORDS = ["alder", "birch", "cedar", "hazel", "larch", "maple", "rowan", "yew"]


def grouped(names, labels):
    files = pd.DataFrame({"name": names, "label": labels, "group": "", "fold": ""})
    return find_groups(files, [], None).groups.tolist()


def layout(pattern, sources=4, pieces=3):
    """Names, labels and true sources. `source` counts through all classes, and `own` within one."""
    rows = []
    for number, label in enumerate(CLASSES):
        for own in range(sources):
            for piece in range(pieces):
                source, count = number * sources + own, len(rows)
                name = pattern.format(
                    label=label,
                    number=number,
                    source=source,
                    own=own,
                    piece=piece,
                    word=WORDS[source % 8],
                    letter="abcdefgh"[piece % 8],
                    site="ABCDEFGH"[source % 8],
                    count=count,
                    start=3 * piece,
                    end=3 * piece + 3,
                    score=0.5 + count / 1000,
                    hash=hashlib.md5(bytes(source)).hexdigest(),
                    time=datetime(2024, 5, 11 + source, 23, 40) + piece * timedelta(minutes=15),
                )
                rows.append((name + ".wav", label, source))
    return zip(*rows, strict=True)


def same_partition(found, expected):
    return len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


@pytest.mark.parametrize("sources", [2, 4])
@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/site{source}/2024050{piece}_041200",
        "{label}/2024/night{source}/{count}",
        "{label}/audio/{word}/take{piece}",
        "night{source}/{label}/{count}",
        "audio/{word}/{count}",
        "../../elsewhere/{word}/{count}",
        "train/{label}/{word}/day{piece}/{count}",
        "{label}/{word}_{piece:03}",
        "{label}/{word}{piece:03}",
        "{label}/{word} ({piece})",
        "{label}/{word}_{start}0000",
        "{label}/{word}_{start}_{end}",
        "{label}/{word}_{start}.0-{end}.0",
        "{label}/{label}_{word}_{count}",
        "{label}/{number}_{word}_{piece}",
        "{label}/take{piece}_{word}",
        "{label}/{label}{own}_{piece:03}",
        "{label}/{label} {own} ({piece})",
        "{label}/{label}{own}-part{piece}",
        "{label}/site/{label}{own}_{piece}",
        "{label}/rec_{source}_chunk_{piece}",
        "{label}/song{source:03}_{piece}",
        "{label}/v2_speaker_{source}_{piece}",
        "{label}/706{source}-{number}-{piece}-{count}",
        "{label}/XC1234{source}_call{piece}",
        "{label}/{number}-1003{source}-A-{piece}",
        "{label}/{own}-1003{source}-A-{piece}",
        "{label}/{count}_speaker{source}",
        "{label}/rec{source}_{letter}",
        "{label}/ZOOM000{source}_Tr{piece}",
        "{label}/2024050{end}_041200_site{source}",
        "{label}/{hash:.8}_nohash_{piece}",
        "{label}/{hash}-{piece}",
        "{label}/{count}_{word}_{start}.0s_{end}.0s",
        "{label}/{score:.3f}_{count}_2024050{source}1_{start}.0s_{end}.0s",
        "{label}/{score:.3f}_{count}_{time:%Y%m}1{source}_040000_{start}.0s_{end}.0s",
        "{label}/{score:.3f}_{count}_{word}_{start}.0s_{end}.0s",
        "{label}/{label}_{score:.2f}_XC{source}_{start}.0_{end}.0",
        "{label}/S4A0123{source}_2024050{end}_041200",
        "{label}/{word}_2024050{end}_041200",
        "{label}/2024050{end}_041200_SM{source}",
        "{label}/24F3190{source}5FDF2A3B_2024050{end}_041200",
        "{label}/{count:03}-{word}-{label}",
        "{label}/conf{score:.2f}_rank{count}_{word}_{start}-{end}",
        "{label}/{count}%_{word}_{start}-{end}s",
        "{label}/{word}_00m{start:02}s_00m{end:02}s",
        "{label}/P{source:02}_T{piece}",
        "{label}/S{source}T{piece}",
        "{label}/trial{piece}_subj{source}",
    ],
)
def test_folders_and_names_show_the_source(pattern, sources):
    names, labels, truth = layout(pattern, sources)
    assert same_partition(grouped(names, labels), truth)


@pytest.mark.parametrize(
    "pattern",
    [
        "{time:%Y%m%d_%H%M%S}",
        "{time:%Y%m%d%H%M%S}",
        "{time:%Y%m%dT%H%M%S}Z",
        "{time:%Y-%m-%d %H-%M-%S}",
        "{time:%Y-%m-%dT%H:%M:%S}+02:00",
        "{time:%Y_%m_%d_%Hh%Mm%Ss}",
        "{time:%y%m%d_%H%M}",
        "{time:%y%m%d-%H%M%S}",
        "{time:%d.%m.%Y %H.%M}",
        "{time:%m-%d-%Y_%H%M%S}",
        "{time:%d%b%Y_%H%M}",
        "Recording {time:%Y-%m-%d at %I.%M.%S %p}",
        "REC{time:%Y%m%d%H%M%S}",
        "SM4__0__{time:%Y%m%d$%H%M%S}",
        "{count}_{time:%Y%m%d_%H%M%S}",
        "{label}_{time:%Y%m%d_%H%M%S}_{count}",
        "{time:%Y%m%d/%Y%m%d_%H%M%S}",
        "{time:%Y/%m/%d/%H%M%S}",
        "{time:%s}",
        "audio_{time:%s}123",
        "{time:%d.%m.%y_%H%M}",
        "{time:%m-%d-%y_%H%M%S}",
        "{time:%y%m%d%H%M%S}",
        "{time:%Y%m%d%H%M%S%f}",
        "{time.year}-{time.month}-{time.day}_{time.hour}-{time:%M}",
        "{time.day}.{time.month}.{time:%Y %H.%M}",
        "{time:%H%M%S_%Y%m%d}",
        "{time:%H-%M-%S_%d-%m-%Y}",
        "{time:%Y年%m月%d日%H時%M分}",
        "{time:%Y%m%d_%H%M%S}_ch{piece}",
    ],
)
def test_an_outing_is_one_group_also_over_midnight(pattern):
    names, labels, truth = layout("{label}/" + pattern)
    assert same_partition(grouped(names, labels), truth)


def test_early_audiomoth_names_are_times():
    names, labels, truth = layout("{time:%s}")
    assert same_partition(grouped([f"{int(name[:-4]):X}.WAV" for name in names], labels), truth)


def test_day_and_month_are_read_in_the_order_that_keeps_the_dates_closest():
    for night in ["05-06-2024", "05-07-2024"], ["06-05-2024", "07-05-2024"]:
        names = [f"{night[0]}_2350.wav", f"{night[1]}_0010.wav"]
        assert grouped(names, "owl") == ["2024-05-06 23:50"] * 2


def test_numbered_copies_join_their_original_but_a_numbered_class_is_no_copy():
    names = [f"{word}{copy}.wav" for word in ("owl_1", "owl_2") for copy in ("", " (1)", " (2)")]
    assert same_partition(grouped(names, "owl"), [1, 1, 1, 2, 2, 2])
    assert len(set(grouped(["hoot.wav", "hoot (1).wav", "hoot (2).wav"], "owl"))) > 1


def test_recording_without_a_pause_is_grouped_by_night():
    times = [datetime(2024, 5, 1, 12) + timedelta(hours=hour) for hour in range(96)]
    found = grouped([f"{time:%Y%m%d_%H%M%S}.wav" for time in times], "owl;fox")
    assert same_partition(found, [hour // 24 for hour in range(96)])


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/site{source}/{count}",
        "site{source}/{count}",
        "{label}/site{site}_{piece}",
        "{label}/plot_{site}_2024050{piece}_040000",
        "{label}/rec{source}_{piece}",
        "{label}/{word}_part{piece}",
    ],
)
def test_a_class_from_a_single_source_is_a_single_group(pattern):
    names, labels, truth = layout(pattern, sources=1, pieces=10)
    assert same_partition(grouped(names, labels), truth)


def test_a_source_with_most_of_a_class_is_kept_whole():
    names = [f"owl/reca_{i}.wav" for i in range(40)] + ["owl/recb_0.wav", "owl/recc_0.wav"]
    assert same_partition(grouped(names, "owl"), [0] * 40 + [1, 2])


def test_pieces_of_a_catalogued_recording_join_their_folders():
    names = ["owl/song/XC123456_1.wav", "owl/song/take1_1.wav", "owl/call/XC123456_2.wav"]
    names += ["owl/call/take2_1.wav", "owl/duet/take1_2.wav", "owl/duet/take2_2.wav"]
    assert same_partition(grouped(names, "owl"), [0, 0, 0, 0, 1, 1])


def test_a_source_in_two_classes_is_one_group():
    for pattern in "{label}/speaker{own}/take{piece}", "{label}/{label}_site{own}_{piece}":
        names, labels, truth = layout(pattern)
        assert same_partition(grouped(names, labels), [source % 4 for source in truth])


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{piece}",
        "{label}/{label}_{piece:03}",
        "{label}/{label}{piece}",
        "{label}/{label} ({piece})",
        "{label}/{label}_sound_{piece}",
        "{label}/{word}_{piece}",
        "{label}/{number}_{piece:04}",
        "{label}/clip_{piece}",
        "{label}/chunk_{piece}",
        "{label}/New Recording {piece}",
        "{label}/street_noise_{piece}",
        "{label}/noise{piece}",
        "{label}/ZOOM{piece:04}",
        "{label}/XC{count}1234",
        "{label}/{letter}x_1{count}1234",
        "{label}/{piece}_{label}",
        "{label}/wav/{piece}",
        "{label}/16k/{piece}",
        "{label}/mice_{piece}",
        "{label}/{label}.{piece:05}",
        "{label}/{label}_clips/{piece}",
        "audio/{count:03}",
        "survey/nips4b_birds_trainfile{count:03}",
        "survey/set2_{count}",
        "{word}/{count}",
        "fold{piece}/{label}/1",
        "{label}/street_noise{piece}",
        "{label}/{piece}_{word}",
    ],
)
def test_a_mere_counter_shows_nothing(pattern):
    names, labels, _ = layout(pattern, sources=1, pieces=40)
    assert len(set(grouped(names, labels))) == 80


@pytest.mark.parametrize("original", ["{label}_{own}", "{own}", "{word}", "{hash}", "clip{source}"])
@pytest.mark.parametrize(
    "copies",
    [
        ["{}", "{}_pitch+2", "{}_noise_0.05"],
        ["{}", "aug1_{}", "aug2_{}"],
        ["{}_orig", "{}_aug1", "{}_timestretch0.9"],
        ["{}", "{} - Copy", "{}_muffled"],
        ["{}", "{}_ps2", "lowpass_{}"],
        ["{}_clean", "{}_snr10", "{}_snr20"],
        ["{}", "aug_0_{}", "aug_1_{}"],
        ["original/{}", "augmented/{}", "augmented/{}_shift"],
    ],
)
def test_a_clip_and_its_changed_copies_are_one_group(original, copies):
    layouts = [layout("{label}/" + copy.replace("{}", original), pieces=1) for copy in copies]
    names, labels, truth = (sum(column, ()) for column in zip(*layouts, strict=True))
    assert same_partition(grouped(names, labels), truth)


@pytest.mark.parametrize(
    "spell",
    [
        lambda code: code[:6],
        lambda code: code[:8],
        lambda code: code[:8].upper(),
        lambda code: code[:10],
        lambda code: code,
        lambda code: "clip_" + code[:8],
        lambda code: str(uuid.UUID(code)),
        lambda code: str(int(code[:8], 16)),
        lambda code: str(int(code[:10], 16)),
        lambda code: code[:16],
    ],
)
def test_hashes_never_match_by_chance(spell):
    codes = {spell(hashlib.md5(b"%d" % number).hexdigest()) for number in range(3000)}
    names = [f"{code}.wav" for code in sorted(codes | {"a6728901", "a7964699"})]
    labels = [CLASSES[number % 2] for number in range(len(names))]
    assert len(set(grouped(names, labels))) == len(names)
