"""Which difficulties a benchmark overweights or lacks, after arXiv 2610.29927."""

from itemlake.measure.audit.coverage.analysis import Coverage, difficulty_coverage
from itemlake.measure.audit.coverage.briefs import ItemBank, PlacedItem
from itemlake.measure.audit.coverage.filling import Filling, close_gaps

__all__ = ["Coverage", "Filling", "ItemBank", "PlacedItem", "close_gaps", "difficulty_coverage"]
