"""What a report is about: each metric of each benchmark, with its fits."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from itemlake.analyses.scopes import ALL_BENCHMARKS, BATTLES
from itemlake.display import Tables
from itemlake.errors import BadInput
from itemlake.lake.results import ANY_STATUS, FitRecord, PartitionKey, newest, out_of_date


@dataclass(frozen=True)
class Subject:
    benchmark: str
    metric: str
    # Each partition's newest good fit, and its newest of any status.
    good: list[FitRecord]
    last: list[FitRecord]
    # The good fits that no longer match the data or the settings.
    out_of_date: list[FitRecord]

    @property
    def is_index(self) -> bool:
        return self.benchmark == ALL_BENCHMARKS

    @property
    def title(self) -> str:
        if self.is_index:
            return "Capability index"
        return self.benchmark if self.metric in ("score", BATTLES) else f"{self.benchmark} · {self.metric}"

    @property
    def stem(self) -> str:
        """The start of its files' names."""
        readable = re.sub(r"[^a-z0-9]+", "-", self.title.lower()).strip("-")[:50] or "benchmark"
        return f"{readable}-{hashlib.sha256(repr((self.benchmark, self.metric)).encode()).hexdigest()[:8]}"

    def origins(self, results: Mapping[str, Tables]) -> dict[str, str]:
        """For each result table, the fits that wrote its rows. `results` are by fit."""
        writers = defaultdict(list)
        for fit in self.good:
            for table in results[fit.fit_id]:
                writers[table].append(
                    f"{fit.analysis} fit {fit.fit_id[:8]}, {fit.data_table} version {fit.data_version}"
                )
        return {table: "; ".join(fits) for table, fits in writers.items()}


def subjects_of(fits: list[FitRecord], only: Sequence[str]) -> list[Subject]:
    last = _by_subject(newest(fits, *ANY_STATUS))
    if not last:
        raise BadInput("The lake has no fits to report. Make some with `itemlake run`.")
    if unknown := sorted(set(only) - {benchmark for benchmark, _ in last}):
        raise BadInput(f"No fit is of a benchmark called {unknown[0]!r}.")
    good = _by_subject(newest(fits, "ok"))
    stale = _by_subject(out_of_date(fits))
    return [Subject(*name, good[name], last[name], stale[name]) for name in sorted(last) if not only or name[0] in only]


def _by_subject(fits: Mapping[PartitionKey, FitRecord]) -> dict[tuple[str, str], list[FitRecord]]:
    groups = defaultdict(list)
    for key in sorted(fits):
        groups[key.benchmark, key.metric].append(fits[key])
    return groups
