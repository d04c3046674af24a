"""Taking back an ingest's records in this process."""

import numpy as np
import pyarrow as pa
from pyarrow.dataset import field

from itemlake.lake.history import IngestRecord
from itemlake.lake.ingest.local.merging import NOWHERE, places_in
from itemlake.lake.record_files import Excerpt
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import KINDS, Kind


def revert(store: Store, table: str, ingest: IngestRecord, benchmarks: list[str]) -> None:
    """Each row that the ingest wrote goes back to what it was before, or is deleted if it was new."""
    kind = KINDS[table]
    own = Excerpt.of(store, table, benchmarks, field("ingest_id").isin([ingest.ingest_id]))
    restored = own.rows[:0]
    if ingest.replaced and table in ingest.versions_before:
        of_same_models = field(kind.subject).isin(own.rows[kind.subject].unique())
        earlier = Excerpt.of(store, table, benchmarks, of_same_models, ingest.versions_before[table]).rows
        was_replaced = _is_in(own.rows, earlier, kind.key)
        if "setup" in kind.key and earlier["setup"].null_count:
            present = Excerpt.of(store, table, benchmarks, of_same_models).rows
            was_replaced |= _was_inherited(kind, earlier, present, own.rows)
        restored = earlier.filter(was_replaced)
    own.replace(np.ones(len(own.rows), dtype=bool), restored)


def _was_inherited(kind: Kind, earlier: pa.Table, present: pa.Table, own: pa.Table) -> np.ndarray:
    """Marks the first release's rows whose places the ingest's took, under another key."""
    is_gone = np.asarray(earlier["setup"].is_null()) & ~_is_in(present, earlier, kind.key)
    under_new_keys = own.filter(~_is_in(earlier, own, kind.key))
    return is_gone & _is_in(under_new_keys, earlier, kind.key_but_setup)


def _is_in(rows: pa.Table, sought: pa.Table, key: list[str]) -> np.ndarray:
    return places_in(rows, sought, key) != NOWHERE
