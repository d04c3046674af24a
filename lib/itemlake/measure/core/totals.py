"""Telling a table of published totals, whose items are whole benchmarks, from one benchmark's own items."""

# A benchmark has more items than this, and a table of totals that every model fills has no more.
_FEW_ITEMS = 12
# A larger table is one of totals if most models ran only some of it.
MOST_ITEMS = 100
_SPARSE_BELOW = 0.6


def has_the_shape_of_totals(n_items: int, coverage: float) -> bool:
    """For scores that are fractions. `coverage` is the share of the models × items matrix that has a score."""
    return 1 < n_items <= _FEW_ITEMS or (n_items <= MOST_ITEMS and coverage < _SPARSE_BELOW)
