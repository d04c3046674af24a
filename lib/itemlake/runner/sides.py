"""The sides of a comparison, each a path of logs or a model in a lake, as one frame. Paths need no lake."""

import glob
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd

from itemlake.config import Config, ResponsesConfig, load_config
from itemlake.errors import BadInput
from itemlake.measure.comparison import Comparison, compare
from itemlake.measure.core.editions import ORIGINAL
from itemlake.provenance import Provenance
from itemlake.sources.frames import read_files, stacked
from itemlake.sources.options import MetricScale, ReadOptions
from itemlake.wording import listed


@dataclass(frozen=True)
class Request:
    """Which of the sides' results to take."""

    settings: Config
    options: ReadOptions = field(default_factory=ReadOptions)
    benchmarks: Sequence[str] = ()
    metric: str | None = None
    cluster: str | None = None
    # Of the several models in a path.
    model: str | None = None

    @property
    def rules(self) -> ResponsesConfig:
        """The sides are named by their models, so their setups cannot be entrants."""
        rules = self.settings.responses
        return rules.model_copy(update={"setups": "primary"}) if rules.setups == "each" else rules


@dataclass(frozen=True)
class Sides:
    # Each row's `model` is one of `names`, of which the baseline's comes first.
    rows: pd.DataFrame
    names: list[str]
    # What was left out of the files, or needs a look.
    notes: list[str]
    are_paths: bool = False


def compare_runs(
    baseline: str | Path,
    *candidates: str | Path,
    metric: str | None = None,
    scale: tuple[float, float] | None = None,
    errors: str = "as-scored",
    cluster: str | None = None,
    alpha: float = 0.05,
    margin: float = 0.0,
    allow_missing: float = 0.0,
    weights: Mapping[str, float] | None = None,
) -> Comparison:
    """`compare`, on files, folders or globs of logs or tables. A candidate that lacks a benchmark is incomplete."""
    settings = load_config(settings={"responses.errors": errors})
    request = Request(
        settings, ReadOptions(scale=MetricScale(*scale) if scale else None), metric=metric, cluster=cluster
    )
    paths = [str(path) for path in (baseline, *candidates)]
    sides = _joined([_of_path(path, request) for path in paths], request)
    for note in sides.notes:
        warnings.warn(note, stacklevel=2)
    return compare(
        sides.rows,
        sides.names[0],
        sides.names[1:],
        cluster=cluster,
        alpha=alpha,
        margin=margin,
        allow_missing=allow_missing,
        require_benchmarks=True,
        weights=weights,
    )


def named_sides(names: Sequence[str], request: Request) -> Sides:
    """A name that is both a path and a model in the lake means the model."""
    in_lake = models_in_lake(request.settings)
    paths = [name for name in names if name not in (in_lake or ()) and is_path(name)]
    models = [name for name in names if name not in paths]
    if models and in_lake is None:
        raise BadInput(
            f"{models[0]} is no file or folder, and there is no lake at {request.settings.lake} in which it could be a "
            "model. For models in a folder of logs, add --from FOLDER."
        )
    of_models = iter(_of_lake(models, request) if models else ())
    of_paths = iter(_of_paths(paths, request))
    return _joined([next(of_paths if name in paths else of_models) for name in names], request)


def sides_in_files(models: Sequence[str], paths: Sequence[Path], request: Request) -> Sides:
    rows, notes = _read(list(paths), request, unnamed=None)
    held = sorted(rows["model"].unique())
    for model in models:
        if model not in held:
            raise BadInput(f"Those files have no scores for {model!r}. They have: {listed(held, 10)}.")
    return _joined([Sides(rows[rows["model"] == model], [model], notes) for model in models], request)


def is_path(name: str) -> bool:
    expanded = os.path.expanduser(name)
    return os.path.exists(expanded) or any(glob.iglob(expanded, recursive=True))


def models_in_lake(settings: Config) -> set[str] | None:
    """With their aliases. None if there is no lake."""
    if "://" not in settings.lake and not Path(settings.lake).expanduser().is_dir():
        return None
    from itemlake.lake.store import Store

    store = Store.at(settings.lake)
    aliases = store.aliases()
    return {*store.frame("models")["model"], *aliases, *aliases.values()}


def _of_lake(models: Sequence[str], request: Request) -> list[Sides]:
    from itemlake.lake.store import Store
    from itemlake.runner.pairs import rows_to_compare

    store = Store.at(request.settings.lake)
    store.require_existing()
    aliases = store.aliases()
    models = [aliases.get(name, name) for name in models]
    rows = rows_to_compare(store, request.rules, models, request.benchmarks, request.metric, request.cluster)
    return [Sides(_under_names(rows, {model: model}), [model], []) for model in models]


