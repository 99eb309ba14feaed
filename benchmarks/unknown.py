"""How often `predict` says `unknown`: ten of ESC-50's classes are known, and forty are offered.

Every class is in one of five draws of ten. Draw N predicts fold N, and trains on the other folds.
"""

import io
import sys

import numpy as np
import pandas as pd

from harness import RAW, esc50_clips, scratch, show, timed


def main(recipe: str = "ensemble") -> None:
    clips = esc50_clips()
    totals = []
    classes = np.random.default_rng(0).permutation(sorted(set(clips["label"])))
    show("draw", "other classes called unknown", "right answers lost")
    with scratch() as folder:
        for draw, known in enumerate(classes.reshape(-1, 10), 1):
            table, project = folder / f"{draw}.csv", folder / str(draw)
            learnt = clips[clips["label"].isin(known) & (clips["fold"] != str(draw))]
            test = clips[clips["fold"] == str(draw)]
            learnt[["path", "label", "group"]].to_csv(table, index=False)
            options = "--labels", table, "--out", project, "--recipe", recipe
            timed("earmark", "train", RAW / "esc50/audio", *options)

            def labels(*arguments: object, project: object = project) -> np.ndarray:
                output = timed("earmark", "predict", project, *arguments).output
                return pd.read_csv(io.StringIO(output))["label"].to_numpy()

            own = test["label"].isin(known).to_numpy()
            unknown = labels(*test["path"]) == "unknown"
            right = labels(*test["path"][own], "--always-name") == test["label"][own].to_numpy()
            totals.append((unknown[~own].mean(), unknown[own][right].mean()))
            show(draw, *totals[-1])
    show("mean", *np.mean(totals, axis=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
