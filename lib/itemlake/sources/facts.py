"""What the files of one batch say besides their records, gathered on the driver. `fact_kinds` lists what that is."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from itemlake.sources.discovery import Skip
from itemlake.sources.fact_kinds import Fact, RunFact, UnreadableFact

# A row of one of the lake's tables, by column. The schemas say which columns there are.
Row: TypeAlias = dict[str, Any]
F = TypeVar("F", bound=Fact)

# Runs that agree in these repeat one another, and are numbered in one series.
_SERIES_OF_RUNS = ["benchmark", "model", "condition", "task"]


class Facts:
    def __init__(self) -> None:
        self._by_kind: dict[str, list[Row]] = defaultdict(list)

    def add(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Each row is a file, a kind of fact and its JSON. Their order follows the files' names, not the executors."""
        for file, kind, record in sorted(rows, key=lambda row: row[0]):
            self._by_kind[kind].append(json.loads(record) | {"file": file})

    def of(self, fact: str) -> list[Row]:
        """The facts of one kind as rows for a table, each with its `file`. Those of a file that failed are void."""
        failures = self._by_kind[UnreadableFact.kind]
        if fact == UnreadableFact.kind:
            return list(failures)
        failed_files = {failure["file"] for failure in failures}
        return [row for row in self._by_kind[fact] if row["file"] not in failed_files]

    def with_files(self, fact_class: type[F]) -> list[tuple[str, F]]:
        """The same facts as objects, each after its file. Items have open-ended columns, so only `of` gives them."""
        pairs = []
        for row in self.of(fact_class.kind):
            fields = dict(row)
            file = fields.pop("file")
            pairs.append((file, fact_class(**fields)))
        return pairs

    @property
    def unreadable(self) -> list[Skip]:
        """One for each file that failed, though several of its parts may have."""
        reasons = {file: failure.reason for file, failure in self.with_files(UnreadableFact)}
        return [Skip.because(file, reason, unreadable=True) for file, reason in reasons.items()]

    def new_runs(self, known: pd.DataFrame) -> list[Row]:
        """Rows for `harness_runs`, numbered on from those that it has."""
        numbered_codes = set(known["code"])
        last_numbers = known.groupby(_SERIES_OF_RUNS)["number"].max().to_dict()
        new = []
        for run in self.of(RunFact.kind):
            if run["code"] in numbered_codes:
                continue
            series = tuple(run[column] for column in _SERIES_OF_RUNS)
            number = last_numbers.get(series, 0) + 1
            last_numbers[series] = number
            numbered_codes.add(run["code"])
            new.append(run | {"number": number})
        return new

    def trial_prefixes(self, known: pd.DataFrame) -> dict[str, str]:
        """What turns trial `1` into `run2:1`, by a run's code, for the runs of this batch that repeat another."""
        numbers = dict(zip(known["code"], known["number"], strict=True))
        numbers |= {run["code"]: run["number"] for run in self.new_runs(known)}
        codes = [run["code"] for run in self.of(RunFact.kind)]
        return {code: f"run{numbers[code]}:" for code in codes if numbers[code] > 1}
