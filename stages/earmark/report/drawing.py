"""The look that all figures share."""

import io

import matplotlib.rcsetup
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.audio import spectra
from earmark.core.runtimes import hushed

RATE = 16_000
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31"]
_FFT, _BANDS = 512, 64

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # A class may be called $x$.
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": matplotlib.rcsetup.cycler("color", COLOURS),
        "legend.frameon": False,
    }
)


def new_figure(width_inches: float, height_inches: float, *, fit: bool = True) -> Figure:
    """Fitting the labels in doubles the time to draw; figures made by the dozen go without."""
    return Figure((width_inches, height_inches), dpi=110, layout="constrained" if fit else None)


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with hushed():  # A warning for every letter that the font lacks.
        figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()


def mel_picture(wave: np.ndarray) -> np.ndarray:
    return spectra.decibels(
        wave, fft=_FFT, hop=_FFT // 2, bank=spectra.mel_bank(RATE, _FFT, _BANDS)
    )


def draw_spectrogram(axes: Axes, picture: np.ndarray, seconds: float) -> None:
    """Draw `mel_picture`'s levels, scaled to run from 0 to 1."""
    picture = np.maximum(picture, picture.max() - spectra.RANGE_DB)
    scaled = (picture - picture.min()) / (np.ptp(picture) or 1)
    extent = (0, seconds, 0, _BANDS)
    axes.imshow(scaled.T, "magma", vmin=0, vmax=1, origin="lower", aspect="auto", extent=extent)
    centres = spectra.mel_bank(RATE, _FFT, _BANDS).argmax(axis=0) * RATE / _FFT
    axes.set_yticks(np.searchsorted(centres, [1000, 2000, 4000]), ["1", "2", "4"])
    axes.set(xlabel="seconds", ylabel="kHz")
