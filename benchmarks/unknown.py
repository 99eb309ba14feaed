"""How often `predict` says `unknown`: ten of ESC-50's classes are known, and forty are offered.

A round has five draws of ten, which cover the classes. Its Nth draw predicts fold N, and trains on
the other folds. A draw has only about 78 right answers, so it takes several rounds to count losses.
"""

import argparse
import io

import numpy as np
import pandas as pd

from harness import RAW, esc50_clips, scratch, show, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", default="ensemble")
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    clips, rng, totals = esc50_clips(), np.random.default_rng(0), []
    classes = np.array(
        [rng.permutation(sorted(set(clips["label"]))) for _ in range(arguments.rounds)]
    )
    show("draw", "other classes called unknown", "right answers lost")
    with scratch() as folder:
        for draw, known in enumerate(classes.reshape(-1, 10), 1):
            table, project = folder / f"{draw}.csv", folder / str(draw)
            is_tested = clips["fold"] == str((draw - 1) % 5 + 1)
            learnt, test = clips[clips["label"].isin(known) & ~is_tested], clips[is_tested]
            learnt[["path", "label", "group"]].to_csv(table, index=False)
            options = "--labels", table, "--out", project, "--recipe", arguments.recipe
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
    main()
