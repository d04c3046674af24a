"""How many abilities the benchmark measures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVES = {"eigenvalue": "Observed", "one_factor": "If one factor", "permuted": "If none"}
_LEAST_EIGENVALUE_DRAWN = 0.01


def _n_undecided(factors: pd.DataFrame) -> int:
    """Older fits have nulls here."""
    return int(factors["undecided"].sum()) if "undecided" in factors else 0


def _say_count(factors: pd.DataFrame) -> Iterator[Finding]:
    count = factors["kept"].sum()
    may_be_more = _n_undecided(factors) > 0
    if count == 0:
        yield Finding("warning", "No ability that the items share stands out from chance.")
    elif count == 1 and may_be_more:
        yield Finding("note", "It measures one main ability. Whether there are others is undecided.")
    elif count == 1:
        yield Finding("fine", "It measures one ability.")
    else:
        yield Finding("note", f"It measures {'at least ' if may_be_more else ''}{count} abilities, not one.")


def _say_dependence(clusters: pd.DataFrame) -> Iterator[Finding]:
    joined = clusters[clusters["size"] > 1]
    if joined.empty:
        yield Finding("fine", "No items are seen to repeat each other.")
        return
    yield Finding(
        "note",
        f"{len(joined):,} of {len(clusters):,} items are passed and failed together with others, in "
        f"{counted(joined['cluster'].nunique(), 'cluster')}. They may be near-duplicates, or share a passage or a "
        "narrow skill, and so count for less than their number. Treat each cluster as one draw.",
    )


def _draw_scree(axes: Axes, tables: Tables) -> str:
    factors = tables["factor_counts"].sort_values("factor")
    for (column, name), style in zip(_CURVES.items(), marks.LINE_STYLES, strict=False):
        marks.line(axes, factors["factor"], factors[column].clip(lower=_LEAST_EIGENVALUE_DRAWN), style, name)
    axes.set(xlabel="Factor", ylabel="Eigenvalue", xticks=factors["factor"], ylim=(0, None))
    marks.legend(axes, columns=3)
    return (
        f"Factors kept: {factors['kept'].sum()}. Undecided: {_n_undecided(factors)}. To be kept, one must beat both "
        "kinds of chance, and clearly predict held-out cells better."
    )


SENTENCES = (
    Sentences("factor_counts", _say_count, place=120),
    Sentences("dependence_clusters", _say_dependence, place=122),
)
CHARTS = (Chart("factors", "How many abilities", _draw_scree, tables=("factor_counts",), place=100),)
