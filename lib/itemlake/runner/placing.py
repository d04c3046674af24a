"""Scoring new models: from a whole run, a short form or an adaptive run, beside a stored calibration."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from itemlake.config import ResponsesConfig
from itemlake.display.placement import Placement
from itemlake.errors import BadInput, InsufficientData
from itemlake.lake.history import all_ingests
from itemlake.lake.results import results_of
from itemlake.lake.store import Store
from itemlake.measure.core.editions import ORIGINAL, REVIEWED
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.selection import choose_setups, is_of_a_chosen_run, selected
from itemlake.measure.core.setups import setup_warnings
from itemlake.provenance import ADAPTIVE, MORE_ITEMS, THESE_ITEMS, OwnEstimate, Provenance
from itemlake.runner.editions import on_edition
from itemlake.runner.pairs import who_met_what
from itemlake.runner.reading import benchmark_inputs, chosen_metric
from itemlake.runner.references import Reference, calibrations, in_file, in_lake
from itemlake.sources import read
from itemlake.sources.model_names import with_aliases_applied
from itemlake.wording import listed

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
    aliases = store.aliases()
    names = {name: aliases.get(name, name) for name in results["model"].unique()}
    results = Provenance.of(results).renamed(names).onto(with_aliases_applied(results, aliases))
    placed = Placed()
    for name, rows in _by_benchmark(store, results, placed).items():
        own_rules = _as_calibrated(store, rules, name)
        inputs = benchmark_inputs(store, own_rules, name)
        rows = on_edition(store, own_rules, _of_metric(rows, inputs.parts[0].source.metric), name)
        _place(in_lake(store, inputs), rows, rules, placed)
    return placed


def place_on_saved(
    saved: Path, rules: ResponsesConfig, paths: Sequence[Path], benchmark: str | None, model: str | None
) -> Placed:
    """With no lake. The results are taken by their primary metric."""
    reference = in_file(saved)
    ends = reference.known.scale.minimum, reference.known.scale.maximum
    scale = None if ends == (0, 1) else ends
    results = read(paths, benchmark=benchmark, model=model, scale=scale, table="responses", errors=rules.errors)
    named = results["benchmark"].unique()
    if len(named) > 1:
        raise BadInput(f"These results cover several benchmarks ({listed(named, 5)}). Name the whole with --benchmark.")
    (metric,) = (row["metric"] for row in results.attrs["metrics"] if row["primary"])
    placed = Placed()
    _place(reference, _of_metric(results, metric), rules, placed)
    return placed


def place_models(store: Store, rules: ResponsesConfig, models: Sequence[str], benchmark: str | None) -> Placed:
    """Models that the lake already has, on the benchmark named, or on all that they met."""
    aliases = store.aliases()
    models = [aliases.get(name, name) for name in models]
    met = who_met_what(store)
    placed = Placed()
    for name in [benchmark] if benchmark else sorted(set(met["benchmark"][met["model"].isin(models)])):
        _place_stored(store, name, models, rules, placed)
    if not placed.placements:
        raise BadInput(f"The lake has no scores of {', '.join(models)}{f' on {benchmark}' if benchmark else ''}.")
    return placed


def place_newcomers(store: Store, rules: ResponsesConfig) -> Placed:
    """The few models that were ingested since their benchmark was last calibrated."""
    ingests = all_ingests(store)
    primaries = {(row.benchmark, row.metric) for row in store.frame("metrics").itertuples() if row.primary}
    placed = Placed()
    for (benchmark, metric), fit in calibrations(store).items():
        since = [
            row.ingest_id for row in ingests if row.inserted and row.time > fit.time and benchmark in row.benchmarks
        ]
        if not since or (benchmark, metric) not in primaries:
            continue
        added = who_met_what(store, {"benchmark": [benchmark], "ingest_id": since})["model"]
        new = set(added) - set(results_of(store, [fit], ["abilities"])[fit.fit_id]["abilities"]["model"])
        if not 0 < len(new) <= _MOST_NEWCOMERS:
            continue
        try:
            _place_stored(store, benchmark, new, rules, placed)
        except (BadInput, InsufficientData) as refusal:
            placed.notes.append(
                f"The new models of {benchmark} could not be placed before it is fitted again. {refusal}"
            )
    return placed


def _as_calibrated(store: Store, rules: ResponsesConfig, benchmark: str) -> ResponsesConfig:
    """A new model must be scored on the edition of the calibration that it is set against."""
    fit = calibrations(store).get((benchmark, chosen_metric(store, benchmark)))
    if fit is None:
        return rules
    return rules.model_copy(update={"edition": ORIGINAL if fit.edition in (None, ORIGINAL) else REVIEWED})


def _place_stored(
    store: Store, benchmark: str, models: Collection[str], rules: ResponsesConfig, placed: Placed
) -> None:
    inputs = benchmark_inputs(store, _as_calibrated(store, rules, benchmark), benchmark)
    rows = inputs.parts[0].rows
    _place(in_lake(store, inputs), rows[rows["model"].isin(models)], rules, placed)


def _place(reference: Reference, results: pd.DataFrame, rules: ResponsesConfig, placed: Placed) -> None:
    """Adds a placement for each model in `results`."""
    if results.empty:
        return
    placed.notes += reference.changed_items(results)
    if reference.abilities.empty:
        placed.notes.append(
            f"`itemlake run calibration` would add neighbours and surprising items on {reference.name}."
        )
    estimates = _own_estimates(results) if reference.frozen else {}
    is_adaptive = results["model"].isin(list(estimates))
    placements = []
    if is_adaptive.any():
        # Without its setup, an adaptive run passes for any other. Only its answers are used, and never their mean.
        for model, newcomer in _newcomers(reference, results[is_adaptive].drop(columns="setup"), placed).items():
            own = estimates[model]
            standing = asdict(newcomer.standing_by_estimate(own.estimate, own.low, own.high))
            placements.append(_beside_others(reference, _placement(model, standing, newcomer, THESE_ITEMS), newcomer))
    if not is_adaptive.all():
        selection = selected(choose_setups(results[~is_adaptive], rules.setups, prefer=rules.prefer))
        placed.notes += selection.notes
        placements += _of_fixed_runs(reference, selection.rows, placed)
    placed.placements += sorted(placements, key=lambda placement: placement.model)


def _own_estimates(results: pd.DataFrame) -> dict[str, OwnEstimate]:
    """By model, for those that have only adaptive runs."""
    only_chosen = set(results["model"]) - set(results["model"][~is_of_a_chosen_run(results)])
    benchmarks = set(results["benchmark"]) if "benchmark" in results else None
    stated = [row for row in Provenance.of(results).estimates if benchmarks is None or row.benchmark in benchmarks]
    return {row.model: row for row in stated if row.items_chosen == ADAPTIVE and row.model in only_chosen}


def _of_fixed_runs(reference: Reference, results: pd.DataFrame, placed: Placed) -> list[Placement]:
    newcomers = _newcomers(reference, results, placed)
    whole = {model: newcomer for model, newcomer in newcomers.items() if newcomer.is_whole_run}
    placements = [_placement(model, asdict(one.standing()), one, MORE_ITEMS) for model, one in whole.items()]

    short = results.loc[~results["model"].isin(list(whole)), _COLUMNS].astype({"model": object, "item": object})
    short.attrs = {}
    if len(short):
        scored = reference.score_short_runs(short)
        placed.notes += scored.warnings
        placements += [Placement(**row, interval_for=THESE_ITEMS) for row in scored.table.to_dict("records")]
    return [_beside_others(reference, placement, newcomers.get(placement.model)) for placement in placements]


def _newcomers(reference: Reference, results: pd.DataFrame, placed: Placed) -> dict[str, "Newcomer"]:
    from itemlake.measure.calibration import Newcomer

    frozen = reference.frozen
    if frozen is None:
        return {}
    is_calibrated = results["item"].isin(frozen.items)
    if not is_calibrated.any():
        raise InsufficientData(f"None of these items is in {reference.name}, whose ids are like {frozen.items[0]!r}.")
    new = Responses.from_frame(results[is_calibrated], reference.known.scale)
    placed.notes += setup_warnings(frozen.setups, new.setups)
    if n_unknown := results["item"][~is_calibrated].nunique():
        placed.notes.append(f"{n_unknown:,} items are not in the calibration of {reference.name}, and were left out.")
    everyone = reference.known.joined_by(new)
    return {model: Newcomer.of(model, everyone, frozen, reference.abilities) for model in new.models}


def _placement(model: str, standing: dict[str, Any], newcomer: "Newcomer", interval_for: str) -> Placement:
    size: dict[str, Any] = {"ranked_among": len(newcomer.scores), "n_items": newcomer.n_items}
    return Placement(model=model, **standing, **size, extrapolated=False, interval_for=interval_for)


def _beside_others(reference: Reference, placement: Placement, newcomer: "Newcomer | None") -> Placement:
    placement = replace(placement, benchmark=reference.name, scale_width=reference.known.scale.width)
    if newcomer is None:
        return placement
    newcomer = newcomer.with_estimate(placement.estimate)
    surprises = newcomer.surprises()
    n_surprises, by_chance = newcomer.count_surprises()
    return replace(
        placement,
        neighbours=newcomer.neighbours(),
        surprises=surprises.assign(text=surprises["item"].map(reference.texts)),
        n_surprises=n_surprises,
        surprises_by_chance=by_chance,
    )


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
