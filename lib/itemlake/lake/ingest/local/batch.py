"""One batch of records that was read in this process."""

import json

import pandas as pd

from itemlake.lake.ingest.counts import Counts
from itemlake.lake.ingest.local import merging
from itemlake.lake.store import Store, conform
from itemlake.sources.checks.rows import Kind
from itemlake.sources.checks.screening import Screened, describe, places_of
from itemlake.tables import tables


class LocalBatch:
    def __init__(self, kind: Kind, rows: Screened) -> None:
        self.kind = kind
        self.counts = Counts(read=rows.read, missing=rows.missing, quarantined=len(rows.bad), duplicate=rows.duplicate)
        self.records = rows.reasons.to_frame()
        self.accepted = rows.good
        self._bad = rows.bad

    @property
    def n_accepted(self) -> int:
        return len(self.accepted)

    @property
    def benchmarks(self) -> list[str]:
        return sorted(self.accepted["benchmark"].unique())

    def first_causes(self) -> list[str]:
        return describe(self._bad)

    def write_quarantine(self, store: Store, ingest_id: str) -> None:
        """A copy that contests another is sound in itself, so it has no raw record, and its parsed one is kept."""
        contested = self._bad[self._bad["record"].isna()]
        parsed = conform(self.kind.table.name, self._in_own_columns(contested)).to_pylist()
        stated = [{name: value for name, value in row.items() if value is not None} for row in parsed]
        texts = [json.dumps(row, ensure_ascii=False, separators=(",", ":"), default=_time_as_text) for row in stated]
        records = self._bad["record"].fillna(pd.Series(texts, contested.index, dtype=object))
        rows = self._bad.assign(ingest_id=ingest_id, record=records)
        store.append("quarantine", rows[list(tables()["quarantine"].columns)])

    def merge(self, store: Store, ingest_id: str) -> Counts:
        rows = self._in_own_columns(self.accepted).assign(ingest_id=ingest_id)
        return merging.merge(store, self.kind, conform(self.kind.table.name, rows), self.benchmarks)

    def _in_own_columns(self, rows: pd.DataFrame) -> pd.DataFrame:
        own = rows[self.kind.columns]
        return own.assign(source=places_of(rows)) if self.kind.table.name == "responses" else own


def _time_as_text(time: pd.Timestamp) -> str:
    """As Spark writes it."""
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
