"""Lineages: sets of models that answer too much alike to count as independent evidence.

Read `relatives.py`, which other analyses call, and then `inference.py`, `residuals.py`, `pairs.py` and `clustering.py`.
"""

from itemlake.measure.lineages.analysis import Lineages, find_lineages
from itemlake.measure.lineages.members import some_of_each
from itemlake.measure.lineages.relatives import Relatives, relatives_of

__all__ = ["Lineages", "Relatives", "find_lineages", "relatives_of", "some_of_each"]
