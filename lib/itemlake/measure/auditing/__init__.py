"""Auditing a benchmark: which items to review, how reliable its scores are, and how far they depend on its mix."""

from itemlake.measure.auditing.analysis import Audit, audit

__all__ = ["Audit", "audit"]
