"""How far grouping by ear closes the gap between a split by file and one by true source.

Each dataset's clips get hashes for names and no folds. `earmark train` then runs with no groups,
with each clip's true source, and with each file as its own group.

Usage: python benchmarks/grouping.py [FOLDER_OF_DATASETS]
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from earmark.annotations.listing import as_table
from earmark.annotations.public import READERS
from earmark.core.storage import digest
from earmark.core.workspace import STUDY, metrics_file
from harness import PARAMS, RAW, show, timed

STUDIES = ("urban", "esc50", "words")


def nameless(datasets: Path, study: str, audio: Path) -> pd.DataFrame:
    """Link a study's clips into `audio` under hashes, and list their files, labels and sources."""
    settings = PARAMS.study(study)
    reader, _ = READERS[settings.dataset]
    clips = as_table(reader(datasets / settings.dataset))
    clips = clips[clips["path"].map(lambda path: Path(path).exists())]
    if settings.classes:
        clips = clips[clips["label"].isin(settings.classes)]
    clips = clips.assign(file=[digest(name) + Path(name).suffix for name in clips["name"]])
    audio.mkdir()
    for name, path in zip(clips["file"], clips["path"], strict=True):
        (audio / name).symlink_to(Path(path).resolve())
    return clips[["file", "label", "group"]]


def accuracy(audio: Path, table: pd.DataFrame, project: Path) -> float:
    labels = project.with_suffix(".csv")
    table.to_csv(labels, index=False)
    timed("earmark", "train", audio, "--labels", labels, "--out", project, "--recipe", "probe")
    return 100 * json.loads((project / metrics_file(STUDY, "probe")).read_bytes())["accuracy"]


def main(datasets: Path) -> None:
    show("study", "by ear", "by true source", "by file")
    for study in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            audio = Path(folder, "audio")
            clips = nameless(datasets, study, audio)
            tables = {
                "ear": clips.drop(columns="group"),
                "source": clips,
                "file": clips.assign(group=clips["file"]),
            }
            show(study, *(accuracy(audio, tables[by], Path(folder, by)) for by in tables))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else RAW)
