"""A result as text, and as HTML for a notebook."""

from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd

from itemlake.display import Tables
from itemlake.display.findings import findings


def sentences(tables: Tables, warnings: Sequence[str]) -> list[str]:
    return [*(one.text for one in findings(tables)), *warnings]


def as_html(title: str, frames: Mapping[str, pd.DataFrame], said: Sequence[str]) -> str:
    parts = [f"<b>{escape(title)}</b><ul>", *(f"<li>{escape(one)}</li>" for one in said), "</ul>"]
    for at, (name, frame) in enumerate(frames.items()):
        ordered = frame.sort_values("rank", kind="stable") if "rank" in frame else frame
        table = ordered.head(8).to_html(index=False, float_format="{:.3f}".format, border=0, na_rep="")
        heading = f"<code>.{name}</code>: {len(frame):,} rows"
        parts.append(f"<details{' open' * (at == 0)}><summary>{heading}</summary>{table}</details>")
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
