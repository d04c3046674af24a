"""Preferences: ratings from pairwise votes."""

from itemlake.measure.preferences.analysis import Preferences, rank_preferences
from itemlake.measure.preferences.battles import BOTH_BAD, Battles

__all__ = ["BOTH_BAD", "Battles", "Preferences", "rank_preferences"]
