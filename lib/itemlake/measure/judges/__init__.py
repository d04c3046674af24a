"""How good each judge is, and what the humans would have said."""

from itemlake.measure.judges.analysis import JudgeReport, rate_judges
from itemlake.measure.judges.correction import CorrectedScores, correct_scores

__all__ = ["CorrectedScores", "JudgeReport", "correct_scores", "rate_judges"]
