"""How many abilities the benchmark measures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVES = {"eigenvalue": "Observed", "one_factor": "If one factor", "permuted": "If none"}
_LEAST_EIGENVALUE_DRAWN = 0.01


def _say_count(factors: pd.DataFrame) -> Iterator[Finding]:
    count = factors["kept"].sum()
    if count == 0:
        yield Finding("warning", "The items share no common ability.")
    elif count == 1:
        yield Finding("fine", "It measures one ability.")
    else:
        yield Finding("note", f"It measures {count} abilities, not one.")


def _draw_scree(axes: Axes, tables: Tables) -> str:
    factors = tables["factor_counts"].sort_values("factor")
    for (column, name), style in zip(_CURVES.items(), marks.LINE_STYLES, strict=False):
        marks.line(axes, factors["factor"], factors[column].clip(lower=_LEAST_EIGENVALUE_DRAWN), style, name)
    axes.set(xlabel="Factor", ylabel="Eigenvalue", xticks=factors["factor"], ylim=(0, None))
    marks.legend(axes, columns=3)
    count = factors["kept"].sum()
    return f"Factors kept: {count}. One must beat both kinds of chance, and predict held-out cells better."


SENTENCES = (Sentences("factor_counts", _say_count, place=120),)
CHARTS = (Chart("factors", "How many abilities", _draw_scree, tables=("factor_counts",), place=100),)
