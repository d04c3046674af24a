"""How many abilities the benchmark measures."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.display.plots import Axis, Mark, Plot
from itemlake.wording import counted

_CURVES = {"eigenvalue": "Observed", "one_factor": "If one factor", "permuted": "If none"}
_LEAST_EIGENVALUE_DRAWN = 0.01


def _n_undecided(factors: pd.DataFrame) -> int:
    """Older fits have nulls here."""
    return int(factors["undecided"].sum()) if "undecided" in factors else 0


def _say_count(factors: pd.DataFrame) -> Iterator[Finding]:
    count = factors["kept"].sum()
    may_be_more = _n_undecided(factors) > 0
    if count == 0:
        yield Finding("warning", "No ability that the items share stands out from chance.", gravity=0.3)
    elif count == 1 and may_be_more:
        yield Finding("note", "It measures one main ability. Whether there are others is undecided.")
    elif count == 1:
        yield Finding("fine", "It measures one ability.")
    else:
        is_most_tried = count == len(factors)
        amount = f"at least {count}" if may_be_more or is_most_tried else count
        limit = ", which is the most that were looked for" if is_most_tried else ""
        yield Finding("note", f"It measures {amount} abilities{limit}. So one score hides what each model is good at.")


def _say_dependence(clusters: pd.DataFrame) -> Iterator[Finding]:
    joined = clusters[clusters["size"] > 1]
    if joined.empty:
        return
    yield Finding(
        "note",
        f"{len(joined):,} of {len(clusters):,} items are passed and failed together with others, in "
        f"{counted(joined['cluster'].nunique(), 'cluster')}. They may be near-duplicates, or share a passage or a "
        "narrow skill, and so count for less than their number. Treat each cluster as one draw.",
        flag="dependent",
    )


def _plot_scree(tables: Tables) -> Plot:
    factors = tables["factor_counts"].sort_values("factor")
    return Plot(
        "A factor is a way in which models differ, and its eigenvalue is how much of their differences it explains. To "
        "be kept, one must beat both kinds of chance, and clearly predict hidden answers better. "
        f"Kept: {factors['kept'].sum()}. Undecided: {_n_undecided(factors)}.",
        [
            Mark("line", style, factors["factor"], factors[column].clip(lower=_LEAST_EIGENVALUE_DRAWN), label=name)
            for (column, name), style in zip(_CURVES.items(), marks.LINE_STYLES, strict=False)
        ],
        Axis("Factor"),
        Axis("Eigenvalue", low=0),
    )


SENTENCES = (
    Sentences("factor_counts", _say_count, place=120),
    Sentences("dependence_clusters", _say_dependence, place=122, topic="items"),
)
CHARTS = (Chart("factors", "How many abilities", _plot_scree, tables=("factor_counts",), place=100),)
