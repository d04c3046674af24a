"""Lineages: sets of models that answer too much alike to count as independent evidence."""

from itemlake.measure.lineages.analysis import Relatives, relatives_of

__all__ = ["Relatives", "relatives_of"]
