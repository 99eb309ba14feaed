"""Sound that the page sends: from the microphone, or a file that the user picks."""

import tempfile
from pathlib import Path

import numpy as np

from earmark.audio.decode import Recording
from earmark.errors import EarmarkError
from earmark.review.excerpts import extent

MAX_BYTES = 100 * 2**20
MAX_TAKE_S = 120


def decode_take(content: bytes, name: str) -> tuple[np.ndarray, int]:
    """Mono samples and their rate. `name` is what messages call the sound."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "take")
        path.write_bytes(content)
        try:
            duration_s, rate = extent(path)
            if duration_s > MAX_TAKE_S:
                raise EarmarkError(
                    f"{name}: lasts over {MAX_TAKE_S} s. Give its folder to `earmark review "
                    "--audio`, and mark the sounds in it."
                )
            return Recording(path).read(rate), rate
        except EarmarkError as error:
            raise EarmarkError(str(error).replace(str(path), name)) from None
