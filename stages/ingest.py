"""Check a study's files, and give each clip its label and group.

Usage: python stages/ingest.py STUDY
"""

from earmark.annotations.ingest import ingest
from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.workspace import PARAMS, RAW, STUDIES


def main(study: str) -> None:
    settings = load_params(PARAMS).study(study)
    ingest(RAW / settings.dataset, settings).save(STUDIES / study)


if __name__ == "__main__":
    start(main, __doc__)
