"""Dimensions: how many abilities a benchmark measures, and which items go together."""

from itemlake.measure.dimensions.analysis import Dimensions, dimensions
from itemlake.measure.dimensions.dependence import Dependence, find_dependence
from itemlake.measure.dimensions.multitrait import Validity, validity
from itemlake.measure.dimensions.rotation import quartimin

__all__ = ["Dependence", "Dimensions", "Validity", "dimensions", "find_dependence", "quartimin", "validity"]
