"""The `whisper` kind of feature: which encoder, where its weights come from, and its input."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NegativeInt, PositiveInt

from earmark.audio import spectra
from earmark.audio.windows import average_into
from earmark.core.storage import atomic, cache_folder, code_digest, digest, file_digest
from earmark.encoders.base import Assets, Describe, Embedding, Transform
from earmark.encoders.whisper.network import Encoder
from earmark.encoders.whisper.runners import open_encoder
from earmark.encoders.whisper.slimming import slim
from earmark.errors import EarmarkError

FFT, HOP = 400, 160  # Fixed by how Whisper was trained.
WEIGHTS_FILE = "model.safetensors"
REVISIONS = {
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}


class Whisper(Embedding):
    encoder: str  # A name on the hub, `name@revision`, or a folder that holds model.safetensors.
    layers: PositiveInt | None  # None takes the first half.
    # The layer after which pairs of frames are averaged; -2 leaves the last two at half the rate.
    halve_after: PositiveInt | NegativeInt | None
    precision: Literal["int8", "float32"]

    @property
    def mel_frames(self) -> int:
        return self.window_samples // HOP

    def assets(self) -> dict[str, Path]:
        local = Path(self.encoder, WEIGHTS_FILE)
        source = file_digest(local) if local.is_file() else self._hub_name()
        code = code_digest("encoders/whisper/*.py")
        key = digest(
            source,
            self.layers,
            self.halve_after,
            self.precision,
            self.mel_frames,
            self.frames,
            code,
        )
        path = cache_folder("encoders") / f"{key}.onnx"
        if not path.exists():
            from earmark.encoders.whisper.onnx_graph import to_onnx

            int8 = self.precision == "int8"
            content = to_onnx(
                self.network(slimmed=int8), self.mel_frames, int8=int8, with_frames=self.frames
            )
            with atomic(path) as draft:
                draft.write_bytes(content)
        return {"encoder.onnx": path}

    def network(self, *, slimmed: bool = False) -> Encoder:
        encoder = Encoder.load(self._weights(), self.layers, self.halve_after)
        return slim(encoder) if slimmed else encoder

    def transform(self, assets: Assets) -> Transform:
        run, bands = open_encoder(*assets.values())
        return lambda window: run(log_mel(window, bands))[0][0]

    def describer(self, assets: Assets) -> Describe:
        if not self.frames:
            return super().describer(assets)
        run, bands = open_encoder(*assets.values())

        def describe(window: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
            [row], *frames = run(log_mel(window, bands))
            return row, np.hstack([average_into(part, steps) for part in frames])

        return describe

    def _weights(self) -> Path:
        if (local := Path(self.encoder, WEIGHTS_FILE)).is_file():
            return local
        from huggingface_hub import hf_hub_download

        name, revision = self._hub_name()
        try:
            cache = cache_folder("downloads")
            return Path(hf_hub_download(name, WEIGHTS_FILE, revision=revision, cache_dir=cache))
        except Exception as error:  # The hub's client passes on its HTTP library's errors.
            raise EarmarkError(
                f"cannot download https://huggingface.co/{name}/resolve/{revision}/{WEIGHTS_FILE} "
                f"({type(error).__name__}). To supply it by hand, put it in a folder and give that "
                "folder's absolute path as the recipe's features.encoder in params.yaml."
            ) from None

    def _hub_name(self) -> tuple[str, str]:
        name, _, revision = self.encoder.partition("@")
        if not (revision or name in REVISIONS):
            raise EarmarkError(
                f"encoder: {self.encoder!r} should be one of {', '.join(REVISIONS)}, another hub "
                f"name with @revision, or a folder that holds {WEIGHTS_FILE}"
            )
        return name, revision or REVISIONS[name]


def log_mel(window: np.ndarray, bands: int) -> np.ndarray:
    """Whisper's input, as (frames, bands)."""
    padded = np.pad(window, FFT // 2, "reflect")
    power = spectra.power(padded, frame=FFT, hop=HOP, bank=spectra.mel_bank(16_000, FFT, bands))
    return spectra.to_decibels(power[:-1]) / 40 + 1
