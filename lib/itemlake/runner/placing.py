"""Scoring new models against a lake: from a short form or a whole run, beside the stored calibration."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.analyses.base import Inputs
from itemlake.config import ResponsesConfig
from itemlake.display.placement import Placement
from itemlake.errors import BadInput, InsufficientData
from itemlake.lake.history import all_ingests
from itemlake.lake.results import FitRecord, all_fits, failed_backtests, newest, results_of
from itemlake.lake.store import Store
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.selection import choose_setups, selected
from itemlake.measure.core.setups import setup_warnings
from itemlake.runner.forms import stored_forms
from itemlake.runner.pairs import who_met_what
from itemlake.runner.reading import benchmark_inputs
from itemlake.sources import read
from itemlake.sources.model_names import with_aliases_applied
from itemlake.sources.remarks import listed

# The statistics load torch, which takes seconds and which a run with no new model does not need.
if TYPE_CHECKING:
    from itemlake.measure.calibration import Newcomer

# What the readers call a benchmark and a metric that the files do not name.
_UNNAMED_BENCHMARK = "default"
_UNNAMED_METRIC = "score"
# A larger batch is a new leaderboard, and no submission.
_MOST_NEWCOMERS = 10
_COLUMNS = ["model", "item", "score", "attempts"]


@dataclass
class Placed:
    placements: list[Placement] = field(default_factory=list)
    # What to bear in mind.
    notes: list[str] = field(default_factory=list)


def place_files(
    store: Store, rules: ResponsesConfig, paths: Sequence[Path], benchmark: str | None, model: str | None
) -> Placed:
    """They are read on a scale wide enough for any benchmark that they may belong to. Scoring checks the exact one."""
    scale = _widest_scale(store, benchmark)
    results = read(paths, benchmark=benchmark, model=model, scale=scale, table="responses", errors=rules.errors)
    placed = Placed()
    for name, rows in _by_benchmark(store, results, placed).items():
        inputs = benchmark_inputs(store, rules, name)
        selection = selected(choose_setups(_of_metric(rows, _metric_of(inputs)), rules.setups, prefer=rules.prefer))
        placed.notes += selection.notes
        _place(store, inputs, with_aliases_applied(selection.rows, store.aliases()), placed)
    return placed


def place_models(store: Store, rules: ResponsesConfig, models: Sequence[str], benchmark: str | None) -> Placed:
    """Models that the lake already has, on the benchmark named, or on all that they met."""
    aliases = store.aliases()
    models = [aliases.get(name, name) for name in models]
    met = who_met_what(store)
    placed = Placed()
    for name in [benchmark] if benchmark else sorted(set(met["benchmark"][met["model"].isin(models)])):
        inputs = benchmark_inputs(store, rules, name)
        rows = selected(inputs.parts[0].rows).rows
        _place(store, inputs, rows[rows["model"].isin(models)], placed)
    if not placed.placements:
        raise BadInput(f"The lake has no scores of {', '.join(models)}{f' on {benchmark}' if benchmark else ''}.")
    return placed


def place_newcomers(store: Store, rules: ResponsesConfig) -> Placed:
    """The few models that were ingested since their benchmark was last calibrated."""
    ingests = all_ingests(store)
    primaries = {(row.benchmark, row.metric) for row in store.frame("metrics").itertuples() if row.primary}
    placed = Placed()
    for (benchmark, metric), fit in _calibrations(store).items():
        has_grown = any(
            ingest.inserted and ingest.time > fit.time and benchmark in ingest.benchmarks for ingest in ingests
        )
        if not has_grown or (benchmark, metric) not in primaries:
            continue
        inputs = benchmark_inputs(store, rules, benchmark)
        rows = selected(inputs.parts[0].rows).rows
        rows = rows[~rows["model"].isin(results_of(store, [fit], ["abilities"])[fit.fit_id]["abilities"]["model"])]
        try:
            if rows["model"].nunique() <= _MOST_NEWCOMERS:
                _place(store, inputs, rows, placed)
        except (BadInput, InsufficientData) as refusal:
            placed.notes.append(
                f"The new models of {benchmark} could not be placed before it is fitted again. {refusal}"
            )
    return placed


def _calibrations(store: Store) -> dict[tuple[str, str], FitRecord]:
    current = newest(all_fits(store), "ok").values()
    return {(fit.benchmark, fit.metric): fit for fit in current if fit.analysis == "calibration"}


def _metric_of(inputs: Inputs) -> str:
    return inputs.parts[0].source.metric


def _place(store: Store, inputs: Inputs, results: pd.DataFrame, placed: Placed) -> None:
    """Adds a placement for each model in `results`."""
    if results.empty:
        return
    newcomers = _newcomers(store, inputs, results, placed)
    results = results[_COLUMNS].astype({"model": object, "item": object})
    results.attrs = {}
    whole = {model: newcomer for model, newcomer in newcomers.items() if newcomer.is_whole_run}
    rows = [_row_of_whole_run(model, newcomer) for model, newcomer in whole.items()]
    rows += _rows_of_short_runs(store, inputs, results[~results["model"].isin(list(whole))], placed)

    texts = inputs.items.set_index("item")["text"]
    for placement in sorted(rows, key=lambda placement: placement.model):
        placement = replace(placement, benchmark=inputs.name, scale_width=inputs.responses.scale.width)
        if placement.model in newcomers:
            newcomer = newcomers[placement.model].with_estimate(placement.estimate)
            surprises = newcomer.surprises()
            n_surprises, by_chance = newcomer.count_surprises()
            placement = replace(
                placement,
                neighbours=newcomer.neighbours(),
                surprises=surprises.assign(text=surprises["item"].map(texts)),
                n_surprises=n_surprises,
                surprises_by_chance=by_chance,
            )
        placed.placements.append(placement)


def _newcomers(store: Store, inputs: Inputs, results: pd.DataFrame, placed: Placed) -> dict[str, "Newcomer"]:
    """Empty where the benchmark has no calibration, or its models fall into groups that share no scale."""
    from itemlake.measure.calibration import FrozenItems, Newcomer

    known = inputs.responses
    fit = _calibrations(store).get((inputs.name, _metric_of(inputs)))
    if fit is None:
        placed.notes.append(f"`itemlake run calibration` would add neighbours and surprising items on {inputs.name}.")
        return {}
    stored = results_of(store, [fit], ["abilities", "frozen_calibrations"])[fit.fit_id]
    frozen = FrozenItems.from_bytes(stored["frozen_calibrations"]["content"].iloc[0])
    is_calibrated = results["item"].isin(frozen.items)
    if stored["abilities"]["component"].max() > 1 or not is_calibrated.any():
        return {}

    new = Responses.from_frame(results[is_calibrated], known.scale)
    placed.notes += setup_warnings(frozen.setups, new.setups)
    if n_unknown := results["item"][~is_calibrated].nunique():
        placed.notes.append(f"{n_unknown:,} items are not in the calibration of {inputs.name}, and were left out.")
    everyone = known.joined_by(new)
    return {model: Newcomer.of(model, everyone, frozen, stored["abilities"]) for model in new.models}


def _row_of_whole_run(model: str, newcomer: "Newcomer") -> Placement:
    return Placement(
        model=model,
        **asdict(newcomer.standing()),
        ranked_among=len(newcomer.scores),
        n_items=newcomer.n_items,
        extrapolated=False,
        interval_for="more items like these",
    )


def _rows_of_short_runs(store: Store, inputs: Inputs, results: pd.DataFrame, placed: Placed) -> list[Placement]:
    if results.empty:
        return []
    from itemlake.measure.subsets import score_new_models

    metric = _metric_of(inputs)
    scored = score_new_models(
        results,
        inputs.responses,
        stored_forms(store, inputs.name, metric),
        benchmark=inputs.name,
        items=inputs.items,
        lineages=inputs.known("lineage"),
    )
    placed.notes += [*scored.warnings, *failed_backtests(store, inputs.name, metric, "subsets")]
    return [Placement(**row, interval_for="these items") for row in scored.table.to_dict("records")]


def _widest_scale(store: Store, benchmark: str | None) -> tuple[float, float] | None:
    """None for the usual scale of 0 to 1."""
    metrics = store.frame("metrics").query("primary")
    if benchmark:
        metrics = metrics[metrics["benchmark"] == benchmark]
    scales = metrics[["minimum", "maximum"]].dropna()
    is_usual = (scales["minimum"] == 0) & (scales["maximum"] == 1)
    if is_usual.all():
        return None
    return scales["minimum"].min(), scales["maximum"].max()


def _by_benchmark(store: Store, results: pd.DataFrame, placed: Placed) -> dict[str, pd.DataFrame]:
    """The benchmarks that the results name or, if they name none, the lake's only one."""
    named = results["benchmark"].unique()
    held = store.frame("metrics")["benchmark"].unique()
    if list(named) == [_UNNAMED_BENCHMARK] and _UNNAMED_BENCHMARK not in held:
        if len(held) != 1:
            raise BadInput("These results do not name their benchmark. Pass --benchmark.")
        return {held[0]: results}

    known = [name for name in named if name in held] if len(named) > 1 else list(named)
    others = listed([name for name in named if name not in known], 5)
    if not known:
        raise BadInput(f"These results cover several benchmarks ({others}). Name the whole with --benchmark.")
    if others:
        placed.notes.append(f"The lake does not have {others}.")
    return {name: results[results["benchmark"] == name] for name in known}


def _of_metric(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The rows of the benchmark's metric. A lone metric is taken for it if either side has left its name out."""
    found = results["metric"].unique()
    if metric in found:
        return results[results["metric"] == metric]
    if len(found) <= 1 and _UNNAMED_METRIC in (metric, *found):
        return results
    raise BadInput(f"The benchmark is scored by {metric}, and these results have {', '.join(found[:5])}.")
