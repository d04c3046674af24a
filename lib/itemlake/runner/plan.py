"""Which partitions there are: an analysis, a benchmark or suite, a metric and a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from itemlake.analyses.base import Analysis
from itemlake.analyses.scopes import Scopes, Source
from itemlake.config import Config, ResponsesConfig, Section, validated
from itemlake.errors import BadInput
from itemlake.lake.results import FitRecord, PartitionKey
from itemlake.lake.store import Store
from itemlake.measure.core.editions import ORIGINAL
from itemlake.runner.fingerprints import Outline, PinnedLake

_BYTES_A_FIT = 2**28
_BYTES_A_ROW = 128


@dataclass(frozen=True)
class Partition:
    analysis: Analysis[Any]
    settings: Section
    # A benchmark, or a suite of the benchmarks in `members`.
    benchmark: str
    metric: str
    cohort: str
    members: Sequence[Source]
    rows: int
    versions: Mapping[str, int]
    fingerprint: str
    # Only where the analysis tolerates small changes.
    outline: Outline | None = None
    rules: ResponsesConfig = field(default_factory=ResponsesConfig)
    n_models: int | None = None
    edition: str = ORIGINAL

    @property
    def lacks_models(self) -> bool:
        """Then its fit will very likely be skipped at once."""
        reward = self.analysis.reward
        return reward is not None and self.n_models is not None and self.n_models < reward.least_models

    @property
    def data_version(self) -> int:
        return self.versions[self.members[0].table]

    @property
    def memory(self) -> int:
        """A generous estimate of a fit's bytes on its device."""
        return _BYTES_A_FIT + _BYTES_A_ROW * self.rows

    @property
    def effort(self) -> float:
        return self.analysis.effort * self.rows

    @property
    def key(self) -> PartitionKey:
        return PartitionKey(self.analysis.name, self.benchmark, self.metric, self.cohort)

    def is_settled_by(self, fit: FitRecord) -> bool:
        """Whether this earlier fit, or skip, still holds."""
        if fit.status == "failed":
            return False
        if fit.fingerprint == self.fingerprint:
            return True
        tolerated = self.analysis.tolerated_change
        if tolerated is None or self.outline is None or fit.outline is None or fit.status != "ok":
            return False
        return self.outline.change_since(fit.outline) < tolerated(self.settings)


def choose(
    known: Mapping[str, Analysis[Any]], names: Sequence[str], config: Config
) -> list[tuple[Analysis[Any], Section]]:
    """The analyses named, or all, each with its settings. Those of the others are checked too."""
    for name in (*names, *config.analyses):
        if name not in known:
            raise BadInput(f"There is no analysis called {name!r}. Choose from {', '.join(known)}.")
    settings = {
        name: validated(analysis.settings, config.analyses.get(name, {}), f"{name}.")
        for name, analysis in known.items()
    }
    chosen = [name for name in known if not names or name in names]
    return [(known[name], known[name].complete(settings[name], settings)) for name in chosen]


def plan(
    store: Store,
    analyses: Sequence[tuple[Analysis[Any], Section]],
    suites: Mapping[str, Sequence[str]],
    benchmarks: Sequence[str],
    rules: ResponsesConfig | None = None,
) -> list[Partition]:
    """For `benchmarks` alone, if any are named."""
    rules = rules or ResponsesConfig()
    lake = PinnedLake(store, rules)
    scopes = [analysis.scopes(lake.sources, suites, settings) for analysis, settings in analyses]
    _require_known(benchmarks, lake.sources, suites, scopes)
    partitions = []
    for (analysis, settings), own_scopes in zip(analyses, scopes, strict=True):
        for (benchmark, metric), members in own_scopes.items():
            if benchmarks and benchmark not in benchmarks:
                continue
            for cohort in dict.fromkeys(analysis.cohorts(settings)):
                if analysis.applies and not analysis.applies(settings, cohort, lake.stock(benchmark, members)):
                    continue
                partition = Partition(
                    analysis=analysis,
                    settings=settings,
                    benchmark=benchmark,
                    metric=metric,
                    cohort=cohort,
                    members=members,
                    rows=lake.count_rows(members),
                    versions=lake.versions,
                    fingerprint=lake.fingerprint(analysis, settings, cohort, members),
                    outline=lake.outline(analysis, settings, cohort, members) if analysis.tolerated_change else None,
                    rules=lake.rules_of(analysis),
                    edition=lake.edition(analysis, members).name,
                    n_models=lake.count_models(members),
                )
                partitions.append(partition)
    return partitions


def by_data(partitions: Sequence[Partition]) -> list[Partition]:
    """The largest first, with those of the same rows together, so that a process reads them once."""
    return sorted(partitions, key=lambda partition: (-partition.rows, partition.benchmark, partition.metric))


def longest_first(partitions: Sequence[Partition], count: int) -> list[Partition]:
    """The `count` that should take longest, so that no core ends up waiting for one. Then the rest `by_data`."""
    ordered = sorted(partitions, key=lambda partition: -partition.effort)
    longest = {id(partition) for partition in ordered[:count]}
    return ordered[:count] + by_data([partition for partition in partitions if id(partition) not in longest])


def _require_known(
    benchmarks: Sequence[str], sources: Sequence[Source], suites: Mapping[str, Sequence[str]], scopes: Sequence[Scopes]
) -> None:
    pools = [benchmark for own_scopes in scopes for benchmark, _ in own_scopes]
    known = list(dict.fromkeys([*(source.benchmark for source in sources), *suites, *pools]))
    for name in benchmarks:
        if name not in known:
            raise BadInput(f"The lake has no benchmark or suite called {name!r}. It has: {', '.join(known[:20])}.")
