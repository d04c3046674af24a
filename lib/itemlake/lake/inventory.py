"""What a pinned lake holds, in enough detail to tell whether a partition has changed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

from pyarrow.dataset import field

from itemlake.lake.queries.sql import connect
from itemlake.lake.sketches import BUCKETS, sketch_of
from itemlake.lake.store import Store
from itemlake.provenance import AMOUNTS

_CACHE = "_inventory.json"
_AMOUNTS = ", ".join(AMOUNTS)
# A sum of row hashes ignores row order and file layout, so rewriting a file changes nothing.
_BY_MODEL = f"""
SELECT benchmark, metric, list(model) FILTER (bucket IS NULL), (sum(n) FILTER (bucket IS NULL))::BIGINT,
       (sum(digest) FILTER (bucket IS NULL))::VARCHAR, (sum(n_between) FILTER (bucket IS NULL))::BIGINT,
       count(amounts) FILTER (bucket IS NULL), (sum(amounts) FILTER (bucket IS NULL))::VARCHAR,
       list(least_hash) FILTER (bucket IS NOT NULL)
FROM (
    SELECT benchmark, metric, model, row_hash % {BUCKETS} AS bucket,
           count(*) AS n, sum(row_hash) AS digest, min(row_hash) AS least_hash,
           count(*) FILTER (score NOT IN (0, 1)) AS n_between,
           sum(hash(row_hash, {_AMOUNTS})) FILTER (coalesce({_AMOUNTS}) IS NOT NULL) AS amounts
    FROM (
        SELECT benchmark, metric, model, score, {_AMOUNTS},
               hash(json_array(item, model, judge, condition, trial, score, attempts, answer, setup, status)::VARCHAR)
               AS row_hash
        FROM responses
    )
    GROUP BY GROUPING SETS ((benchmark, metric, model), (benchmark, metric, bucket))
)
GROUP BY ALL ORDER BY benchmark, metric
"""
_BY_PAIRING = """
SELECT benchmark, NULL, list_distinct(list(model_a) || list(model_b)), sum(n)::BIGINT, sum(digest)::VARCHAR,
       0, 0, NULL, []
FROM (
    SELECT benchmark, model_a, model_b, count(*) AS n,
           sum(hash(item, model_a, model_b, judge, winner, both_bad, weight, length_a, length_b, epoch_us(time)))
           AS digest
    FROM preferences GROUP BY ALL
)
GROUP BY ALL ORDER BY benchmark
"""
_SUMMARIES = {"responses": _BY_MODEL, "preferences": _BY_PAIRING}


@dataclass(frozen=True)
class Holding:
    """One metric of one benchmark, or its battles. The cache keeps the fields in this order."""

    table: str
    benchmark: str
    # Battles have none.
    metric: str | None
    models: list[str]
    rows: int
    digest: str
    # Battles have none of the rest. Nor has an entry that an earlier release cached, whose key no longer matches.
    rows_neither_0_nor_1: int = 0
    # Of cost, tokens and seconds, which a later ingest may fill in without changing `digest`.
    models_with_amounts: int = 0
    digest_of_amounts: str | None = None
    sketch: str = ""


def holdings(store: Store, versions: Mapping[str, int]) -> list[Holding]:
    """Delta's files never change, so a benchmark is read only when its list of files has."""
    cached = _read_cache(store)
    found: dict[str, list[Holding]] = {}
    for table in _SUMMARIES:
        if table not in versions:
            continue
        keys = _cache_keys(store, table, versions[table])
        for key in keys.values():
            found[key] = cached.get(key, [])
        changed = [benchmark for benchmark, key in keys.items() if key not in cached]
        for holding in _summarise(store, table, versions[table], changed):
            found[keys[holding.benchmark]].append(holding)
    if found != cached:
        store.write_file(_CACHE, json.dumps(found, default=astuple).encode())
    return [holding for of_benchmark in found.values() for holding in of_benchmark]


def _read_cache(store: Store) -> dict[str, list[Holding]]:
    stored = json.loads(store.read_file(_CACHE) or b"{}")
    return {key: [Holding(*row) for row in rows] for key, rows in stored.items()}


def _cache_keys(store: Store, table: str, version: int) -> dict[str, str]:
    """By benchmark, a hash of its files' names and of the query that sums them up, which a release may change."""
    files = store.data_files(table, version).groupby("partition.benchmark")["path"]
    return {
        benchmark: hashlib.sha256(repr((_SUMMARIES[table], sorted(paths))).encode()).hexdigest()
        for benchmark, paths in files
    }


def _summarise(store: Store, table: str, version: int, benchmarks: list[str]) -> list[Holding]:
    if not benchmarks:
        return []
    with connect() as connection:
        connection.register(table, store.dataset(table, version).filter(field("benchmark").isin(benchmarks)))
        rows = connection.execute(_SUMMARIES[table]).fetchall()
    return [replace(Holding(table, *summary), sketch=sketch_of(least_hashes)) for *summary, least_hashes in rows]
