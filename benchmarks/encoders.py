"""What 8-bit weights cost, and what a larger encoder gives: ESC-50, as a user would run it."""

import json
import sys

from harness import clone, scratch, show, timed

CHANGES = ["precision=int8", "precision=float32", "encoder=openai/whisper-small"]


def main() -> None:
    show("change", "accuracy", "validation accuracy", "seconds", "peak GB")
    with scratch() as folder:
        repo = clone(folder / "repo", "esc50")
        for change in sys.argv[1:] or CHANGES:
            timed("git", "checkout", "params.yaml", cwd=repo)
            setting = f"recipes.probe.features.{change}"
            run = timed("dvc", "exp", "run", "-q", "evaluate@esc50-probe", "-S", setting, cwd=repo)
            metrics = json.loads((repo / "metrics/esc50/probe.json").read_text())
            show(
                change,
                metrics["accuracy"],
                metrics["validation_accuracy"],
                run.seconds,
                run.gigabytes,
            )


if __name__ == "__main__":
    main()
