"""Progress: six parts, each a cohort of its own. One that lacks its columns has no partition, and so says nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import LISTED, Analysis, Collected, Inputs, Output, Seed
from itemlake.analyses.scopes import ALL_BENCHMARKS, Scopes, Source, Stock, Suites, each_metric
from itemlake.checkpoints import STEP
from itemlake.config import Section
from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Result
from itemlake.sources.checks.values import parse_number

_Names = Annotated[list[str], LISTED]
_DATES = ["released", "submitted"]
_PRICES = ["input_price", "output_price"]
_MINUTES = "human_minutes"
_FEWEST_MODELS = 5
_FEWEST_BENCHMARKS = 3


class Modes(Section):
    index: Literal["standard", "epoch"] = "standard"
    horizons: Literal["standard", "metr"] = "standard"
    cost: Literal["standard", "openhands"] = "standard"


class Settings(Section):
    parts: Annotated[list[Literal["index", "life", "horizons", "cost", "factors", "training"]], LISTED]
    modes: Modes
    benchmarks: _Names | None
    totals: _Names | None
    anchors: dict[str, float]
    chance: dict[str, Annotated[float, Field(ge=0, lt=1)]]
    cost: Literal["auto", "cost", "tokens", "input_tokens", "output_tokens", "seconds"]
    least_coverage: float = Field(ge=0, lt=1)
    factors: _Names
    features: _Names
    seed: Seed


def _scopes(sources: Sequence[Source], suites: Suites, settings: Settings) -> Scopes:
    """The index takes each benchmark's primary metric."""
    leading = {source.benchmark: source for source in sources if source.primary}
    chosen = sorted(set(leading if settings.benchmarks is None else settings.benchmarks))
    if absent := [name for name in chosen if name not in leading]:
        raise BadInput(f"progress.benchmarks names {absent[0]!r}, which the lake does not have.")
    whole_lake = {(ALL_BENCHMARKS, "index"): [leading[name] for name in chosen]} if chosen else {}
    return each_metric(sources, suites, settings) | whole_lake


def _can_be_indexed(settings: Settings, stock: Stock) -> bool:
    for held in stock.contents:
        is_totals = held.looks_like_totals if settings.totals is None else held.source.benchmark in settings.totals
        if is_totals and len(held.models) >= _FEWEST_MODELS:
            return True
    benchmarks_run = Counter(model for held in stock.contents for model in held.models)
    n_linking = sum(count > 1 for count in benchmarks_run.values())
    return len(stock.contents) >= _FEWEST_BENCHMARKS and n_linking >= _FEWEST_MODELS


def _has_a_history(settings: Settings, stock: Stock) -> bool:
    return not stock.model_attributes.isdisjoint(_DATES) and len(stock.contents[0].models) >= _FEWEST_MODELS


def _has_factors(settings: Settings, stock: Stock) -> bool:
    known = {*stock.model_attributes, "model"}
    return not known.isdisjoint(settings.factors) and len(stock.contents[0].models) >= _FEWEST_MODELS


def _index(inputs: Inputs, settings: Settings, collected: Collected) -> Result:
    from itemlake.measure.progress import capability_index

    benchmarks = {}
    for part in inputs.parts:
        with collected.optional(part.source.benchmark):
            benchmarks[part.source.benchmark] = part.responses
    return capability_index(
        benchmarks,
        _models(inputs),
        settings.modes.index,
        anchors=settings.anchors,
        chance=settings.chance,
        totals=settings.totals,
        seed=settings.seed,
    )


def _life(inputs: Inputs, settings: Settings, collected: Collected) -> Result:
    from itemlake.measure.progress import benchmark_life

    return benchmark_life({inputs.name: inputs.responses}, _models(inputs), totals=settings.totals)


