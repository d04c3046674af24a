"""A result as text, as HTML for a notebook, and as a figure. Only the figure needs matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables
from itemlake.display.findings import findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_SHOWN = 8


def as_figure(tables: Tables, charts: Sequence[str]) -> Figure:
    from matplotlib import pyplot

    from itemlake.display.charts import figure_of

    return figure_of(tables, charts, pyplot.figure)


def as_text(title: str, frames: Mapping[str, pd.DataFrame], tables: Tables, warnings: Sequence[str]) -> str:
    """`frames` are the result's own, by attribute. `tables` are those that findings read, by their lake names."""
    sizes = ", ".join(f"{name}: {len(frame):,} rows" for name, frame in frames.items())
    return "\n  ".join([f"{title}({sizes})", *_sentences(tables, warnings)])


def as_html(title: str, frames: Mapping[str, pd.DataFrame], tables: Tables, warnings: Sequence[str]) -> str:
    """The same sentences, and then the top of each frame. All but the first are folded away."""
    bullets = "".join(f"<li>{escape(sentence)}</li>" for sentence in _sentences(tables, warnings))
    previews = "".join(_preview(name, frame, unfolded=at == 0) for at, (name, frame) in enumerate(frames.items()))
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b><ul>{bullets}</ul>{previews}</div>'


def _sentences(tables: Tables, warnings: Sequence[str]) -> list[str]:
    return [finding.in_full for finding in findings(tables)] + list(warnings)


def _preview(name: str, frame: pd.DataFrame, unfolded: bool) -> str:
    if "rank" in frame:
        frame = frame.sort_values([column for column in ("component", "rank") if column in frame], kind="stable")
    table = frame.head(_ROWS_SHOWN).to_html(index=False, float_format="{:.3f}".format, border=0, na_rep="")
    opening = "<details open>" if unfolded else "<details>"
    return f"{opening}<summary><code>.{name}</code>: {len(frame):,} rows</summary>{table}</details>"
