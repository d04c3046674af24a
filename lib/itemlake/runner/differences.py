"""Two calibrations from the lake, linked and compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.history import abbreviates
from itemlake.lake.results import FitRecord, all_fits, diagnostics_of, results_of, settings_of
from itemlake.lake.store import Store
from itemlake.measure.calibration import FrozenItems, movements
from itemlake.measure.irt.fitting import Fit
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
    fits = all_fits(store)
    fit_a = _named(first, fits)
    fit_b = _named(second, fits)
    if fit_a.analysis != fit_b.analysis:
        raise BadInput(f"One fit is of {fit_a.analysis} and the other of {fit_b.analysis}. Name two of one analysis.")
    facts = _differing(_facts(fit_a), _facts(fit_b))
    results = results_of(store, [fit_a, fit_b], ["abilities", "item_parameters", "frozen_calibrations"])
    if not results:
        return Difference(facts)

    old = results[fit_a.fit_id]
    new = results[fit_b.fit_id]
    link = stocking_lord(_thawed(new), _thawed(old), new["abilities"], new["item_parameters"], None, 0)
    unshared = {}
    for column, table in (("model", "abilities"), ("item", "item_parameters")):
        was = set(old[table][column])
        now = set(new[table][column])
        unshared[column] = (sorted(was - now), sorted(now - was))
    return Difference(facts, link, movements(link, old["abilities"], old["item_parameters"]), unshared)


def _named(prefix: str, fits: Sequence[FitRecord]) -> FitRecord:
    found = [fit for fit in fits if abbreviates(prefix, fit.fit_id, fit.mlflow_run_id)]
    if len(found) != 1:
        raise BadInput(
            f"{len(found) or 'No'} fits have an id that starts with {prefix!r}. Give four or more characters of a "
            "fit_id from the table `fits`, or of an MLflow run's id."
        )
    if found[0].status != "ok":
        raise BadInput(f"The fit {prefix} has no results: its status is {found[0].status}.")
    return found[0]


def _thawed(tables: Mapping[str, pd.DataFrame]) -> Fit:
    return FrozenItems.from_bytes(tables["frozen_calibrations"]["content"][0]).as_fit()


def _facts(fit: FitRecord) -> Mapping[str, Any]:
    columns = ("benchmark", "metric", "cohort", "edition", "data_version", "n_rows")
    facts = {name: getattr(fit, name) for name in columns}
    facts["analysis_version"] = fit.analysis_version or 1
    facts |= {f"setting {name}": value for name, value in settings_of(fit).items()}
    return facts | {name: value for name, value in diagnostics_of(fit).items() if not isinstance(value, list | dict)}


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> pd.DataFrame:
    names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    rows = [(name, before.get(name), after.get(name)) for name in names]
    return pd.DataFrame(rows, columns=["name", "before", "after"], dtype=object)
