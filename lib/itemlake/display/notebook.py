"""A result as text, as HTML for a notebook, and as a figure."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables
from itemlake.display.findings import findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _sentences(tables: Tables, warnings: Sequence[str]) -> list[str]:
    return [*(one.text for one in findings(tables)), *warnings]


def as_figure(tables: Tables, charts: Sequence[str]) -> "Figure":
    from matplotlib import pyplot

    from itemlake.display.charts import figure_of

    return figure_of(tables, charts, pyplot.figure)


def as_text(title: str, frames: Mapping[str, pd.DataFrame], tables: Tables, warnings: Sequence[str]) -> str:
    sizes = ", ".join(f"{name}: {len(frame):,} rows" for name, frame in frames.items())
    return "\n  ".join([f"{title}({sizes})", *_sentences(tables, warnings)])


def as_html(title: str, frames: Mapping[str, pd.DataFrame], tables: Tables, warnings: Sequence[str]) -> str:
    said = _sentences(tables, warnings)
    parts = [f"<b>{escape(title)}</b><ul>", *(f"<li>{escape(one)}</li>" for one in said), "</ul>"]
    for at, (name, frame) in enumerate(frames.items()):
        ordered = frame.sort_values("rank", kind="stable") if "rank" in frame else frame
        table = ordered.head(8).to_html(index=False, float_format="{:.3f}".format, border=0, na_rep="")
        heading = f"<code>.{name}</code>: {len(frame):,} rows"
        parts.append(f"<details{' open' * (at == 0)}><summary>{heading}</summary>{table}</details>")
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
