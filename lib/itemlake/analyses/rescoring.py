"""What the verdicts, a rule or weights do to the leaderboard. It runs only where there are some."""

from typing import TYPE_CHECKING, Literal

import pandas as pd

from itemlake.analyses.base import Analysis, Inputs, Output, Seed
from itemlake.analyses.scopes import Stock, each_metric
from itemlake.config import Section

if TYPE_CHECKING:
    from itemlake.measure.rescoring import Rescoring


class Settings(Section):
    rule: Literal["negative-discrimination", "suspect", "unanimous"] | None
    # By benchmark, then by item or subtask.
    weights: dict[str, dict[str, float]]
    lineage: str
    seed: Seed


def rescored(inputs: Inputs, settings: Settings, weights: pd.DataFrame | None = None) -> "Rescoring":
    """`inputs` are of the original edition. A table of `weights` overrides those of the settings."""
    from itemlake.measure.rescoring import rescore

    (part,) = inputs.parts
    return rescore(
        part.rows,
        inputs.reviews,
        inputs.items,
        rule=settings.rule,
        weights=settings.weights.get(inputs.name) if weights is None else weights,
        lineages=inputs.known(settings.lineage),
        scale=part.known_scale,
        seed=settings.seed,
    )


def _applies(settings: Settings, cohort: str, stock: Stock) -> bool:
    return stock.is_edited or settings.rule is not None or stock.contents[0].source.benchmark in settings.weights


def _fit(inputs: Inputs, settings: Settings) -> Output:
    result = rescored(inputs, settings)
    return Output(result._tables(), dict(result.diagnostics))


RESCORING = Analysis(
    name="rescoring",
    version=1,
    settings=Settings,
    fit=_fit,
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask", "key"],
    reads_reviews=True,
    reads_original=True,
    applies=_applies,
    scopes=each_metric,
)
