"""Short forms: one fit for each size."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from itemlake.analyses.base import Analysis, Inputs, Output, Seed
from itemlake.config import Section

_Size = Annotated[str, Field(pattern=r"^([2-9]|[1-9]\d+|([1-9]\d?(\.\d+)?|0\.\d*[1-9]\d*)%)$")]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [size.strip() for size in str(value).split(",")]


class Settings(Section):
    sizes: Annotated[list[_Size], BeforeValidator(_listed), Field(min_length=1)]
    strategy: Literal[
        "auto", "random", "stratified", "information", "integrated", "coverage", "quantiles", "regression"
    ]
    lineage: str
    seed: Seed


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.subsets import select_items

    size = float(inputs.cohort[:-1]) / 100 if inputs.cohort.endswith("%") else int(inputs.cohort)
    form = select_items(
        inputs.responses,
        size,
        settings.strategy,
        items=inputs.items,
        lineages=inputs.known(settings.lineage),
        seed=settings.seed,
        device=inputs.device,
    )
    tables = {"item_subsets": form.items, "subset_strategies": form.strategies}
    return Output({name: table.assign(size=len(form.items)) for name, table in tables.items()}, dict(form.diagnostics))


SUBSETS = Analysis(
    name="subsets",
    version=2,
    settings=Settings,
    fit=_fit,
    cohorts=lambda settings: settings.sizes,
    lists_cohorts={"sizes"},
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask"],
)
