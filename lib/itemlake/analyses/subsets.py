"""Short forms: one fit for each size."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from itemlake.analyses.base import Analysis, Inputs, Output, Reward, Seed
from itemlake.config import Section

if TYPE_CHECKING:
    from itemlake.measure.subsets import ShortForm

Size = Annotated[str, Field(pattern=r"^([2-9]|[1-9]\d+|([1-9]\d?(\.\d+)?|0\.\d*[1-9]\d*)%)$")]
Strategy = Literal[
    "auto", "balanced", "random", "stratified", "information", "integrated", "coverage", "quantiles", "regression"
]


def size_of(text: str) -> float:
    """A count of items, or a share of them."""
    return float(text[:-1]) / 100 if text.endswith("%") else int(text)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [size.strip() for size in str(value).split(",")]


class Settings(Section):
    sizes: Annotated[list[Size], BeforeValidator(_listed), Field(min_length=1)]
    strategy: Strategy
    lineage: str
    seed: Seed


def chosen_form(inputs: Inputs, settings: Settings) -> "ShortForm":
    from itemlake.measure.subsets import select_items

    return select_items(
        inputs.responses,
        size_of(inputs.cohort),
        settings.strategy,
        items=inputs.items,
        lineages=inputs.known(settings.lineage),
        seed=settings.seed,
        device=inputs.device,
    )


def _fit(inputs: Inputs, settings: Settings) -> Output:
    form = chosen_form(inputs, settings)
    tables = {"item_subsets": form.items, "subset_strategies": form.strategies}
    return Output({name: table.assign(size=len(form.items)) for name, table in tables.items()}, dict(form.diagnostics))


SUBSETS = Analysis(
    name="subsets",
    version=5,
    settings=Settings,
    fit=_fit,
    counts_runs_once=True,
    cohorts=lambda settings: settings.sizes,
    lists_cohorts={"sizes"},
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask"],
    reward=Reward(10, "short forms"),
    effort=6,
)
