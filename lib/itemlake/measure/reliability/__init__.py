"""Reliability: generalizability theory, decision studies and repeated sampling."""

from itemlake.measure.reliability.analysis import Generalizability, generalizability
from itemlake.measure.reliability.repeats import RepeatSampling, repeat_sampling

__all__ = ["Generalizability", "RepeatSampling", "generalizability", "repeat_sampling"]
