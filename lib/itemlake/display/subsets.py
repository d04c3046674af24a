"""How well a short form gives the full score.

The lake's table may hold forms of several lengths, told apart by `size`. A result has one.
"""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.display.plots import Axis, Plot, Rows

_ERRORS_IN_95 = 1.96


def _say_errors(strategies: pd.DataFrame) -> Iterator[Finding]:
    for _, row in strategies[strategies["chosen"].astype(bool)].iterrows():
        form = f"a form of {row['size']:,} items" if "size" in row else "the form"
        error = row["mean_error"]
        yield Finding(
            "fine", f"For a model like the known ones, {form} gives the full score to within {error:.2g} on average."
        )


def _plot_strategies(tables: Tables) -> Plot:
    """For the shortest form."""
    strategies = tables["subset_strategies"]
    if "size" in strategies:
        strategies = strategies[strategies["size"] == strategies["size"].min()]
    strategies = strategies.drop_duplicates("strategy").sort_values("mean_error")
    names = [f"{row.strategy} (chosen)" if row.chosen else row.strategy for row in strategies.itertuples()]
    error = strategies["mean_error"]
    margin = _ERRORS_IN_95 * strategies["mean_error_se"]
    return Plot(
        "Each way of choosing a short form, which is a small part of the items, on models that had no say in it.",
        marks.intervals(error, error - margin, error + margin, names),
        Axis("Mean error in the full score", low=0),
        Rows(names),
    )


SENTENCES = (Sentences("subset_strategies", _say_errors, place=150, rests_on=("form_coverage", "form_error")),)
CHARTS = (Chart("short_forms", "Short forms", _plot_strategies, tables=("subset_strategies",), place=140, height=3.0),)
