"""Which of a lake's data an analysis takes together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from itemlake.errors import BadInput

BATTLES = "preference"
# What a fit over the whole lake is filed under, in place of a benchmark.
ALL_BENCHMARKS = "all benchmarks"


@dataclass(frozen=True)
class Source:
    """One metric of one benchmark, or that benchmark's battles."""

    table: str
    benchmark: str
    metric: str
    primary: bool = False

    @property
    def is_battles(self) -> bool:
        return self.table == "preferences"


@dataclass(frozen=True)
class Contents:
    """What one source holds, as far as that is known without reading it."""

    source: Source
    models: frozenset[str]
    # Whether its shape and its scores are those of a table of published totals.
    looks_like_totals: bool
    models_with_amounts: int


@dataclass(frozen=True)
class Stock:
    """What the sources that are analysed together hold. The attributes are those that anything has a value for."""

    contents: Sequence[Contents]
    model_attributes: frozenset[str]
    item_attributes: frozenset[str]
    is_whole_lake: bool
    # Whether any verdict drops or rekeys an item.
    is_edited: bool


Suites = Mapping[str, Sequence[str]]
Scopes = dict[tuple[str, str], list[Source]]


def each_metric(sources: Sequence[Source], suites: Suites, settings: Any) -> Scopes:
    return {(source.benchmark, source.metric): [source] for source in sources if not source.is_battles}


def each_set_of_battles(sources: Sequence[Source], suites: Suites, settings: Any) -> Scopes:
    return {(source.benchmark, source.metric): [source] for source in sources if source.is_battles}


def each_metric_and_suite(sources: Sequence[Source], suites: Suites, settings: Any) -> Scopes:
    """A suite takes its benchmarks' primary metrics."""
    scopes = each_metric(sources, suites, settings)
    leading = {source.benchmark: source for source in sources if source.primary}
    for suite, members in suites.items():
        check_pool(f"The suite {suite!r}", suite, members, set(leading))
        scopes[suite, "primary"] = [leading[member] for member in sorted(set(members))]
    return scopes


def check_pool(what: str, name: str, members: Sequence[str], benchmarks: set[str]) -> None:
    if name in benchmarks:
        raise BadInput(f"{what} has the name of a benchmark. Rename it.")
    absent = [member for member in members if member not in benchmarks]
    if absent or len(set(members)) < 2:
        problem = f"names {absent[0]!r}, which the lake does not have" if absent else "needs two benchmarks or more"
        raise BadInput(f"{what} {problem}.")
