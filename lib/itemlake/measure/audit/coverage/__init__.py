"""Which difficulties a benchmark overweights or lacks, after arXiv 2610.29927."""

from itemlake.measure.audit.coverage.analysis import Coverage, difficulty_coverage

__all__ = ["Coverage", "difficulty_coverage"]
