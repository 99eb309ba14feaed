"""Write one page on a study and all its runs.

Usage: python stages/report.py STUDY
"""

from pathlib import Path

from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.workspace import PARAMS, REPORTS
from earmark.corpus.public.sources import SOURCES
from earmark.report.page import write_report
from earmark.report.results import load_results


def main(name: str) -> None:
    source = SOURCES.get(load_params(PARAMS).study(name).dataset)
    credit = f"{source.citation} ({source.licence})" if source else ""
    write_report(REPORTS / name, load_results(Path(), name), credit)


if __name__ == "__main__":
    start(main, __doc__)
