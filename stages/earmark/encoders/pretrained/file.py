"""A user's own encoder: an ONNX or TFLite file from a waveform to an embedding."""

from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from earmark.core.storage import file_digest
from earmark.encoders.base import (
    MIN_WINDOW_SAMPLES,
    NORMAL_RATE,
    Assets,
    Embedding,
    Transform,
)
from earmark.encoders.pretrained.runners import LitertRunner, Port, Runner, is_litert, open_runner
from earmark.errors import EarmarkError

BIRDNET_SAMPLES, BIRDNET_SCORES = 144_000, 6_522
USUAL_RATES = {BIRDNET_SAMPLES: 48_000, 160_000: 32_000}  # By the samples that a file takes.
MAX_WIDTH = 2**16


class File(Embedding):
    path: Path
    sha256: str | None = None  # If it is given, a file with another hash is refused.
    output: str | None = None  # Like `sample_rate` and `window_s`, None is read from the file.

    @property
    def dtype(self) -> type:
        return np.float32  # Its values may be of any size.

    def assets(self) -> dict[str, Path]:
        self._checked_hash()
        return {"encoder.tflite" if is_litert(self.path) else "encoder.onnx": self.path.absolute()}

    def from_file(self) -> dict[str, Any]:
        """The settings that the file implies, once it has run. It is refused if it does not fit.

        `window_s` stays None for a file that takes any length.
        """
        sha256 = self._checked_hash()
        try:
            runner = open_runner(self.path)
        except Exception as error:  # Each runtime has error types of its own.
            raise EarmarkError(f"{self.path}: is not an ONNX or TFLite model: {error}") from None
        if len(runner.inputs) != 1 or (axis := _time_axis(runner.inputs[0])) is None:
            self._refuse(runner, "it should take one input, a float32 waveform")
        samples = runner.inputs[0].shape[axis]
        rate = self.sample_rate or USUAL_RATES.get(samples or 0, NORMAL_RATE)
        if samples and self.window_s and round(self.window_s * rate) != samples:
            self._refuse(runner, f"at {rate} Hz, window_s should be {samples / rate:.6g} or null")
        window_s = samples / rate if samples else self.window_s
        found = {"sha256": sha256, "output": self._output(runner), "sample_rate": rate}

        trial = self.model_copy(update=found | {"window_s": window_s or 1})
        noise = np.random.default_rng(0).normal(0, 0.1, trial.window_samples).astype(np.float32)
        try:
            embedding = trial.transform({"": self.path})(noise)
        except Exception as error:
            self._refuse(runner, f"it fails on {trial.window_s:g} s of sound ({error})")
        if not embedding.any():
            self._refuse(runner, "it gives only zeros or NaN for noise")
        if not 2 <= (width := embedding.size) <= MAX_WIDTH:
            self._refuse(runner, f"an embedding should have 2 to {MAX_WIDTH:,} values, not {width}")
        return found | {"window_s": window_s}

    def transform(self, assets: Assets) -> Transform:
        [path] = assets.values()
        run = open_runner(path, self.output)
        [port] = run.inputs
        shape = [-1 if axis == _time_axis(port) else 1 for axis in range(len(port.shape))]

        def embed(window: np.ndarray) -> np.ndarray:
            """An output with several frames gives their mean."""
            values = np.atleast_1d(run(window.reshape(shape))[0].squeeze())
            # Encoders that take a logarithm or divide by the peak give NaN for silence.
            values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
            return values.reshape(-1, values.shape[-1]).mean(axis=0)

        return embed

    def _checked_hash(self) -> str:
        if not self.path.is_file():
            raise EarmarkError(f"{self.path}: there is no such encoder file")
        sha256 = file_digest(self.path)
        if self.sha256 not in (None, sha256):
            raise EarmarkError(
                f"{self.path}: is not the encoder that the recipe names: its sha256 is {sha256}, "
                f"not {self.sha256}"
            )
        return sha256

    def _output(self, runner: Runner) -> str:
        names = [port.name for port in runner.outputs]
        inner = runner.tensors if isinstance(runner, LitertRunner) else {}
        if self.output:
            if self.output not in [*names, *inner]:
                self._refuse(runner, f"it has no output named {self.output!r}")
            return self.output
        sizes = [port.shape[-1:] for port in (*runner.inputs, *runner.outputs)]
        if inner and sizes == [(BIRDNET_SAMPLES,), (BIRDNET_SCORES,)]:
            return next(name for name, index in inner.items() if index == inner[names[0]] - 1)
        likely = names if len(names) == 1 else [name for name in names if "embed" in name.lower()]
        if not likely or len(likely) > 1:
            self._refuse(runner, "set `output` in params.yaml to the name of its embedding")
        return likely[0]

    def _refuse(self, runner: Runner, cause: str) -> NoReturn:
        raise EarmarkError(
            f"{self.path}: does not fit as an encoder: {cause}\n"
            f"  inputs: {'; '.join(map(str, runner.inputs))}\n"
            f"  outputs: {'; '.join(map(str, runner.outputs))}"
        )


def _time_axis(port: Port) -> int | None:
    """The axis of a waveform's samples: the only long one, or else the last of any size."""
    fixed = [(axis, size) for axis, size in enumerate(port.shape) if size and size != 1]
    free = [axis for axis, size in enumerate(port.shape) if size is None]
    if port.dtype != "float32" or len(fixed) > 1:
        return None
    if fixed:
        return fixed[0][0] if fixed[0][1] >= MIN_WINDOW_SAMPLES else None
    return free[-1] if free else None