def _horizons(inputs: Inputs, settings: Settings, collected: Collected) -> Result:
    from itemlake.measure.progress import time_horizons

    items = _with_numbers(inputs.items, [_MINUTES])
    return time_horizons(inputs.responses, items, _models(inputs), settings.modes.horizons, seed=settings.seed)


def _cost(inputs: Inputs, settings: Settings, collected: Collected) -> Result:
    from itemlake.measure.progress import cost_frontier

    return cost_frontier(
        inputs.parts[0].in_shares,
        settings.cost,
        models=_models(inputs),
        mode=settings.modes.cost,
        least_coverage=settings.least_coverage,
        seed=settings.seed,
    )


def _factors(inputs: Inputs, settings: Settings, collected: Collected) -> Result:
    from itemlake.measure.progress import explain_ability

    factors = [name for name in settings.factors if inputs.known(name) is not None]
    features = [name for name in settings.features if name in inputs.items]
    return explain_ability(inputs.responses, _models(inputs), factors, items=inputs.items, features=features)


def _training(inputs: Inputs, settings: Settings, collected: Collected) -> Result:
    from itemlake.measure.progress import training_signal

    return training_signal(inputs.responses, _models(inputs), items=inputs.items)


def _models(inputs: Inputs) -> pd.DataFrame:
    return _with_numbers(inputs.models, [STEP, *_PRICES])


def _with_numbers(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A lake keeps these columns as the text that a file had, which may have a decimal comma."""
    for name in table.columns.intersection(list(names)):
        numbers = {}
        for text in table[name].dropna().unique():
            try:
                numbers[text] = parse_number(str(text))
            except ValueError as error:
                raise BadInput(f"{name} {text!r} {error}.") from None
        table = table.assign(**{name: table[name].map(numbers)})
    return table


@dataclass(frozen=True)
class _Part:
    fit: Callable[[Inputs, Settings, Collected], Result]
    applies: Callable[[Settings, Stock], bool]
    # Besides the lineage and the step, which all of them use.
    model_columns: Callable[[Settings], Sequence[str]] = lambda settings: []
    item_columns: Callable[[Settings], Sequence[str]] = lambda settings: []


_PARTS = {
    "index": _Part(_index, _can_be_indexed, lambda settings: [*_DATES, "family"]),
    "life": _Part(_life, _has_a_history, lambda settings: _DATES),
    "horizons": _Part(
        _horizons,
        lambda settings, stock: _MINUTES in stock.item_attributes,
        model_columns=lambda settings: _DATES,
        item_columns=lambda settings: [_MINUTES, "subtask"],
    ),
    "cost": _Part(_cost, lambda settings, stock: stock.contents[0].models_with_amounts > 1, lambda settings: _PRICES),
    "factors": _Part(_factors, _has_factors, lambda settings: settings.factors, lambda settings: settings.features),
    "training": _Part(
        _training, lambda settings, stock: STEP in stock.model_attributes, item_columns=lambda settings: ["subtask"]
    ),
}


def _applies(settings: Settings, part: str, stock: Stock) -> bool:
    return stock.is_whole_lake == (part == "index") and _PARTS[part].applies(settings, stock)


def _fit(inputs: Inputs, settings: Settings) -> Output:
    collected = Collected()
    try:
        result = _PARTS[inputs.cohort].fit(inputs, settings, collected)
    except BadInput as error:
        # Nobody asked for this part by name, so a column that means something else must not fail the nightly run.
        raise InsufficientData(str(error)) from None
    collected.add(result, **result._tables())
    return collected.output()


PROGRESS = Analysis(
    name="progress",
    version=1,
    settings=Settings,
    fit=_fit,
    cohorts=lambda settings: settings.parts,
    lists_cohorts={"parts"},
    model_columns=lambda settings, part: ["lineage", STEP, *_PARTS[part].model_columns(settings)],
    item_columns=lambda settings, part: _PARTS[part].item_columns(settings),
    reads_amounts=lambda settings, part: part == "cost",
    applies=_applies,
    scopes=_scopes,
)
