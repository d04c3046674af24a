"""Writing a batch to Delta in this process, by the rules in `lake/ingest/batch.py`."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.dataset import field

from itemlake.lake.ingest.counts import Counts
from itemlake.lake.record_files import Excerpt
from itemlake.lake.store import Store
from itemlake.provenance import UNNAMED
from itemlake.sources.checks.rows import Kind

NOWHERE = -1


def merge(store: Store, kind: Kind, new: pa.Table, benchmarks: list[str]) -> Counts:
    stored = Excerpt.of(store, kind.table.name, benchmarks, field(kind.subject).isin(new[kind.subject].unique()))
    places = places_in(stored.rows, new, kind.key)
    gives_setup = np.zeros(len(new), dtype=bool)
    if "setup" in kind.key and stored.rows["setup"].null_count:
        heirs, bequests = _heirs(kind, stored.rows, new, places)
        places[heirs] = bequests
        gives_setup[heirs] = np.asarray(new["setup"].take(heirs)) != UNNAMED

    # Each new row's stored one, or nulls.
    old = stored.rows.take(pa.array(places, mask=places == NOWHERE))
    same_outcome = _all(_same(old[name], new[name]) for name in kind.compared)
    details = [name for name in kind.details if name != "source"]
    same_details = _all(np.asarray(new[name].is_null()) | _same(old[name], new[name]) for name in details)
    is_changed = ~(same_outcome & same_details) | gives_setup
    for name in kind.details:
        kept = pc.if_else(same_outcome, old[name], None)
        new = new.set_column(new.column_names.index(name), name, pc.coalesce(new[name], kept))

    replaced = places[is_changed & (places != NOWHERE)]
    n_changed = int(is_changed.sum())
    if n_changed:
        stored.replace(np.isin(np.arange(len(stored.rows)), replaced), new.filter(is_changed))
    return Counts(inserted=n_changed - len(replaced), replaced=len(replaced), unchanged=len(new) - n_changed)


def places_in(rows: pa.Table, sought: pa.Table, key: list[str]) -> np.ndarray:
    """For each sought row, the place of the first of `rows` with its key, or `NOWHERE`. A null equals a null."""
    known = rows.select(key).to_pandas().drop_duplicates().reset_index(names="place")
    found = sought.select(key).to_pandas().merge(known, how="left", on=key)
    return found["place"].fillna(NOWHERE).to_numpy(dtype=np.int64)


def _heirs(kind: Kind, stored: pa.Table, new: pa.Table, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the new rows that each take over a stored row without a setup, and those rows' places."""
    without_setup = new.set_column(new.column_names.index("setup"), "setup", pa.nulls(len(new), pa.string()))
    claims = pd.DataFrame({"bequest": places_in(stored, without_setup, kind.key), "setup": new["setup"].to_pandas()})
    claims = claims[(claims["bequest"] != NOWHERE) & (places == NOWHERE)]
    unnamed_first = claims.assign(is_named=claims["setup"] != UNNAMED).sort_values(["is_named", "setup"])
    heirs = unnamed_first.drop_duplicates("bequest")
    return heirs.index.to_numpy(), heirs["bequest"].to_numpy()


def _same(old: pa.ChunkedArray, new: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.coalesce(pc.equal(old, new), pc.and_(old.is_null(), new.is_null())))


def _all(conditions: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(np.logical_and, conditions)
