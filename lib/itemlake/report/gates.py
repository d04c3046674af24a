"""The thresholds at which a scheduled job should fail."""

from itemlake.config import GatesConfig
from itemlake.lake.results import all_fits, diagnostics_of, newest
from itemlake.lake.store import Store
from itemlake.report.changes import changes_of


def crossed(store: Store, gates: GatesConfig, run_id: str) -> list[dict[str, str]]:
    """A change counts once, in the run that made it. A low reliability counts for as long as it lasts."""
    fits = all_fits(store)
    found = []
    names = {"drift": "new_drift", "dif": "new_dif", "suspects": "new_suspects", "reliability": "reliability_fall"}
    for change in changes_of(store, fits, run_id):
        if change.kind in names and (most := getattr(gates, names[change.kind])) is not None and change.size > most:
            found.append((names[change.kind], change.benchmark, change.metric, change.text))
    for fit in newest(fits, "ok").values() if gates.least_reliability is not None else ():
        if (value := diagnostics_of(fit).get("generalizability")) is not None and value < gates.least_reliability:
            found.append(("least_reliability", fit.benchmark, fit.metric, f"Generalizability is {value:.3f}."))
    return [dict(zip(("gate", "benchmark", "metric", "message"), gate, strict=True)) for gate in found]
