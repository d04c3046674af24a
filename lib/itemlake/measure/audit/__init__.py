"""The audit: which items to review, how reliable the scores are, and which difficulties are missing."""

from itemlake.measure.audit.analysis import Audit, audit
from itemlake.measure.audit.coverage import Coverage, difficulty_coverage
from itemlake.measure.audit.coverage.filling import PARENTS, Filling, closure, described, neighbours

__all__ = [
    "PARENTS",
    "Audit",
    "Coverage",
    "Filling",
    "audit",
    "closure",
    "described",
    "difficulty_coverage",
    "neighbours",
]
