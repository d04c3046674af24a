"""Scores, differences and profiles that hold for any number of models: one fit for each benchmark and metric."""

from itemlake.analyses.base import Analysis, Inputs, Output
from itemlake.analyses.scopes import each_metric
from itemlake.config import Section


class Settings(Section):
    """It has none."""


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.comparison import compare_models

    result = compare_models(inputs.responses, inputs.items)
    tables = {
        "model_scores": result.scores,
        "model_differences": result.pairs,
        "subtask_scores": result.subtasks,
        "consensus_items": result.items,
    }
    return Output(tables, dict(result.diagnostics))


COMPARISON = Analysis(
    name="comparison",
    version=2,
    settings=Settings,
    fit=_fit,
    item_columns=lambda settings, cohort: ["subtask", "key"],
    scopes=each_metric,
)
