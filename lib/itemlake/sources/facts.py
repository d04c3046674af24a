"""What the files of one batch say besides their records, gathered on the driver."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from itemlake.sources.discovery import Skip
from itemlake.sources.parts import UNREADABLE

_RUN_OF = ("benchmark", "model", "condition", "task")


class Facts:
    def __init__(self) -> None:
        self._stated: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def add(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Each row is a file, a kind of fact and its JSON. Their order follows the files' names, not the executors."""
        for file, fact, record in sorted(rows, key=lambda row: row[0]):
            self._stated[fact].append(json.loads(record) | {"file": file})

    def of(self, fact: str) -> list[dict[str, Any]]:
        failed = {one["file"] for one in self._stated[UNREADABLE]}
        return [one for one in self._stated[fact] if fact == UNREADABLE or one["file"] not in failed]

    @property
    def unreadable(self) -> list[Skip]:
        reasons = {one["file"]: one["reason"] for one in self.of(UNREADABLE)}
        return [Skip.because(file, reason, True) for file, reason in reasons.items()]

    def new_runs(self, known: pd.DataFrame) -> list[dict[str, Any]]:
        """Rows for `harness_runs`, numbered on from those that it has."""
        numbered = set(known["code"])
        last = defaultdict(int, known.groupby(list(_RUN_OF))["number"].max().to_dict())
        runs = []
        for run in self.of("run"):
            if run["code"] not in numbered:
                numbered.add(run["code"])
                last[key := tuple(run[name] for name in _RUN_OF)] += 1
                runs.append(run | {"number": last[key]})
        return runs

    def trial_prefixes(self, known: pd.DataFrame) -> dict[str, str]:
        """By a run's code, for the runs of this batch that are not their task's first."""
        numbers = dict(zip(known["code"], known["number"], strict=True))
        numbers |= {run["code"]: run["number"] for run in self.new_runs(known)}
        return {run["code"]: f"run{numbers[run['code']]}:" for run in self.of("run") if numbers[run["code"]] > 1}
