"""What a pinned lake holds, in enough detail to tell whether a partition has changed."""

from collections.abc import Mapping
from dataclasses import dataclass

from itemlake.lake.sql import connect
from itemlake.lake.store import Store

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
    held = []
    with connect() as connection:
        for table, statement in (("responses", _BY_MODEL), ("preferences", _BY_PAIRING)):
            if table in versions:
                connection.register(table, store.dataset(table, versions[table]))
                held += [Holding(table, *row) for row in connection.execute(statement).fetchall()]
    return held
