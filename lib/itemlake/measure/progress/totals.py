"""One score for each model on each benchmark, from item-level results and published totals alike."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.tidy import require_columns, some_names
from itemlake.measure.core.totals import has_the_shape_of_totals
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt.selection import kind_by_type
from itemlake.measure.progress.engine import whole_scores

Benchmarks: TypeAlias = pd.DataFrame | Responses | Mapping[str, pd.DataFrame | Responses]

_UNNAMED = "benchmark"
# A model has a total once it has met half of the items, or this many.
_ENOUGH_ITEMS = 100


@dataclass(frozen=True)
class Benchmark:
    name: str
    # By model, from 0 (worst) to 1 (best).
    scores: pd.Series
    # Of those models, in their order. None for a published total.
    responses: Responses | None = None


def benchmarks_in(
    data: Benchmarks, totals: Collection[str] | None, warnings: Warnings, needs_several: bool = False
) -> Iterator[Benchmark]:
    """One at a time, so that only one benchmark's responses need be in memory.

    `totals` names those whose items are themselves benchmarks, and None leaves that to their shape. With
    `needs_several`, the fractional scores of a lone benchmark can only be such totals.
    """
    parts = _by_benchmark(data)
    for name in parts:
        try:
            responses = as_responses(parts[name])
        except InsufficientData as error:
            warnings.add(f"Left out: {name}. {error}")
            continue
        if name in totals if totals is not None else _holds_totals(responses, needs_several and len(parts) == 1):
            if len(parts) > 1:
                warnings.add(f"Each item of {name} is taken as a benchmark's total.")
            table = pd.DataFrame(responses.matrix(), index=responses.models, columns=responses.items)
            yield from (Benchmark(str(item), scores.dropna()) for item, scores in table.items())
        else:
            warnings.extend(f"{name}: {caution}" if len(parts) > 1 else caution for caution in responses.cautions)
            yield from _of_items(name, responses, warnings)


def table_of(benchmarks: Iterator[Benchmark]) -> pd.DataFrame:
    """Models by benchmarks, both in the order of their names. Item-level results win over a total of the same name."""
    published: dict[str, pd.Series] = {}
    own: dict[str, pd.Series] = {}
    for benchmark in benchmarks:
        kept = published if benchmark.responses is None else own
        earlier = kept.get(benchmark.name)
        kept[benchmark.name] = benchmark.scores if earlier is None else earlier.combine_first(benchmark.scores)
    table = pd.DataFrame(own, dtype=float).combine_first(pd.DataFrame(published, dtype=float))
    return table.sort_index().sort_index(axis=1)


def _by_benchmark(data: Benchmarks) -> Mapping[str, pd.DataFrame | Responses]:
    if isinstance(data, Mapping):
        return data
    if isinstance(data, Responses):
        return {_UNNAMED: data}
    require_columns(data, ["model", "score"])
    if "benchmark" not in data:
        return {_UNNAMED: data}
    # A row with no item is a model's total on its benchmark.
    if "item" not in data or data["item"].hasnans:
        data = data.assign(item=data["item"].astype(object).fillna("total") if "item" in data else "total")
    names = data["benchmark"].astype(str)
    return {name: data[names == name] for name in sorted(names.unique())}


def _holds_totals(responses: Responses, is_only_reading: bool) -> bool:
    is_fractional = kind_by_type(responses).kind == "beta"
    return is_fractional and (is_only_reading or has_the_shape_of_totals(responses.shape[1], responses.coverage))


def _of_items(name: str, responses: Responses, warnings: Warnings) -> Iterator[Benchmark]:
    met = responses.margins.model_counts
    has_enough = met >= min(_ENOUGH_ITEMS, np.median(met) / 2)
    if not has_enough.all():
        warnings.add(
            f"Left out of {name}, since they met few of its items: {some_names(responses.models[~has_enough])}."
        )
        responses = responses.select(has_enough)
    scores = pd.Series(whole_scores(responses), index=responses.models, dtype=float)
    yield Benchmark(name, scores, responses if responses.shape[1] > 1 else None)
