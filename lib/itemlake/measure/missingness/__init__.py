"""Missingness: scores adjusted for the items that a model never met."""

from itemlake.measure.missingness.analysis import AdjustedScores, adjust_scores
from itemlake.measure.missingness.backtest import CLAIMS, backtest_missingness
from itemlake.measure.missingness.sparsity import SparsityStudy, sparsity_study

__all__ = ["CLAIMS", "AdjustedScores", "SparsityStudy", "adjust_scores", "backtest_missingness", "sparsity_study"]
