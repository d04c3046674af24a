"""Running a few small fits in this process, one after another, which is sooner done than starting Ray."""

import os
import warnings
from collections.abc import Iterator, Sequence

from itemlake.config import RayConfig
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition
from itemlake.runner.task import Outcome, attempt, is_unfinished, join_fit, start_fit

_DEVICE = "cpu"
_MOST_ROWS = 150_000
# However few its rows, a fit takes about as long as this many would.
_ROWS_OF_OVERHEAD = 2_000


def fits_locally(config: RayConfig, partitions: Sequence[Partition]) -> bool:
    """Whoever has named a cluster wants the work done there."""
    if config.engine != "auto":
        return config.engine == "local"
    if config.address or os.environ.get("RAY_ADDRESS"):
        return False
    work = [partition.rows + _ROWS_OF_OVERHEAD for partition in partitions if not partition.lacks_models]
    return sum(work) <= _MOST_ROWS and all(partition.rows <= _MOST_ROWS for partition in partitions)


def execute_here(store: Store, partitions: Sequence[Partition]) -> Iterator[tuple[Partition, Outcome]]:
    from itemlake.measure.core.devices import one_thread

    for partition in partitions:
        # As in a Ray task: one thread, and the libraries' warnings kept from the user, who gets the fit's own.
        with one_thread(), warnings.catch_warnings(action="ignore"):
            outcome = start_fit(_DEVICE, store, partition)
            if is_unfinished(outcome):
                pieces = [attempt(piece, _DEVICE) for piece in outcome.value.pieces]
                outcome = join_fit(_DEVICE, partition, outcome, pieces)
        yield partition, outcome
