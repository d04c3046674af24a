"""Comparison: whether the differences between a few models are real."""

from itemlake.measure.comparison.analysis import Comparison, compare
from itemlake.measure.comparison.field import ModelComparison, compare_models
from itemlake.measure.comparison.planning import ComparisonPlan, plan_comparison
from itemlake.measure.comparison.sequential import SequentialComparison

__all__ = [
    "Comparison",
    "ComparisonPlan",
    "ModelComparison",
    "SequentialComparison",
    "compare",
    "compare_models",
    "plan_comparison",
]
