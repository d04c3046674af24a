"""The thresholds at which a scheduled job should fail."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from itemlake.config import GatesConfig
from itemlake.lake.results import FitRecord, all_fits, diagnostics_of, failed_backtests, newest
from itemlake.lake.store import Store
from itemlake.report.changes import Kind, changes_of


@dataclass(frozen=True)
class _Gate:
    setting: str
    # Whose findings it watches.
    analysis: str | None = None


@dataclass(frozen=True)
class _Crossing:
    gate: str
    benchmark: str
    metric: str
    message: str


_GATES: dict[Kind, _Gate] = {
    "drift": _Gate("new_drift", "drift"),
    "dif": _Gate("new_dif", "invariance"),
    "suspects": _Gate("new_suspects", "audit"),
    "reliability": _Gate("reliability_fall", "reliability"),
    "backtest": _Gate("new_failed_backtests"),
}


def crossed(store: Store, gates: GatesConfig, run_id: str) -> list[dict[str, str]]:
    """A change counts once, in the run that made it. A low reliability counts for as long as it lasts."""
    fits = all_fits(store)
    crossings = [*_by_changes(store, fits, gates, run_id), *_by_low_reliability(fits, gates.least_reliability)]
    return [asdict(crossing) for crossing in crossings]


def _by_changes(store: Store, fits: Sequence[FitRecord], gates: GatesConfig, run_id: str) -> Iterator[_Crossing]:
    for change in changes_of(store, fits, run_id):
        gate = _GATES.get(change.kind)
        if gate is None:
            continue
        most = getattr(gates, gate.setting)
        if most is None or change.size <= most:
            continue
        doubts = failed_backtests(store, change.benchmark, change.metric, gate.analysis) if gate.analysis else []
        yield _Crossing(gate.setting, change.benchmark, change.metric, " ".join([change.text, *doubts]))


def _by_low_reliability(fits: Sequence[FitRecord], least: float | None) -> Iterator[_Crossing]:
    if least is None:
        return
    for fit in newest(fits, "ok").values():
        value = diagnostics_of(fit).get("generalizability")
        if value is not None and value < least:
            yield _Crossing("least_reliability", fit.benchmark, fit.metric, f"Generalizability is {value:.3f}.")
