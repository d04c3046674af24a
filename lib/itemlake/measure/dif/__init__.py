"""Measurement invariance: whether items work alike for different groups of models."""

from itemlake.measure.dif.analysis import Invariance, invariance, plan_invariance

__all__ = ["Invariance", "invariance", "plan_invariance"]
