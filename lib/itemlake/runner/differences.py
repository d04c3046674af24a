"""Two calibrations from the lake, linked and compared."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.results import Fit, diagnostics_of, results_of
from itemlake.lake.snapshots import find
from itemlake.lake.store import Store
from itemlake.measure.calibration import FrozenItems, movements
from itemlake.measure.irt.linking import Link, stocking_lord


@dataclass(frozen=True)
class Difference:
    # Settings and diagnostics that differ: name, before, after.
    facts: pd.DataFrame
    # The rest is for calibrations, which alone can be linked.
    link: Link | None = None
    moves: pd.DataFrame | None = None
    # By "model" and "item": the names in only the first fit, and in only the second.
    unshared: dict[str, tuple[list[str], list[str]]] | None = None


def difference(store: Store, first: str, second: str) -> Difference:
    store.require_existing()
    a, b = _fit(store, first), _fit(store, second)
    if a["analysis"] != b["analysis"]:
        raise BadInput(f"One fit is of {a['analysis']} and the other of {b['analysis']}. Name two of one analysis.")
    before, after = _facts(a), _facts(b)
    rows = [(name, before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)]
    facts = pd.DataFrame(rows, columns=["name", "before", "after"], dtype=object)
    results = results_of(store, [a, b], ["abilities", "item_parameters", "frozen_calibrations"])
    if not results:
        return Difference(facts)
    old, new = results[a["fit_id"]], results[b["fit_id"]]
    old_fit, new_fit = (FrozenItems.from_bytes(one["frozen_calibrations"]["content"][0]).as_fit() for one in (old, new))
    link = stocking_lord(new_fit, old_fit, new["abilities"], new["item_parameters"], None, 0)
    names = {
        key: (set(old[table][key]), set(new[table][key]))
        for key, table in (("model", "abilities"), ("item", "item_parameters"))
    }
    unshared = {key: (sorted(was - now), sorted(now - was)) for key, (was, now) in names.items()}
    return Difference(facts, link, movements(link, old["abilities"], old["item_parameters"]), unshared)


def _fit(store: Store, prefix: str) -> Fit:
    found = find(store, "fits", prefix.lower(), ["fit_id", "mlflow_run_id"])
    if len(found) != 1:
        raise BadInput(
            f"{len(found) or 'No'} fits have an id that starts with {prefix!r}. Give four or more characters of a "
            "fit_id from the table `fits`, or of an MLflow run's id."
        )
    if found[0]["status"] != "ok":
        raise BadInput(f"The fit {prefix} has no results: its status is {found[0]['status']}.")
    return found[0]


def _facts(fit: Fit) -> dict[str, Any]:
    settings = {f"setting {name}": value for name, value in json.loads(fit["settings"]).items()}
    numbers = {name: value for name, value in diagnostics_of(fit).items() if not isinstance(value, list | dict)}
    return (
        {name: fit[name] for name in ("benchmark", "metric", "cohort", "data_version", "n_rows")} | settings | numbers
    )
