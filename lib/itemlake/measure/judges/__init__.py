"""How good each judge is."""

from itemlake.measure.judges.analysis import JudgeReport, rate_judges

__all__ = ["JudgeReport", "rate_judges"]
