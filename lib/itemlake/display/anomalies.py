"""Which models answer in an odd pattern."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Plot, Rows
from itemlake.wording import counted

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


def _plot_oddest(tables: Tables) -> Plot:
    oddest = tables["person_fit"].dropna(subset="oddity").nlargest(_MOST_MODELS, "oddity")
    return Plot(
        "The models whose right and wrong answers least follow the items' difficulty. Those past the line are flagged.",
        [marks.bars(oddest["oddity"], oddest["model"]), marks.vertical(_FLAG)],
        Axis("Oddity, in SDs among peers"),
        Rows(oddest["model"]),
        leads_to="model",
    )


SENTENCES = (Sentences("person_fit", _say_odd_models, place=140),)
CHARTS = (Chart("odd_models", "Odd patterns", _plot_oddest, tables=("person_fit",), place=150, height=3.0),)
