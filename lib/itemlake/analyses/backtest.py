"""Backtests: one fit for each benchmark and metric, with a task for each analysis that is tested."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import Field

from itemlake.analyses import subsets
from itemlake.analyses.base import Analysis, Inputs, Output, Seed, Work
from itemlake.config import Section

if TYPE_CHECKING:
    from itemlake.measure.backtest import Backtest


class Settings(Section):
    rerun_at: float = Field(ge=0, le=1)
    # The short form to test. None takes that of `subsets`.
    form_size: subsets.Size | None
    form_strategy: subsets.Strategy | None
    lineage: str
    seed: Seed


def _complete(settings: Settings, others: Mapping[str, Any]) -> Settings:
    forms = others["subsets"]
    form = {
        "form_size": settings.form_size or forms.sizes[0],
        "form_strategy": settings.form_strategy or forms.strategy,
    }
    return settings.model_copy(update=form)


def _fit(inputs: Inputs, settings: Settings) -> Work:
    from itemlake.measure.backtest import backtest_data, plan_backtest

    models = inputs.models.assign(lineage=inputs.models.get(settings.lineage))
    data = backtest_data(inputs.responses, models, inputs.items, seed=settings.seed)
    work = plan_backtest(data, None, subsets.size_of(str(settings.form_size)), str(settings.form_strategy))
    return work.then(_output)


def _output(result: "Backtest") -> Output:
    return Output({"backtests": result.claims}, dict(result.diagnostics))


BACKTEST = Analysis(
    name="backtest",
    version=2,
    settings=Settings,
    fit=_fit,
    model_columns=lambda settings, cohort: [settings.lineage, "released", "submitted"],
    item_columns=lambda settings, cohort: ["subtask"],
    tolerated_change=lambda settings: settings.rerun_at,
    complete=_complete,
    effort=40,
)
