"""What a pinned lake holds, in enough detail to tell whether a partition has changed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyarrow.dataset import field

from itemlake.lake.queries.sql import connect
from itemlake.lake.store import Store

_CACHE = "_inventory.json"
# A sum of row hashes ignores row order and file layout, so rewriting a file changes nothing.
_BY_MODEL = """
SELECT benchmark, metric, list(model), sum(n)::BIGINT, sum(digest)::VARCHAR
FROM (
    SELECT benchmark, metric, model, count(*) AS n,
           sum(hash(json_array(item, model, judge, condition, trial, score, attempts, answer)::VARCHAR)) AS digest
    FROM responses GROUP BY ALL
)
GROUP BY ALL ORDER BY benchmark, metric
"""
_BY_PAIRING = """
SELECT benchmark, NULL, list_distinct(list(model_a) || list(model_b)), sum(n)::BIGINT, sum(digest)::VARCHAR
FROM (
    SELECT benchmark, model_a, model_b, count(*) AS n,
           sum(hash(item, model_a, model_b, judge, winner, both_bad, weight, length_a, length_b, epoch_us(time)))
           AS digest
    FROM preferences GROUP BY ALL
)
GROUP BY ALL ORDER BY benchmark
"""


@dataclass(frozen=True)
class Holding:
    table: str
    benchmark: str
    # Battles have none.
    metric: str | None
    models: list[str]
    rows: int
    digest: str


def holdings(store: Store, versions: Mapping[str, int]) -> list[Holding]:
    """Delta's files never change, so a benchmark is read only when its list of files has."""
    known = json.loads(store.read_file(_CACHE) or b"{}")
    found: dict[str, list[list[Any]]] = {}
    for table, statement in (("responses", _BY_MODEL), ("preferences", _BY_PAIRING)):
        if table not in versions:
            continue
        files = store.data_files(table, versions[table]).groupby("partition.benchmark")["path"]
        keys = {name: hashlib.sha256(repr((table, sorted(paths))).encode()).hexdigest() for name, paths in files}
        found |= {key: known.get(key, []) for key in keys.values()}
        if changed := [name for name, key in keys.items() if key not in known]:
            with connect() as connection:
                connection.register(
                    table, store.dataset(table, versions[table]).filter(field("benchmark").isin(changed))
                )
                for row in connection.execute(statement).fetchall():
                    found[keys[row[0]]].append([table, *row])
    if found != known:
        store.write_file(_CACHE, json.dumps(found).encode())
    return [Holding(*row) for rows in found.values() for row in rows]
