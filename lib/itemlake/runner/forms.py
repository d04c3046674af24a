"""Reading the short forms that a lake holds."""

import json
from typing import TYPE_CHECKING, Any

from itemlake.lake.queries.sql import query
from itemlake.lake.store import Store

# The statistics load torch, which takes seconds and which listing a form's items does not need.
if TYPE_CHECKING:
    from itemlake.measure.subsets import StoredForm

# Forms of these strategies are samples, though earlier releases stored no weights for them.
_EVEN_SAMPLES = ("random", "stratified")

_EVERY_FORM = """
SELECT benchmark, metric, list(item) AS ids, list(weight) AS weights, diagnostics
FROM item_subsets_history JOIN fits USING (fit_id, benchmark, metric)
GROUP BY fit_id, time, benchmark, metric, diagnostics ORDER BY time DESC
"""


def form_items(store: Store, fit_id: str) -> list[str]:
    rows = store.dataset("item_subsets").to_table().to_pandas()
    return rows[rows["fit_id"] == fit_id].sort_values("position")["item"].tolist()


def stored_forms(store: Store, benchmark: str, metric: str) -> list["StoredForm"]:
    """Every form ever stored, the newest first: a form stays in use after the benchmark is refitted."""
    rows = query(store, _EVERY_FORM).to_pylist()
    return [_stored_form(row) for row in rows if row["benchmark"] == benchmark and row["metric"] == metric]


def _stored_form(row: dict[str, Any]) -> "StoredForm":
    from itemlake.measure.subsets import StoredForm

    facts = json.loads(row["diagnostics"])
    weights = None
    if None not in row["weights"]:
        weights = dict(zip(row["ids"], row["weights"], strict=True))
    elif facts["strategy"] in _EVEN_SAMPLES:
        weights = dict.fromkeys(row["ids"], 1 / len(row["ids"]))
    mean_share = facts.get("mean_share", 0.0)
    return StoredForm(frozenset(row["ids"]), facts["linear_share"], facts["margin"], mean_share, weights)
