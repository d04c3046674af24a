"""Ratings from pairwise votes."""

from itemlake.measure.preferences.analysis import Preferences, rank_preferences

__all__ = ["Preferences", "rank_preferences"]
