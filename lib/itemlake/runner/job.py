"""The fit job: plan, reuse what has not changed, run the rest, publish, and log."""

import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Analysis
from itemlake.config import Config
from itemlake.errors import BadInput, Busy
from itemlake.lake.results import ANY_STATUS, FitRecord, all_fits, newest, out_of_date
from itemlake.lake.store import Store
from itemlake.lake.writing import writing
from itemlake.offline import turn_telemetry_off
from itemlake.runner.cluster import start_ray
from itemlake.runner.local import execute_here, fits_locally
from itemlake.runner.plan import Partition, by_data, choose, plan
from itemlake.runner.publishing import Publisher
from itemlake.runner.remembering import RememberingStore
from itemlake.runner.task import Outcome
from itemlake.runner.tracking.backlog import Mapper, log_backlog, unlogged
from itemlake.runner.tracking.process import TrackerProcess
from itemlake.runner.tracking.tracker import Tracker, cause_of, embedded_store, tracking_server

Say = Callable[[str], None]


@dataclass
class RunReport:
    """Rows of `fits`, by what this run did. A skip that still holds is listed again but not written again."""

    fitted: list[FitRecord] = field(default_factory=list)
    reused: list[FitRecord] = field(default_factory=list)
    skipped: list[FitRecord] = field(default_factory=list)
    failed: list[FitRecord] = field(default_factory=list)
    # Earlier good fits that still stand for partitions that were skipped or failed.
    out_of_date: list[FitRecord] = field(default_factory=list)
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    # Why some fits are in the lake but not yet in MLflow.
    tracking_problem: str | None = None

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("fitted", "reused", "skipped", "failed")}

    @property
    def fits(self) -> list[FitRecord]:
        """One for each partition."""
        return [*self.fitted, *self.reused, *self.skipped, *self.failed]


def run(
    config: Config,
    names: Sequence[str] = (),
    benchmarks: Sequence[str] = (),
    force: bool = False,
    say: Say = lambda stage: None,
    known: Mapping[str, Analysis[Any]] = ANALYSES,
) -> RunReport:
    analyses = choose(known, names, config)
    _require_usable(config)
    with writing(config, ["run"], say) as store, ExitStack() as helpers:
        say("Planning")
        partitions = plan(store, analyses, config.suites, benchmarks, config.responses)
        if not partitions:
            wanted = " or ".join(names) or "any analysis"
            raise BadInput(f"The lake at {store.location} has no data for {wanted}. Add some with `itemlake ingest`.")
        report = RunReport()
        fits = all_fits(store)
        changed = partitions if force else _reuse(partitions, fits, report)
        if changed or unlogged(fits):
            turn_telemetry_off()
            tracker = helpers.enter_context(_tracking(config, store, report.run_id))
            mapper: Mapper | None = None
            to_read = RememberingStore(store.location)
            if changed and fits_locally(config.ray, changed):
                fits += _publish(store, execute_here(to_read, by_data(changed)), len(changed), report, say)
            elif changed:
                say("Starting Ray")
                start_ray(config.ray)
                from itemlake.runner.execute import execute, map_on_ray

                mapper = map_on_ray
                fits += _publish(store, execute(to_read, changed, config.ray), len(changed), report, say)
            report.tracking_problem = _track(store, tracker, known, mapper, say)
        stale = out_of_date(fits)
        report.out_of_date = [stale[partition.key] for partition in partitions if partition.key in stale]
    return report


def _require_usable(config: Config) -> None:
    store = Store.at(config.lake)
    store.require_existing()
    if tracking_server(config) is None:
        embedded_store(store)


def _reuse(partitions: Sequence[Partition], fits: Sequence[FitRecord], report: RunReport) -> list[Partition]:
    """Adds the fits and skips that still hold to `report`, and returns the partitions that have none."""
    last_fits = newest(fits, *ANY_STATUS)
    changed = []
    for partition in partitions:
        fit = last_fits.get(partition.key)
        if fit is None or not partition.is_settled_by(fit):
            changed.append(partition)
        elif fit.status == "ok":
            report.reused.append(fit)
        else:
            report.skipped.append(fit)
    return changed


def _publish(
    store: Store, outcomes: Iterable[tuple[Partition, Outcome]], count: int, report: RunReport, say: Say
) -> list[FitRecord]:
    listed_under = {"ok": report.fitted, "skipped": report.skipped, "failed": report.failed}
    publisher = Publisher(store, report.run_id)
    fits = []
    say(f"Fitting: 0 of {count}")
    try:
        for partition, outcome in outcomes:
            fit = publisher.add(partition, outcome)
            fits.append(fit)
            listed_under[fit.status].append(fit)
            say(f"Fitting: {len(fits)} of {count}")
    finally:
        publisher.commit()
    return fits


@contextmanager
def _tracking(config: Config, store: Store, run_id: str) -> Iterator[Callable[[], Tracker | TrackerProcess]]:
    """Yields what gives the tracker. MLflow loads meanwhile in another process, unless this one has it already."""
    if "mlflow" in sys.modules:
        yield partial(Tracker, config, store, run_id)
        return
    with closing(TrackerProcess(config, store, run_id)) as process:
        yield lambda: process


def _track(
    store: Store,
    get_tracker: Callable[[], Tracker | TrackerProcess],
    known: Mapping[str, Analysis[Any]],
    mapper: Mapper | None,
    say: Say,
) -> str | None:
    """Returns what went wrong, if anything did."""
    try:
        tracker = get_tracker()
        log_backlog(store, tracker, known, mapper or tracker.map, say)
    except Exception as error:  # each of MLflow's stores fails in a way of its own
        if isinstance(error, Busy) or os.environ.get("ITEMLAKE_DEBUG"):
            raise
        left = len(unlogged(all_fits(store)))
        return (
            f"MLflow could not take {left:,} of the fits ({cause_of(error)}). They are in the lake, and the next "
            "run will log them. If this lasts, check the tracking URI."
        )
    return None
