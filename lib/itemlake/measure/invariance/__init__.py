"""Measurement invariance: whether items work alike for different groups of models."""

from itemlake.measure.invariance.analysis import Invariance, invariance, plan_invariance
from itemlake.measure.invariance.backtest import CLAIMS, backtest_invariance
from itemlake.measure.invariance.learned_groups import LearnedGroups, discover_groups
from itemlake.measure.invariance.options import Options

__all__ = [
    "CLAIMS",
    "Invariance",
    "LearnedGroups",
    "Options",
    "backtest_invariance",
    "discover_groups",
    "invariance",
    "plan_invariance",
]
