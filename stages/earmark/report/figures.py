"""The report's charts, each as a PNG."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from earmark.report.drawing import COLOURS, RATE, draw_spectrogram, mel_picture, new_figure, png

MAX_CONFUSION_CLASSES = 60
_LONGEST_LABEL = 28


def examples(waves: dict[str, np.ndarray], seconds: float) -> list[bytes]:
    """For each label, a waveform padded to `seconds` above its normalised spectrogram."""
    figure = new_figure(3, 2.3, fit=False)
    above, below = figure.subplots(2, height_ratios=[1, 2])
    figure.subplots_adjust(0.14, 0.19, 0.97, 0.89, hspace=0.08)
    pictures = []
    for label, wave in waves.items():
        padded = np.pad(wave, (0, max(round(seconds * RATE) - len(wave), 0)))
        parts = padded[: len(padded) // 400 * 400].reshape(400, -1)
        for drawn in [*above.collections, *below.images]:
            drawn.remove()
        above.fill_between(
            range(400), parts.min(axis=1), parts.max(axis=1), color=COLOURS[0], lw=0.4
        )
        peak = np.abs(padded).max() or 1
        above.set(xlim=(0, 399), ylim=(-peak, peak), title=_short(label))
        above.set_axis_off()
        draw_spectrogram(below, mel_picture(padded), len(padded) / RATE)
        pictures.append(png(figure))
    return pictures


def intervals(names: list[str], values: np.ndarray, title: str) -> bytes:
    """A dot and a line for each row of (value, low, high), from the top down."""
    figure = new_figure(6.5, 0.75 + 0.24 * len(names))
    axes, rows = figure.subplots(), np.arange(len(names))
    axes.hlines(rows, values[:, 1], values[:, 2], linewidth=2, alpha=0.45)
    axes.plot(values[:, 0], rows, "o", clip_on=False)
    axes.set_yticks(rows, [_short(name) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel=f"{title}, with its 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)
    return png(figure)


def confusion(counts: np.ndarray, labels: list[str]) -> bytes:
    """Counts coloured by their share of the row. Of very many classes, the most confused."""
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * np.diag(counts)
    shown = np.sort(np.argsort(-errors, kind="stable")[:MAX_CONFUSION_CLASSES])
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(shown, shown)]
    counts, names = counts[np.ix_(shown, shown)], [_short(labels[i]) for i in shown]
    margin = 0.5 + 0.075 * max(map(len, names))
    side = margin + max(2.6, 0.19 * len(names) + 1.2)
    figure = new_figure(side, side, fit=False)
    figure.subplots_adjust(margin / side, margin / side, 0.99, 0.99)
    axes = figure.subplots()
    axes.imshow(np.sqrt(shares), "Blues", vmin=0, vmax=1)  # The root brings rare errors into view.
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.35 else "black"
        size = 7 if len(names) > 15 else 9
        axes.text(column, row, counts[row, column], ha="center", va="center", c=colour, size=size)
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true")
    return png(figure)


def curves(history: pd.DataFrame) -> bytes:
    figure = new_figure(7, 2.7)
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for _, fold in history.groupby("fold"):
            for colour, column in zip(COLOURS, (measure, f"validation_{measure}"), strict=False):
                axes.plot(fold["epoch"], fold[column], color=colour, linewidth=1, alpha=0.7)
        axes.set(xlabel="epoch (a line for each fold)", ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(["training", "validation"])
    return png(figure)


def reliability(bins: pd.DataFrame) -> bytes:
    figure = new_figure(3.4, 3.3, fit=False)
    figure.subplots_adjust(0.17, 0.14, 0.96, 0.96)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1)
    area = 10 + 200 * bins["clips"] / bins["clips"].max()
    axes.scatter(bins["confidence"], bins["accuracy"], area, alpha=0.8, clip_on=False)
    axes.set(
        xlim=(0, 1), ylim=(0, 1), xlabel="stated probability (area: clips)", ylabel="share right"
    )
    return png(figure)


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