def _of_paths(paths: Sequence[str], request: Request) -> list[Sides]:
    """Side by side, since parsing is most of the wait. A fork is safe only before any thread has started."""
    n_helpers = min(len(paths), os.cpu_count() or 1) - 1
    may_fork = sys.platform == "linux" and threading.active_count() == 1 and "deltalake" not in sys.modules
    if n_helpers < 1 or not may_fork:
        return [_of_path(path, request) for path in paths]
    with ProcessPoolExecutor(n_helpers, multiprocessing.get_context("fork")) as helpers:
        others = helpers.map(partial(_of_path, request=request), paths[1:])
        return [_of_path(paths[0], request), *others]


def _of_path(path: str, request: Request) -> Sides:
    """It goes by its path, so that two runs of one model stay apart. Several models are each a side."""
    rows, notes = _read([Path(path)], request, unnamed=path)
    models = sorted(rows["model"].unique())
    if request.model and len(models) > 1:
        if request.model not in models:
            raise BadInput(f"{path} has no scores for {request.model!r}. It has: {listed(models, 10)}.")
        models = [request.model]
    names = {model: path if len(models) == 1 else f"{path} ({model})" for model in models}
    rows = rows.assign(model_name=rows["model"].mask(rows["model"] == path))
    return Sides(_under_names(rows, names), list(names.values()), notes, are_paths=True)


def _read(paths: list[Path], request: Request, unnamed: str | None) -> tuple[pd.DataFrame, list[str]]:
    options = replace(request.options, unnamed_model=unnamed)
    max_bad = request.settings.ingest.max_bad
    reading = read_files(paths, options, max_bad=max_bad, table="responses", errors=request.rules.errors)
    return reading.frame, [*reading.cautions, *reading.readers_notes]


def _under_names(rows: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The rows of these models, renamed."""
    kept = rows[rows["model"].isin(list(names))]
    return Provenance.of(rows).renamed(names).onto(kept.assign(model=kept["model"].map(names)))


def _joined(parts: Sequence[Sides], request: Request) -> Sides:
    baseline = parts[0]
    if len(baseline.names) > 1:
        models = sorted(baseline.rows["model_name"].unique())
        raise BadInput(
            f"The baseline holds {len(models)} models ({listed(models, 5)}). Pick one with --model, or compare them "
            "with each other: itemlake compare MODEL_A MODEL_B --from PATH."
        )
    rows = stacked([part.rows for part in parts])
    rows = _on_edition(rows[_is_wanted(rows, baseline.rows, request)], request)
    names = [name for part in parts for name in part.names]
    present = set(rows["model"].unique())
    for part in parts:
        for name in set(part.names) - present:
            held = "" if part is baseline else f" The baseline has {_held(baseline.rows)}."
            raise BadInput(f"{name} has none of the scores that are to be compared. It has {_held(part.rows)}.{held}")
    provenance = replace(Provenance.of(rows), rule=request.rules.setups, prefer=request.rules.prefer)
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    return Sides(provenance.onto(rows), names, notes, are_paths=all(part.are_paths for part in parts))


def _on_edition(rows: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The lake's own rows are on it already, and a second time changes nothing."""
    if request.rules.edition == ORIGINAL:
        return rows
    from itemlake.lake.store import Store
    from itemlake.runner.editions import on_edition

    store = Store.at(request.settings.lake)
    store.require_existing()
    return on_edition(store, request.rules, rows)


def _is_wanted(rows: pd.DataFrame, baseline: pd.DataFrame, request: Request) -> pd.Series:
    """Each benchmark is taken by one metric: the one asked for, or the baseline's primary one."""
    for name in request.benchmarks:
        if not (rows["benchmark"] == name).any():
            raise BadInput(f"No side has a benchmark called {name!r}. The baseline has {_held(baseline)}.")
    primaries = {row["benchmark"]: row["metric"] for row in reversed(rows.attrs["metrics"]) if row["primary"]}
    is_wanted = rows["metric"] == (request.metric or rows["benchmark"].map(primaries))
    return is_wanted & rows["benchmark"].isin(request.benchmarks) if request.benchmarks else is_wanted


def _held(rows: pd.DataFrame) -> str:
    names = rows[["benchmark", "metric"]].drop_duplicates().itertuples()
    return listed([f"{row.benchmark} by {row.metric}" for row in names], 5) or "none"
