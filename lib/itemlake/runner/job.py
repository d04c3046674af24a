"""The fit job: plan, reuse what has not changed, run the rest, publish."""

import json
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pandas as pd

import itemlake
from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Analysis
from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.export import json_value
from itemlake.lake.store import Store
from itemlake.runner.cluster import start_ray
from itemlake.runner.plan import Partition, choose, plan
from itemlake.runner.task import Outcome
from itemlake.runner.tracking import Tracker

_PARTITION_KEY = ["analysis", "benchmark", "metric", "cohort"]
# A commit for every fit would be slow; one at the end would lose a long run's work to a crash.
_PUBLISH_EVERY_SECONDS = 30


@dataclass
class RunReport:
    """Rows of `fits`, by what this run did. A skip that still holds is listed again but not written again."""

    fitted: list[dict[str, Any]] = field(default_factory=list)
    reused: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    failed: list[dict[str, Any]] = field(default_factory=list)


def run(
    config: Config,
    names: Sequence[str] = (),
    benchmarks: Sequence[str] = (),
    force: bool = False,
    say: Callable[[str], None] = lambda stage: None,
    known: Mapping[str, Analysis[Any]] = ANALYSES,
) -> RunReport:
    analyses = choose(known, names, config)
    store = Store.at(config.lake)
    store.require_existing()
    store.require_writable()
    with store.exclusive("run"):
        say("Planning")
        partitions = plan(store, analyses, config.suites, benchmarks)
        if not partitions:
            wanted = " or ".join(names) or "any analysis"
            raise BadInput(f"The lake at {store.location} has no data for {wanted}. Add some with `itemlake ingest`.")
        report, todo = RunReport(), []
        newest = {} if force else _newest_settled(store)
        for partition in partitions:
            fit = newest.get(partition.key)
            if fit is None or fit["fingerprint"] != partition.fingerprint:
                todo.append(partition)
            else:
                (report.reused if fit["status"] == "ok" else report.skipped).append(fit)
        if todo:
            _fit(config, store, todo, report, say)
    return report


def _newest_settled(store: Store) -> dict[tuple[str, ...], dict[str, Any]]:
    fits = sorted(store.dataset("fits").to_table().to_pylist(), key=lambda fit: fit["time"])
    return {tuple(fit[name] for name in _PARTITION_KEY): fit for fit in fits if fit["status"] != "failed"}


def _fit(config: Config, store: Store, todo: list[Partition], report: RunReport, say: Callable[[str], None]) -> None:
    say("Starting Ray and MLflow")
    with ThreadPoolExecutor(1) as background:
        # Ray must start on the main thread, and mostly waits while it does.
        opening = background.submit(Tracker, config, store)
        start_ray(config.ray)
        tracker = opening.result()
    from itemlake.runner.execute import execute

    say(f"Fitting: 0 of {len(todo)}")
    publisher = _Publisher(store)
    try:
        for count, (partition, outcome) in enumerate(execute(store, todo, config.ray), start=1):
            fit = _fit_row(partition, outcome)
            fit["mlflow_run_id"] = tracker.log(fit, partition, outcome)
            publisher.add(fit, outcome.value.tables if outcome.value else {})
            getattr(report, "fitted" if outcome.status == "ok" else outcome.status).append(fit)
            say(f"Fitting: {count} of {len(todo)}")
    finally:
        publisher.commit()


def _fit_row(partition: Partition, outcome: Outcome) -> dict[str, Any]:
    diagnostics = dict(outcome.value.diagnostics) if outcome.value else {}
    return {
        "fit_id": uuid.uuid4().hex,
        "time": datetime.now(UTC),
        **dict(zip(_PARTITION_KEY, partition.key, strict=True)),
        "status": outcome.status,
        "reason": " ".join(filter(None, [outcome.reason, *diagnostics.get("warnings", ())])) or None,
        "converged": diagnostics.get("converged"),
        "data_version": partition.data_version,
        "versions": json.dumps(partition.versions),
        "fingerprint": partition.fingerprint,
        "settings": partition.settings.model_dump_json(),
        "diagnostics": json.dumps({name: json_value(value) for name, value in diagnostics.items()}, ensure_ascii=False),
        "package_version": itemlake.__version__,
        "device": outcome.device,
        "seconds": outcome.seconds,
    }


class _Publisher:
    """Results first and `fits` last, so that a killed run shows nothing half-written."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._fits: list[dict[str, Any]] = []
        self._results: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._last_commit = time.monotonic()

    def add(self, fit: dict[str, Any], results: Mapping[str, pd.DataFrame]) -> None:
        for table, rows in results.items():
            if len(rows):
                self._results[table].append(rows.assign(**{n: fit[n] for n in ("fit_id", "benchmark", "metric")}))
        self._fits.append(fit)
        if time.monotonic() - self._last_commit > _PUBLISH_EVERY_SECONDS:
            self.commit()

    def commit(self) -> None:
        fits, results = self._fits, self._results
        self._fits, self._results, self._last_commit = [], defaultdict(list), time.monotonic()
        for table, frames in results.items():
            self._store.append(table, *frames)
        if fits:
            self._store.append("fits", fits)
