"""Which models answer in an odd pattern."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MODELS = 12
# The oddity above which the analysis flags a model.
_FLAG = 3


def _say_odd_models(models: pd.DataFrame) -> Iterator[Finding]:
    flagged = models["flagged"].sum()
    if flagged:
        oddest = named(models.loc[models["oddity"].idxmax(), "model"])
        yield Finding(
            "note",
            f"The answers of {counted(flagged, 'model')} of {len(models):,} form odd patterns, "
            f"most of all {oddest}. That is a lead, not a verdict.",
        )


def _draw_oddest(axes: Axes, tables: Tables) -> str:
    oddest = tables["person_fit"].dropna(subset="oddity").nlargest(_MOST_MODELS, "oddity")
    at = marks.rows(axes, oddest["model"])
    marks.bars(axes, at, oddest["oddity"])
    axes.axvline(_FLAG, color=marks.INK, linestyle="--", linewidth=1)
    axes.set_xlabel("Oddity, in SDs among peers")
    return "The models whose right and wrong answers least follow the items' difficulty. The line is the flag."


SENTENCES = (Sentences("person_fit", _say_odd_models, place=140),)
CHARTS = (Chart("odd_models", "Odd patterns", _draw_oddest, tables=("person_fit",), place=150, height=3.0),)
