"""Bringing MLflow up to date with the lake. The lake is written first, so a server that is down loses nothing."""

import traceback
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
    """`mapper` draws the plots, which take longer than the logging.

    A fit that MLflow refuses holds up no other. Its error is raised at the end, and the next run tries it again.
    """
    every = all_fits(store)
    fits = unlogged(every)
    jobs = defaultdict(list)
    for fit in every:
        jobs[fit.run_id].append(fit)
    logged: dict[str, str] = {}
    refusals: list[Exception] = []
    try:
        for group in _groups(fits):
            results = results_of(store, group)
            plots = mapper(_plots, [results[fit.fit_id] if tracker.wants_plots else {} for fit in group])
            for fit, images in zip(group, plots, strict=True):
                say(f"Logging to MLflow: {len(logged) + len(refusals) + 1} of {len(fits)}")
                model_table = known[fit.analysis].model_table if fit.analysis in known else None
                try:
                    parent = tracker.parent(jobs[fit.run_id])
                    logged[fit.fit_id] = tracker.log(fit, parent, results[fit.fit_id], images, model_table)
                except Exception as error:  # each of MLflow's stores fails in a way of its own
                    tracker.require_answer()
                    refusals.append(error)
    finally:
        # Once, since it rewrites the table. After a kill, the tracker finds the runs that it had made.
        store.fill_in("fits", "mlflow_run_id", logged)
    for job in dict.fromkeys(fit.run_id for fit in fits if fit.fit_id in logged):
        with_ids = [replace(fit, mlflow_run_id=logged.get(fit.fit_id, fit.mlflow_run_id)) for fit in jobs[job]]
        tracker.list_fits(tracker.parent(jobs[job]), [fit for fit in with_ids if fit.mlflow_run_id])
    if refusals:
        raise refusals[0]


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

    files = {}
    for chart in charts_of(tables):
        try:
            files[f"{chart.name}.png"] = image(chart, tables, "png")[0]
        except Exception:  # a chart that cannot be drawn must not keep its fit, and all later ones, out of MLflow
            files[f"{chart.name}.error.txt"] = traceback.format_exc().encode()
    return files
