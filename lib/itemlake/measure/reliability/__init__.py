"""Reliability: generalizability theory, decision studies and repeated sampling."""

from itemlake.measure.reliability.analysis import Generalizability, generalizability
from itemlake.measure.reliability.backtest import CLAIMS, backtest_reliability
from itemlake.measure.reliability.repeats import RepeatSampling, repeat_sampling

__all__ = [
    "CLAIMS",
    "Generalizability",
    "RepeatSampling",
    "backtest_reliability",
    "generalizability",
    "repeat_sampling",
]
