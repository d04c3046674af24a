"""Comparison: whether the difference between two models is real."""

from itemlake.measure.comparison.analysis import Comparison, compare

__all__ = ["Comparison", "compare"]
