"""The fit job: plan, reuse what has not changed, run the rest, publish, and log."""

import json
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pandas as pd

import itemlake
from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Analysis
from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.locks import exclusive
from itemlake.lake.queries.export import json_value
from itemlake.lake.results import PARTITION_KEY, all_fits, newest
from itemlake.lake.store import Store
from itemlake.offline import turn_telemetry_off
from itemlake.runner.cluster import start_ray
from itemlake.runner.plan import Partition, choose, plan
from itemlake.runner.task import Outcome
from itemlake.runner.tracking.backlog import Mapper, log_backlog, unlogged
from itemlake.runner.tracking.tracker import Tracker, embedded_store, tracking_server

# A commit for every fit would be slow; one at the end would lose a long run's work to a crash.
_PUBLISH_EVERY_SECONDS = 30


@dataclass
class RunReport:
    """Rows of `fits`, by what this run did. A skip that still holds is listed again but not written again."""

    fitted: list[dict[str, Any]] = field(default_factory=list)
    reused: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    failed: list[dict[str, Any]] = field(default_factory=list)
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    # Why some fits are in the lake but not yet in MLflow.
    tracking_problem: str | None = None

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("fitted", "reused", "skipped", "failed")}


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
    if tracking_server(config) is None:
        embedded_store(store)
    with exclusive(store, "run") as store, ThreadPoolExecutor(1) as background:
        say("Planning")
        partitions = plan(store, analyses, config.suites, benchmarks)
        if not partitions:
            wanted = " or ".join(names) or "any analysis"
            raise BadInput(f"The lake at {store.location} has no data for {wanted}. Add some with `itemlake ingest`.")
        report, todo, earlier = RunReport(), [], all_fits(store)
        settled = {} if force else newest(earlier, "ok", "skipped")
        for partition in partitions:
            fit = settled.get(partition.key)
            if fit is None or fit["fingerprint"] != partition.fingerprint:
                todo.append(partition)
            else:
                (report.reused if fit["status"] == "ok" else report.skipped).append(fit)
        if todo or unlogged(earlier):
            turn_telemetry_off()
            # Ray must start on the main thread, and mostly waits while it does.
            tracker = background.submit(Tracker, config, store, report.run_id)
            mapper = _fit(config, store, todo, report, say) if todo else map
            report.tracking_problem = _track(store, tracker, known, mapper, say)
    return report


def _fit(config: Config, store: Store, todo: list[Partition], report: RunReport, say: Callable[[str], None]) -> Mapper:
    say("Starting Ray")
    start_ray(config.ray)
    from itemlake.runner.execute import execute, map_on_ray

    say(f"Fitting: 0 of {len(todo)}")
    publisher = _Publisher(store)
    try:
        for count, (partition, outcome) in enumerate(execute(store, todo, config.ray), start=1):
            fit = _fit_row(partition, outcome) | {"run_id": report.run_id}
            publisher.add(fit, outcome.value.tables if outcome.value else {})
            getattr(report, "fitted" if outcome.status == "ok" else outcome.status).append(fit)
            say(f"Fitting: {count} of {len(todo)}")
    finally:
        publisher.commit()
    return map_on_ray


def _track(
    store: Store,
    tracker: Future[Tracker],
    known: Mapping[str, Analysis[Any]],
    mapper: Mapper,
    say: Callable[[str], None],
) -> str | None:
    try:
        log_backlog(store, tracker.result(), known, mapper, say)
    except Exception as error:  # each of MLflow's stores fails in a way of its own
        if os.environ.get("ITEMLAKE_DEBUG"):
            raise
        # Its message may quote a URI with a password.
        cause = getattr(error, "error_code", type(error).__name__)
        left = len(unlogged(all_fits(store)))
        return (
            f"MLflow could not take {left:,} of the fits ({cause}). They are in the lake, and the next "
            "run will log them. If this lasts, check the tracking URI."
        )
    return None


def _fit_row(partition: Partition, outcome: Outcome) -> dict[str, Any]:
    diagnostics, curves = (dict(outcome.value.diagnostics), outcome.value.curves) if outcome.value else ({}, {})
    return {
        "fit_id": uuid.uuid4().hex,
        "time": datetime.now(UTC),
        **dict(zip(PARTITION_KEY, partition.key, strict=True)),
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
        "n_rows": partition.rows,
        "data_table": partition.members[0].table,
        "curves": json.dumps({name: list(map(float, values)) for name, values in curves.items()}),
        "traceback": outcome.trace,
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
