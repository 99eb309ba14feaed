"""What 8-bit weights cost, and what a larger encoder gives: ESC-50, as a user would run it."""

import json
import sys

from harness import clone, scratch, show, timed

STAGE = "evaluate@esc50-ensemble"
CHANGES = [
    "whisper.precision=int8",
    "whisper.precision=float32",
    "dinov2.precision=float32",
    "whisper.encoder=openai/whisper-small",
]


def main() -> None:
    show("change", "accuracy", "validation accuracy", "seconds", "peak GB")
    with scratch() as folder:
        repo = clone(folder / "repo", "esc50")
        for change in sys.argv[1:] or CHANGES:
            timed("git", "checkout", "params.yaml", cwd=repo)
            setting = f"recipes.ensemble.features.parts.{change}"
            run = timed("dvc", "exp", "run", "-q", STAGE, "-S", setting, cwd=repo)
            metrics = json.loads((repo / "metrics/esc50/ensemble.json").read_text())
            show(
                change,
                metrics["accuracy"],
                metrics["validation_accuracy"],
                run.seconds,
                run.gigabytes,
            )


if __name__ == "__main__":
    main()
