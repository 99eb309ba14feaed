import numpy as np
import pytest

from earmark.annotations.study import Facts, Study
from earmark.evaluation.heldout import HeldOut
from earmark.evaluation.metrics import per_class, summary
from earmark.models.examples import Spans
from earmark.models.folder import load_card
from earmark.report.results import Result, Results


@pytest.fixture
def made_up(svm_bench):
    """Results for given answers, as though each clip were a source of its own."""

    def make(true, predicted, labels=None, *, sureness=0.9, groups=None, **facts):
        true, real = np.array(true), svm_bench.study
        labels = labels or [f"c{i}" for i in range(max(*true, *predicted) + 1)]
        count, classes = len(true), np.arange(len(labels))
        clips = real.clips.iloc[np.arange(count) % 2].reset_index(drop=True)
        clips = clips.assign(label=np.array(labels)[true], group=groups or range(count))
        present, answers = classes == true[:, None], classes == np.array(predicted)[:, None]
        known = np.ones_like(present)
        study = Study(
            Facts(task="clips", labels=labels, **facts), clips, present, known, real.events
        )
        spans = Spans(np.arange(count), *np.zeros((3, count)), present, known)
        chances = np.where(answers, sureness, (1 - sureness) / max(len(labels) - 1, 1))
        held = HeldOut(spans, chances, answers, svm_bench.held.folds, None)
        card, figures = load_card(svm_bench.model)[0], summary(study, held, "")
        run = Result("svm", study, card, figures, held, per_class(study, held))
        return Results("mine", study, [run], ["Made up."])

    return make
