"""The audit: which items to review, how reliable the scores are, and which difficulties are missing."""

from itemlake.measure.audit.analysis import Audit, audit
from itemlake.measure.audit.coverage import Coverage, Filling, ItemBank, PlacedItem, close_gaps, difficulty_coverage

__all__ = ["Audit", "Coverage", "Filling", "ItemBank", "PlacedItem", "audit", "close_gaps", "difficulty_coverage"]
