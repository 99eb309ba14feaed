"""What the encoders that we build share: a checkpoint, a cached ONNX file and a log-mel input."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors

from earmark.audio.spectra import Spectrogram, unit_scale
from earmark.audio.windows import average_into
from earmark.core.storage import (
    cache_folder,
    cached_file,
    code_digest,
    digest,
    file_digest,
    writing_cache,
)
from earmark.encoders.base import Assets, Describe, Embedding, Transform
from earmark.encoders.pretrained.graph import Graph, Value, as_model
from earmark.encoders.pretrained.runners import open_runner
from earmark.encoders.pretrained.transformer import Weights
from earmark.errors import EarmarkError

ENCODER_FILE = "encoder.onnx"
WEIGHTS_FILE = "model.safetensors"
REVISIONS = {
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}


class Pretrained(Embedding):
    encoder: str  # A name on the hub, `name@revision`, or a folder that holds model.safetensors.
    precision: Literal["int8", "float32"]

    def spectrogram(self, bands: int) -> Spectrogram:
        raise NotImplementedError

    def build(
        self, mel: Value, weights: Weights, names: Collection[str]
    ) -> tuple[int, list[Value]]:
        """The bands that the encoder takes; then its (1, width) embedding, and any frames."""
        raise NotImplementedError

    def assets(self) -> dict[str, Path]:
        local = Path(self.encoder, WEIGHTS_FILE)
        source = file_digest(local) if local.is_file() else self._hub_name()
        unused = {"encoder", "augment", "weight", "max_hz", "short_clips", "long_clips", "trim_db"}
        key = digest(
            source, self.model_dump(exclude=unused), code_digest("encoders/pretrained/*.py")
        )
        return {ENCODER_FILE: cached_file(cache_folder("encoders") / f"{key}.onnx", self._to_onnx)}

    def transform(self, assets: Assets) -> Transform:
        run = self._open(assets)
        return lambda window: run(window)[0][0]

    def describer(self, assets: Assets) -> Describe:
        if not self.has_frames:
            return super().describer(assets)
        run = self._open(assets)

        def describe(window: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
            [row], *frames = run(window)
            return row, np.hstack([average_into(part, steps) for part in frames])

        return describe

    def _open(self, assets: Assets) -> Callable[[np.ndarray], list[np.ndarray]]:
        [path] = assets.values()
        run = open_runner(path)
        *batch, _, bands = run.inputs[0].shape  # The LiteRT file of format 1 takes a batch of one.
        assert bands
        spectrogram = self.spectrogram(bands)
        return lambda window: run(unit_scale(spectrogram(window))[(None,) * len(batch)])

    def _to_onnx(self) -> bytes:
        path, graph = self._checkpoint(), Graph(int8=self.precision == "int8")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                bands, results = self.build(
                    Value(graph, "mel"),
                    lambda name: file.get_tensor(name).astype(np.float32, copy=False),
                    set(file.keys()),
                )
        except (safetensors.SafetensorError, TypeError) as error:
            raise EarmarkError(f"{path}: cannot be read as {self.kind} weights: {error}") from None
        inputs = {"mel": (np.float32, [self.spectrogram(bands).frames, bands])}
        outputs = {result.name: (np.float32, [None, None]) for result in results}
        return as_model(graph.finish(inputs, outputs)).SerializeToString()

    def _checkpoint(self) -> Path:
        if (local := Path(self.encoder, WEIGHTS_FILE)).is_file():
            return local
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The client reads it when it is imported.
        from huggingface_hub import hf_hub_download

        name, revision = self._hub_name()
        try:
            cache = cache_folder("downloads")
            return Path(hf_hub_download(name, WEIGHTS_FILE, revision=revision, cache_dir=cache))
        except PermissionError:
            with writing_cache(cache):
                raise
        except Exception as error:  # The hub's client passes on its HTTP library's errors.
            raise EarmarkError(
                f"cannot download https://huggingface.co/{name}/resolve/{revision}/{WEIGHTS_FILE} "
                f"({type(error).__name__}). To supply it by hand, put it in a folder and give that "
                f"folder's absolute path in place of `encoder: {self.encoder}` in params.yaml."
            ) from None

    def _hub_name(self) -> tuple[str, str]:
        name, _, revision = self.encoder.partition("@")
        if not (revision or name in REVISIONS):
            known = ", ".join(known for known in REVISIONS if self.kind in known)
            raise EarmarkError(
                f"encoder: {self.encoder!r} should be one of {known}, another hub "
                f"name with @revision, or a folder that holds {WEIGHTS_FILE}"
            )
        return name, revision or REVISIONS[name]
