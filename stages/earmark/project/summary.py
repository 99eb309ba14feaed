"""What `earmark train` says of a project's results."""

from pathlib import Path

from earmark.core.workspace import STUDY, report_page
from earmark.report import sentences
from earmark.report.results import load_results


def summary(project: Path, study: str = STUDY) -> str:
    return sentences.summary(load_results(project, study), project / report_page(study))
