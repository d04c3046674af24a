"""Rescoring: what verdicts, a rule or weights do to a leaderboard, beside what chance would do."""

from itemlake.measure.rescoring.analysis import Rescoring, rescore

__all__ = ["Rescoring", "rescore"]
