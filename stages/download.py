"""Fetch a public dataset, or synthesise the demo.

Usage: python stages/download.py DATASET
"""

from earmark.core.stage import start
from earmark.core.workspace import RAW
from earmark.corpus.public.demo import synthesise
from earmark.corpus.public.download import download
from earmark.corpus.public.sources import SOURCES
from earmark.errors import EarmarkError


def main(dataset: str) -> None:
    if dataset == "demo":
        synthesise(RAW / dataset)
    elif dataset in SOURCES:
        download(dataset, SOURCES[dataset], RAW / dataset)
    else:
        raise EarmarkError(f"datasets: {dataset!r} is not one of demo, {', '.join(SOURCES)}")


if __name__ == "__main__":
    start(main, __doc__)
