"""Subsets: which few items to run, and what a model's results on them say of the whole benchmark."""

from itemlake.measure.subsets.adaptive import next_item
from itemlake.measure.subsets.adaptive_run import AdaptiveTest
from itemlake.measure.subsets.backtest import CLAIMS, backtest_subsets
from itemlake.measure.subsets.form import ShortForm, load, select_items
from itemlake.measure.subsets.stored_forms import NewScores, StoredForm, score_new_models

__all__ = [
    "CLAIMS",
    "AdaptiveTest",
    "NewScores",
    "ShortForm",
    "StoredForm",
    "backtest_subsets",
    "load",
    "next_item",
    "score_new_models",
    "select_items",
]
