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


@dataclass(frozen=True)
class Holding:
    benchmark: str
    metric: str
    models: list[str]
    rows: int
    digest: str


def holdings(store: Store, versions: Mapping[str, int]) -> list[Holding]:
    if "responses" not in versions:
        return []
    with connect() as connection:
        connection.register("responses", store.dataset("responses", versions["responses"]))
        return [Holding(*row) for row in connection.execute(_BY_MODEL).fetchall()]
