"""Missingness: scores adjusted for the items that a model never met."""

from itemlake.measure.missingness.analysis import AdjustedScores, adjust_scores
from itemlake.measure.missingness.sparsity import SparsityStudy, sparsity_study

__all__ = ["AdjustedScores", "SparsityStudy", "adjust_scores", "sparsity_study"]
