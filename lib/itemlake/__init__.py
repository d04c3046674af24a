"""Item-level psychometrics for AI benchmarks.

Names load on first use, so importing the package starts nothing and costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itemlake.errors import BadInput, InsufficientData, ItemlakeError

if TYPE_CHECKING:
    from itemlake.lake.api import Lake
    from itemlake.measure.anomalies import person_fit
    from itemlake.measure.auditing import audit
    from itemlake.measure.calibration import calibrate
    from itemlake.measure.cohort_drift import drift
    from itemlake.measure.comparison import compare
    from itemlake.measure.coverage import difficulty_coverage
    from itemlake.measure.dif import invariance
    from itemlake.measure.factors.analysis import dimensions
    from itemlake.measure.factors.validity import validity
    from itemlake.measure.gtheory import generalizability
    from itemlake.measure.joint import calibrate_jointly
    from itemlake.measure.judges import rate_judges
    from itemlake.measure.learned_groups import discover_groups
    from itemlake.measure.missingness import adjust_scores
    from itemlake.measure.prediction.detection import rate_detectors
    from itemlake.measure.prediction.explanation import explain_difficulty
    from itemlake.measure.prediction.predictor import fit_predictor
    from itemlake.measure.prediction.skills import profile_skills
    from itemlake.measure.preferences import rank_preferences
    from itemlake.measure.responses import Responses
    from itemlake.measure.short_forms.adaptive import next_item
    from itemlake.measure.short_forms.form import select_items
    from itemlake.measure.sparsity import sparsity_study
    from itemlake.measure.trials import repeat_sampling
    from itemlake.sources import read

_HOMES = {
    "Lake": "lake.api",
    "Responses": "measure.responses",
    "adjust_scores": "measure.missingness",
    "audit": "measure.auditing",
    "calibrate": "measure.calibration",
    "calibrate_jointly": "measure.joint",
    "compare": "measure.comparison",
    "difficulty_coverage": "measure.coverage",
    "dimensions": "measure.factors.analysis",
    "discover_groups": "measure.learned_groups",
    "drift": "measure.cohort_drift",
    "explain_difficulty": "measure.prediction.explanation",
    "fit_predictor": "measure.prediction.predictor",
    "generalizability": "measure.gtheory",
    "invariance": "measure.dif",
    "next_item": "measure.short_forms.adaptive",
    "person_fit": "measure.anomalies",
    "profile_skills": "measure.prediction.skills",
    "rank_preferences": "measure.preferences",
    "rate_detectors": "measure.prediction.detection",
    "rate_judges": "measure.judges",
    "read": "sources",
    "repeat_sampling": "measure.trials",
    "select_items": "measure.short_forms.form",
    "sparsity_study": "measure.sparsity",
    "validity": "measure.factors.validity",
}

__all__ = [
    "BadInput",
    "InsufficientData",
    "ItemlakeError",
    "Lake",
    "Responses",
    "adjust_scores",
    "audit",
    "calibrate",
    "calibrate_jointly",
    "compare",
    "difficulty_coverage",
    "dimensions",
    "discover_groups",
    "drift",
    "explain_difficulty",
    "fit_predictor",
    "generalizability",
    "invariance",
    "next_item",
    "person_fit",
    "profile_skills",
    "rank_preferences",
    "rate_detectors",
    "rate_judges",
    "read",
    "repeat_sampling",
    "select_items",
    "sparsity_study",
    "validity",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("itemlake")
    if name in _HOMES:
        return getattr(import_module(f"itemlake.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'itemlake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
