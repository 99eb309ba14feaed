"""The project's trained model, for the live test."""

from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.workspace import STUDY, model_folder
from earmark.inference.classifier import Classifier
from earmark.models.folder import CARD_FILE
from earmark.review.takes import decode_take

SHOWN = 5


class TrainedModel:
    def __init__(self, project: Path) -> None:
        self.project = project
        self._loaded: tuple[object, Classifier] | None = None

    def exists(self) -> bool:
        return bool(self._cards())

    def classifier(self) -> Classifier:
        """Loaded when first needed, and again after each training."""
        stamp = [(card, card.stat().st_mtime_ns) for card in self._cards()]
        if not self._loaded or self._loaded[0] != stamp:
            self._loaded = stamp, Classifier.load(self.project)
        return self._loaded[1]

    def window_s(self) -> float:
        """How much sound to judge at a time: the model's window, but enough for a word."""
        return max(self.classifier().card.window_s, 1.0)

    def listen(self, content: bytes) -> dict[str, Any]:
        """What `earmark predict` would say of an audio file's bytes, and the likeliest classes."""
        model = self.classifier()
        chances, answers = model.judge(model.read(*decode_take(content, "the recording")))
        best = [(model.labels[i], float(chances[i])) for i in np.argsort(-chances)[:SHOWN]]
        return {"answers": list(compress(model.labels, answers)), "probabilities": best}

    def _cards(self) -> list[Path]:
        return sorted(self.project.glob(str(model_folder(STUDY, "*") / CARD_FILE)))
