"""Bringing MLflow up to date with the lake. The lake is written first, so a server that is down loses nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from itemlake.analyses.base import Analysis
from itemlake.display import Tables
from itemlake.display.catalogue import charts_of
from itemlake.lake.results import FitRecord, all_fits, results_of
from itemlake.lake.store import Store
from itemlake.runner.tracking.process import TrackerProcess
from itemlake.runner.tracking.tracker import Tracker

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
_FITS_AT_ONCE = 500
_ROWS_AT_ONCE = 50_000_000


def unlogged(fits: Sequence[FitRecord]) -> list[FitRecord]:
    return [fit for fit in fits if fit.mlflow_run_id is None and not fit.is_withdrawal]


def log_backlog(
    store: Store,
    tracker: Tracker | TrackerProcess,
    known: Mapping[str, Analysis[Any]],
    mapper: Mapper,
    say: Callable[[str], None],
) -> None:
    """`mapper` draws the plots, which take longer than the logging."""
    every = all_fits(store)
    fits = unlogged(every)
    n_done = 0
    run_ids = {fit.fit_id: fit.mlflow_run_id for fit in every}
    jobs = defaultdict(list)
    for fit in every:
        jobs[fit.run_id].append(fit)
    for group in _groups(fits):
        results = results_of(store, group)
        logged = {}
        plots = mapper(_plots, [results[fit.fit_id] if tracker.wants_plots else {} for fit in group])
        try:
            for fit, images in zip(group, plots, strict=True):
                n_done += 1
                say(f"Logging to MLflow: {n_done} of {len(fits)}")
                model_table = known[fit.analysis].model_table if fit.analysis in known else None
                parent = tracker.parent(jobs[fit.run_id])
                logged[fit.fit_id] = tracker.log(fit, parent, results[fit.fit_id], images, model_table)
        finally:
            store.fill_in("fits", "mlflow_run_id", logged)
        run_ids |= logged
        for job in dict.fromkeys(fit.run_id for fit in group):
            done = [replace(fit, mlflow_run_id=run_ids[fit.fit_id]) for fit in jobs[job] if run_ids[fit.fit_id]]
            tracker.list_fits(tracker.parent(jobs[job]), done)


def _groups(fits: Sequence[FitRecord]) -> Iterator[list[FitRecord]]:
    group: list[FitRecord] = []
    for fit in fits:
        group.append(fit)
        if len(group) == _FITS_AT_ONCE or sum(member.n_rows for member in group) > _ROWS_AT_ONCE or fit is fits[-1]:
            yield group
            group = []


def _plots(tables: Tables) -> dict[str, bytes]:
    if not tables:
        return {}
    from itemlake.display.charts import image

    return {f"{chart.name}.png": image(chart, tables, "png")[0] for chart in charts_of(tables)}
