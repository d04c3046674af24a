"""What an ingest needs of an engine: a batch that has been read, and can be judged and written.

Both engines read with `sources.parts`, pass the gate in `quality`, and commit through `snapshots.transaction`. They
differ in where the rows are held, and so in the last merge and write, for which both keep these rules:

A row whose key the lake has replaces the stored row if its outcome differs. If the outcome is the same, it can still
add or correct details, such as the chosen answer, and a detail that it leaves empty erases nothing. A file that has
only moved brings no news.

The first release stored no setups. Each of its rows is matched by one new row with the rest of its key, its heir, which
gives it a setup, so that ingesting the same files again adds nothing.
"""

from typing import Any, Protocol

from itemlake.lake.ingest.counts import Counts
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import Kind


class Batch(Protocol):
    kind: Kind
    counts: Counts
    # Frames of Spark's or of pandas. The first has every record's `reason`, and the second the rows to write.
    records: Any
    accepted: Any

    @property
    def n_accepted(self) -> int: ...

    @property
    def benchmarks(self) -> list[str]: ...

    def first_causes(self) -> list[str]: ...

    def write_quarantine(self, store: Store, ingest_id: str) -> None: ...

    def merge(self, store: Store, ingest_id: str) -> Counts:
        """Counts the rows inserted, replaced and unchanged. A batch with nothing new commits nothing."""
