"""The look of the charts. Nothing is told by colour alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemlake.wording import shortened

BLUE, RED, GREY, INK = "#0072b2", "#d55e00", "#8a8f98", "#222222"
SERIES = list(
    zip([BLUE, RED, "#009e73", INK, "#cc79a7", "#e69f00"], "osD^vP", ["-", "--", "-.", ":", "-", "--"], strict=True)
)
STYLE = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 9,
    # Names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "itemlake",
}
_MOST_VECTOR_POINTS = 1500


def label(name: object, most: int = 24) -> str:
    # A legend drops a label that starts with an underscore.
    return shortened(name, most).replace("_", "\u200b_", str(name).startswith("_"))


def rows(axes: Axes, names: Iterable[object]) -> np.ndarray:
    """One row for each name, the first on top."""
    whole = [str(name) for name in names]
    # An organisation's prefix is the first thing to go.
    bare = [name.rpartition("/")[2] for name in whole]
    labels = [
        label(name, 28)
        for name in (bare if len(set(bare)) == len(whole) and max(map(len, whole), default=0) > 28 else whole)
    ]
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return np.arange(len(labels))


def intervals(
    axes: Axes, at: np.ndarray, value: pd.Series, low: pd.Series, high: pd.Series, name: str | None = None
) -> None:
    axes.hlines(at, low.astype(float), high.astype(float), color=BLUE, linewidth=1.5)
    axes.plot(value, at, "o", color=BLUE, markersize=4.5, label=name)


def points(axes: Axes, x: pd.Series, y: pd.Series, name: str | None = None, marked: bool = False) -> None:
    many = len(x) > _MOST_VECTOR_POINTS
    look = {"marker": "x", "color": RED} if marked else {"marker": "o", "color": BLUE, "markeredgewidth": 0}
    size, alpha = (2, 0.25) if many else (4, 0.85 if marked or len(x) < 100 else 0.45)
    if len(x):
        axes.plot(x, y, linestyle="", markersize=size, alpha=alpha, rasterized=many, label=name, **look)


def legend(axes: Axes, columns: int = 2) -> None:
    """Above the plot and against its right edge, where it covers nothing and has room beside long row names."""
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0.2, columnspacing=1, handletextpad=0.4
    )
