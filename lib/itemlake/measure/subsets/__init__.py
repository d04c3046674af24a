"""Subsets: which few items to run, and what a model's results on them say of the whole benchmark."""

from itemlake.measure.subsets.adaptive import next_item
from itemlake.measure.subsets.form import Scorer, ShortForm, given_form, panel_of, select_items
from itemlake.measure.subsets.validation import Estimator

__all__ = ["Estimator", "Scorer", "ShortForm", "given_form", "next_item", "panel_of", "select_items"]
