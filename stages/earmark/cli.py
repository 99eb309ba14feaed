"""The `earmark` command. Each action imports what it needs, so that `--help` answers at once."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from earmark.errors import reported, tell
from earmark.project.version import VERSION


def main(argv: list[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    with reported():
        try:
            arguments.action(arguments)
        except BrokenPipeError:  # As when the results are piped into `head`.
            os._exit(1)


def _train(a: argparse.Namespace) -> None:
    from earmark.project.train import train

    trained = train(
        a.audio,
        a.out,
        labels=a.labels,
        label_columns=a.label_column or (),
        group=a.group,
        recipes=a.recipe or (),
        encoder=a.encoder,
        skip_unreadable=a.skip_unreadable,
    )
    print(trained)


def _predict(a: argparse.Namespace) -> None:
    from earmark.inference.batch import predict_files

    predict_files(a.model, a.paths, a.top, always_name=a.always_name, wide=a.wide)


def _detect(a: argparse.Namespace) -> None:
    from earmark.inference.batch import detect_files

    detect_files(
        a.model,
        a.paths,
        style=a.format,
        out=a.out,
        plot=a.plot,
        threshold=a.threshold,
        gap_s=a.gap,
        summary=a.summary,
    )


def _search(a: argparse.Namespace) -> None:
    from earmark.review.search import print_matches, search

    print_matches(search(a.audio, a.like, top=a.top, window_s=a.window))


def _review(a: argparse.Namespace) -> None:
    from earmark.review.server import serve

    serve(a.project, a.audio, a.port, browser=not a.no_browser)


def _evaluate(a: argparse.Namespace) -> None:
    from earmark.inference.evaluate import evaluate

    result = evaluate(
        a.model,
        a.audio,
        labels=a.labels,
        label_columns=a.label_column or (),
        group=a.group,
        report=a.report,
        skip_unreadable=a.skip_unreadable,
    )
    if a.json:
        tell(result.summary)
    print(json.dumps(result.metrics, indent=2) if a.json else result)


def _export(a: argparse.Namespace) -> None:
    from earmark.export import export
    from earmark.inference.classifier import Classifier

    model = Classifier.load(a.model)
    export(model, a.out)
    tell(f"wrote {a.out}, which takes mono samples at {model.features.sample_rate} Hz")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"should be a whole number above 0, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "earmark", description="Train a sound classifier, learn how good it is, and use it."
    )
    parser.add_argument("--version", action="version", version=f"earmark {VERSION}")
    actions = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(action: object, name: str, summary: str) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=summary)
        sub.set_defaults(action=action)
        if name not in ("train", "search", "review"):
            sub.add_argument(
                "model", type=Path, metavar="MODEL", help="a model folder or a project"
            )
        if name in ("predict", "detect"):
            sub.add_argument("paths", type=Path, nargs="+", metavar="FILE_OR_FOLDER")
        return sub

    def labelled(action: object, name: str, summary: str) -> Callable[..., object]:
        add = command(action, name, summary).add_argument
        add("audio", type=Path, metavar="AUDIO", help="class folders, or labelled recordings")
        add("--labels", type=Path, metavar="TABLE", help="a table with file and label columns")
        add("--label-column", action="append", metavar="NAME", help="its label column; may repeat")
        add("--group", metavar="REGEX", help="its first capture group is a file's source")
        add("--skip-unreadable", action="store_true", help="leave out bad files rather than stop")
        return add

    add = labelled(_train, "train", "train on a folder, and report how well it went")
    add("--out", type=Path, required=True, metavar="PROJECT", help="a new folder, or its project")
    add("--recipe", action="append", metavar="NAME", help="may be repeated (default: ensemble)")
    add(
        "--encoder",
        type=Path,
        metavar="FILE",
        help="an ONNX or TFLite encoder to add to the features",
    )

    add = labelled(_evaluate, "evaluate", "score a model on new labelled audio")
    add("--json", action="store_true", help="print the metrics alone; the summary goes to stderr")
    add("--report", type=Path, metavar="FOLDER", help="where the report goes (default: the cache)")

    add = command(_predict, "predict", "name the sound in each clip, as CSV").add_argument
    add("--top", type=_count, metavar="N", help="give the N likeliest labels")
    add("--always-name", action="store_true", help="name a class in place of `unknown`")
    add("--wide", action="store_true", help="a row a file, with a column for each class")

    add = command(_detect, "detect", "find when each sound happens; - is a stream").add_argument
    add("--format", choices=["csv", "raven", "audacity"], default="csv", type=str.lower)
    add("--out", type=Path, metavar="FOLDER", help="a file for each recording; rerun to resume")
    add("--summary", type=Path, metavar="FILE", help="counts and seconds, by recording and class")
    add("--plot", type=Path, metavar="FOLDER", help="draw each timeline over its spectrogram")
    add("--threshold", type=float, metavar="P", help="lower finds more (default: the model's)")
    add(
        "--gap", type=float, metavar="SECONDS", help="join sounds this close (default: the model's)"
    )

    add = command(_search, "search", "find the moments most like a few examples").add_argument
    add("audio", type=Path, metavar="AUDIO", help="a folder or a recording; it needs no labels")
    add("--like", type=Path, nargs="+", required=True, metavar="CLIP", help="examples of the sound")
    add("--top", type=_count, default=20, metavar="N", help="how many to give (default: 20)")
    add("--window", type=float, metavar="SECONDS", help="a moment's length (default: by the audio)")

    add = command(_review, "review", "listen, label and retrain, in the browser").add_argument
    add("project", type=Path, metavar="PROJECT", help="a project, or with --audio a new folder")
    add("--audio", type=Path, metavar="FOLDER", help="take in unlabelled recordings")
    add("--port", type=int, default=0, metavar="N", help="on this machine (default: any free one)")
    add("--no-browser", action="store_true", help="only print the page's link")

    add = command(_export, "export", "write a model as one ONNX or LiteRT file").add_argument
    add("out", type=Path, metavar="OUT.onnx|OUT.tflite")
    return parser
