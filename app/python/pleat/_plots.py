"""Imported only when something is drawn, as matplotlib is optional."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

_GAP = "#cfe3f3"
_ROUND = [1, 2, 5, 10]  # steps between ticks
# Over the plot, so that it hides no data.
_KEY: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "frameon": False,
    "borderaxespad": 0,
}
_STYLES: dict[str, dict[str, Any]] = {
    "measured": {"color": "black", "linewidth": 0.7},
    "fitted": {"color": "#d55e00", "linewidth": 1.3},
    "expected": {"color": "#d55e00", "linewidth": 1.3, "linestyle": "--"},
    "dots": {"color": "#0072b2", "linestyle": "", "marker": "o", "markersize": 3.5},
}


def plot_periodogram(
    periods: NDArray[np.float64], snr: NDArray[np.float32], axes: Axes | None
) -> Axes:
    if axes is None:
        axes = plt.figure(figsize=(10, 4), layout="constrained").add_subplot()
    axes.plot(periods, snr, **_STYLES["measured"])
    axes.set(xlabel="Period (s)", ylabel="S/N")
    axes.margins(x=0)
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=_ROUND))
    # Under a decade, a logarithmic axis may have no round tick.
    if (decades := math.log10(periods[-1] / periods[0])) >= 1:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 4 else (1,)))
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    return axes


def _draw_panel(figure: Figure, axes: Axes, panel: dict[str, Any]) -> None:
    if "map" in panel:
        x_edges, y_edges, values, white, black = panel["map"]
        shades = plt.get_cmap("gray_r" if white < black else "gray").with_extremes(bad=_GAP)
        cells = values.reshape(len(y_edges) - 1, -1)
        low, high = sorted((white, black))
        mesh = axes.pcolormesh(
            x_edges, y_edges, cells, cmap=shades, vmin=low, vmax=high, rasterized=True
        )
        ticks = MaxNLocator(5, steps=_ROUND)
        figure.colorbar(mesh, ax=axes, pad=0.02, ticks=ticks).ax.set_title("S/N", fontsize="medium")
        if np.isnan(values).any():
            axes.legend(handles=[Patch(color=_GAP, label="no data")], **_KEY)
    for style, name, xs, ys in panel["curves"]:
        axes.plot(xs, ys, label=name, **_STYLES[style])
    if len(panel["curves"]) > 1:
        axes.legend(ncols=2, **_KEY)
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        label, low, high, counts = panel[name]
        axes.set(**{f"{name}label": label, f"{name}lim": (low, high)})
        axis.set_major_locator(MaxNLocator("auto", steps=_ROUND, integer=counts))


def plot_candidate(title: str, numbers: list[str], panels: list[dict[str, Any]]) -> Figure:
    rows = math.ceil(len(panels) / 3)
    figure = plt.figure(figsize=(11, 0.8 + 3.2 * rows), layout="constrained")
    lines = ["     ".join(numbers[first : first + 4]) for first in range(0, len(numbers), 4)]
    # A catalogue's name is no formula, whatever it holds.
    figure.suptitle("\n".join([title, *lines]), fontsize=11, parse_math=False)
    grid = figure.add_gridspec(rows, 6)
    for row in range(rows):
        own = panels[row * len(panels) // rows : (row + 1) * len(panels) // rows]
        width = 6 // len(own)
        for place, panel in enumerate(own):
            axes = figure.add_subplot(grid[row, place * width : (place + 1) * width])
            _draw_panel(figure, axes, panel)
    return figure
