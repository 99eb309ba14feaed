"""The report's charts, as SVG. The browser sets their text, so any script is legible."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from markupsafe import Markup

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31"]
_GRID = "#d5dae1"
_LETTER = 7.5  # Pixels, for a Latin letter.
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)


def intervals(names: list[str], values: np.ndarray, measure: str) -> Markup:
    """A dot and a line for each row of (value, low, high), from the top down."""
    left, width, height = _room(names), 360, 24 * len(names) + 8
    parts = [_text(left + width / 2, height + 34, f"{measure}, with its 95% interval")]
    for share in _QUARTERS:
        x = left + share * width
        parts += [_line([(x, 0), (x, height)], _GRID), _text(x, height + 15, f"{share:.0%}")]
    for row, (name, figures) in enumerate(zip(names, left + values * width, strict=True)):
        y = 16 + 24 * row
        parts += [
            _text(left - 8, y + 4, name, "end"),
            _line([(x, y) for x in figures[1:]], COLOURS[5], 4),
            _dot(figures[0], y, 4.5),
        ]
    return _svg(left + width + 22, height + 42, f"Each model's {measure}", parts)


def confusion(names: list[str], counts: np.ndarray, shades: np.ndarray) -> Markup:
    room, cell = _room(names) + 20, 24
    side = room + cell * len(names)
    middle = (room + side) / 2
    parts = [_text(middle, 14, "predicted"), _text(14, middle, "true", upright=True)]
    for number, name in enumerate(names):
        at = room + cell * number + 16
        parts += [
            _text(room - 6, at, name, "end"),
            _text(at, room - 6, name, "start", upright=True),
        ]
    for row, column in np.argwhere(counts):
        x, y, shade = room + cell * column, room + cell * row, f"{shades[row, column]:.2f}"
        parts += [
            _tag("rect", x=x, y=y, width=cell, height=cell, fill=COLOURS[5], opacity=shade),
            _text(x + cell / 2, y + 16, str(counts[row, column])),
        ]
    return _svg(side + 4, side + 4, "Confusion matrix", parts)


def curves(history: pd.DataFrame, measure: str) -> Markup:
    """A line for each fold's training, and one for its validation."""
    columns = [measure, f"validation_{measure}"]
    top = 1 if measure == "accuracy" else max(np.ceil(history[columns].max().max()), 1)
    last = 4 * max(np.ceil(history["epoch"].max() / 4), 1)
    parts = _axes("epoch", measure, last, top)
    for _, fold in history.groupby("fold"):
        for colour, column in zip(COLOURS, columns, strict=False):
            points = fold[["epoch", column]].dropna().to_numpy() / [last, top]
            parts.append(_line([_placed(*point) for point in points], colour))
    return _svg(330, 270, f"Training and validation {measure} by epoch", parts)


def reliability(bins: pd.DataFrame) -> Markup:
    parts = _axes("stated probability", "share right", 1, 1)
    parts.append(_line([_placed(0, 0), _placed(1, 1)], COLOURS[6]))
    radii = 2.5 + 7 * np.sqrt(bins["clips"] / bins["clips"].max())
    for x, y, radius in zip(bins["confidence"], bins["accuracy"], radii, strict=True):
        parts.append(_dot(*_placed(x, y), radius))
    return _svg(330, 270, "Share right, by stated probability", parts)


def _placed(x: float, y: float) -> tuple[float, float]:
    """A point of the unit square, on `_axes`."""
    return 55 + 260 * x, 228 - 215 * y


def _axes(across: str, up: str, right: float, top: float) -> list[Markup]:
    parts = [_text(185, 264, across), _text(13, 120, up, upright=True)]
    for share in _QUARTERS:
        (x, bottom), (left, y) = _placed(share, 0), _placed(0, share)
        parts += [
            _line([(left, y), _placed(1, share)], _GRID),
            _text(x, bottom + 18, f"{share * right:g}"),
            _text(left - 8, y + 4, f"{share * top:g}", "end"),
        ]
    return parts


def _room(names: list[str]) -> int:
    """The pixels that the longest name needs."""
    widths = (sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in name) for name in names)
    return round(_LETTER * max(widths)) + 14


def _svg(width: float, height: float, title: str, parts: list[Markup]) -> Markup:
    paper = _tag("rect", width=width, height=height, fill="white")
    return _tag(
        "svg",
        Markup().join([_tag("title", title), paper, *parts]),
        xmlns="http://www.w3.org/2000/svg",
        role="img",
        width=width,
        viewBox=f"0 0 {width} {height}",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def _text(
    x: float, y: float, text: str, anchor: str = "middle", *, upright: bool = False
) -> Markup:
    turn = " rotate(-90)" if upright else ""
    return _tag("text", text, transform=f"translate({x:.1f} {y:.1f}){turn}", text_anchor=anchor)


def _line(points: Iterable[tuple[float, float]], colour: str, width: float = 1) -> Markup:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return _tag("polyline", points=path, fill="none", stroke=colour, stroke_width=width)


def _dot(x: float, y: float, radius: float) -> Markup:
    return _tag("circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r=f"{radius:.1f}", fill=COLOURS[0])


def _tag(name: str, content: str = "", **attributes: object) -> Markup:
    pairs = (Markup(' {}="{}"').format(k.replace("_", "-"), v) for k, v in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), content)
