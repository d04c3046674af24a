"""Item-level psychometrics for AI benchmarks.

Names load on first use, so importing the package starts nothing and costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itemlake.errors import BadInput, InsufficientData, ItemlakeError

if TYPE_CHECKING:
    from itemlake.lake.queries.api import Lake
    from itemlake.measure.anomalies import person_fit
    from itemlake.measure.audit import audit, difficulty_coverage
    from itemlake.measure.backtest import backtest
    from itemlake.measure.calibration import calibrate
    from itemlake.measure.comparison import SequentialComparison, compare, compare_models, plan_comparison
    from itemlake.measure.core.responses import Responses
    from itemlake.measure.core.selection import choose_setups
    from itemlake.measure.dimensions import dimensions, find_dependence, validity
    from itemlake.measure.drift import drift
    from itemlake.measure.invariance import discover_groups, invariance
    from itemlake.measure.joint import calibrate_jointly
    from itemlake.measure.judges import correct_scores, rate_judges
    from itemlake.measure.lineages import find_lineages
    from itemlake.measure.missingness import adjust_scores, sparsity_study
    from itemlake.measure.prediction import explain_difficulty, fit_predictor, profile_skills, rate_detectors
    from itemlake.measure.preferences import rank_preferences
    from itemlake.measure.progress import (
        benchmark_life,
        capability_index,
        cost_frontier,
        explain_ability,
        time_horizons,
        training_signal,
    )
    from itemlake.measure.reliability import generalizability, repeat_sampling
    from itemlake.measure.rescoring import rescore
    from itemlake.measure.subsets import AdaptiveTest, load, next_item, select_items
    from itemlake.runner.sides import compare_runs
    from itemlake.sources import read

_HOMES = {
    "AdaptiveTest": "measure.subsets",
    "Lake": "lake.queries.api",
    "Responses": "measure.core.responses",
    "SequentialComparison": "measure.comparison",
    "adjust_scores": "measure.missingness",
    "audit": "measure.audit",
    "backtest": "measure.backtest",
    "benchmark_life": "measure.progress",
    "calibrate": "measure.calibration",
    "calibrate_jointly": "measure.joint",
    "capability_index": "measure.progress",
    "choose_setups": "measure.core.selection",
    "compare": "measure.comparison",
    "compare_models": "measure.comparison",
    "compare_runs": "runner.sides",
    "correct_scores": "measure.judges",
    "cost_frontier": "measure.progress",
    "difficulty_coverage": "measure.audit",
    "dimensions": "measure.dimensions",
    "discover_groups": "measure.invariance",
    "drift": "measure.drift",
    "explain_ability": "measure.progress",
    "explain_difficulty": "measure.prediction",
    "find_dependence": "measure.dimensions",
    "find_lineages": "measure.lineages",
    "fit_predictor": "measure.prediction",
    "generalizability": "measure.reliability",
    "invariance": "measure.invariance",
    "load": "measure.subsets",
    "next_item": "measure.subsets",
    "person_fit": "measure.anomalies",
    "plan_comparison": "measure.comparison",
    "profile_skills": "measure.prediction",
    "rank_preferences": "measure.preferences",
    "rate_detectors": "measure.prediction",
    "rate_judges": "measure.judges",
    "read": "sources",
    "repeat_sampling": "measure.reliability",
    "rescore": "measure.rescoring",
    "select_items": "measure.subsets",
    "sparsity_study": "measure.missingness",
    "time_horizons": "measure.progress",
    "training_signal": "measure.progress",
    "validity": "measure.dimensions",
}

__all__ = [
    "AdaptiveTest",
    "BadInput",
    "InsufficientData",
    "ItemlakeError",
    "Lake",
    "Responses",
    "SequentialComparison",
    "adjust_scores",
    "audit",
    "backtest",
    "benchmark_life",
    "calibrate",
    "calibrate_jointly",
    "capability_index",
    "choose_setups",
    "compare",
    "compare_models",
    "compare_runs",
    "correct_scores",
    "cost_frontier",
    "difficulty_coverage",
    "dimensions",
    "discover_groups",
    "drift",
    "explain_ability",
    "explain_difficulty",
    "find_dependence",
    "find_lineages",
    "fit_predictor",
    "generalizability",
    "invariance",
    "load",
    "next_item",
    "person_fit",
    "plan_comparison",
    "profile_skills",
    "rank_preferences",
    "rate_detectors",
    "rate_judges",
    "read",
    "repeat_sampling",
    "rescore",
    "select_items",
    "sparsity_study",
    "time_horizons",
    "training_signal",
    "validity",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("itemlake")
    if name == "harness":
        return import_module("itemlake.harness")
    if name in _HOMES:
        return getattr(import_module(f"itemlake.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'itemlake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
