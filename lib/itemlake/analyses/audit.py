"""The review queue, the benchmark's summary and its coverage of difficulty."""

from itemlake.analyses.base import Analysis, Inputs, Output, Rate, Seed
from itemlake.config import Section
from itemlake.errors import InsufficientData


class Settings(Section):
    # By benchmark or suite, then by subtask.
    weights: dict[str, dict[str, float]]
    guessing: Rate | None
    seed: Seed


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.audit import audit, difficulty_coverage

    weights = settings.weights.get(inputs.name)
    result = audit(inputs.responses, inputs.items, weights=weights, seed=settings.seed, device=inputs.device)
    tables = {
        "item_audit": result.items,
        "benchmark_audit": result.summary,
        "item_curves": result.curves,
        "item_options": result.options,
        "subtask_reliability": result.subtasks,
        "weighting_schemes": result.weightings,
        "reweighted_scores": result.reweighted,
    }
    try:
        coverage = difficulty_coverage(inputs.responses, guessing=settings.guessing, seed=settings.seed)
    except InsufficientData as error:
        return Output(tables, {**result.diagnostics, "warnings": (*result.diagnostics["warnings"], str(error))})
    tables |= {"difficulty_coverage": coverage.summary, "coverage_gaps": coverage.gaps}
    return Output.joined(tables, result.diagnostics, coverage.diagnostics)


AUDIT = Analysis("audit", 1, Settings, _fit, item_columns=lambda settings, cohort: ["subtask", "key"])
