"""A lake that a run's fits read through, so that each process opens a table once and not once for every fit."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import pyarrow.dataset

from itemlake.lake.snapshots import INPUT_TABLES
from itemlake.lake.store import Store


@dataclass(frozen=True)
class RememberingStore(Store):
    # A lake may be removed and made again, with the same version numbers. So nothing is remembered from run to run.
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    def dataset_at(self, table: str, versions: Mapping[str, int]) -> pyarrow.dataset.Dataset:
        return _dataset(self, table, versions.get(table))


@lru_cache(maxsize=len(INPUT_TABLES))
def _dataset(store: Store, table: str, version: int | None) -> pyarrow.dataset.Dataset:
    return Store.dataset_at(store, table, {} if version is None else {table: version})
