"""The BenchFill loop of arXiv 2610.29927: write, check, run the panel, place, and try again."""

import json
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from itemlake.benchfill import prompts
from itemlake.benchfill.endpoint import PARALLEL, Endpoint
from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.audit import PARENTS, Coverage, Filling, closure, described, neighbours
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Diagnostics

_VARIANTS = 4


@dataclass(frozen=True)
class Plan:
    writer: str
    judge: str
    # From a model's name in the lake to its name at the endpoint.
    panel: Mapping[str, str]
    # The candidates are filed under this benchmark, apart from the original.
    benchmark: str
    gaps: int = 3
    rounds: int = 8
    trials: int = 4
    tolerance: float = 0.01

    @property
    def most_requests(self) -> int:
        runs = len(self.panel) * self.trials
        return self.gaps * (self.rounds * PARENTS * _VARIANTS * (2 + runs) + runs)


def fill_gaps(
    coverage: Coverage, items: pd.DataFrame, endpoint: Endpoint, plan: Plan, folder: Path, say: Callable[[str], None]
) -> Filling:
    """Candidates and responses reach `folder` as they arrive, in files that `itemlake ingest` reads."""
    assert coverage.scale is not None
    if unknown := sorted(set(plan.panel) - set(coverage.scale.models)):
        raise BadInput(f"The panel's {unknown[0]!r} has no results on this benchmark, so its ability is unknown.")
    memory = described(coverage.items, items).dropna(subset=["text", "key"])
    if memory.empty:
        raise InsufficientData("Writing variants needs the items' text and key. Ingest them with --items FILE.")
    gaps = coverage.gaps.head(plan.gaps)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}.") from None
    search = _Search(coverage, endpoint, plan, folder, memory, say)
    winners = [winner for gap in gaps.itertuples() if (winner := search.fill(gap.gap, gap.target)) is not None]
    columns = ["item", "position", "low", "high", "text", "key"]
    result = closure(gaps, coverage.items, pd.concat(winners) if winners else pd.DataFrame(columns=columns))
    caution = "A model wrote these items and a model checked them. Have people check them before you use them."
    counts = {name: search.counts[name] for name in ("written", "unreadable", "repeated", "rejected", "placed")}
    return replace(result, diagnostics=Diagnostics(**{**result.diagnostics, **counts, "warnings": [caution]}))


@dataclass
class _Search:
    coverage: Coverage
    endpoint: Endpoint
    plan: Plan
    folder: Path
    memory: pd.DataFrame
    say: Callable[[str], None]
    counts: Counter[str] = field(default_factory=Counter)

    def fill(self, gap: int, target: float) -> pd.DataFrame | None:
        """The nearest candidate, placed again on fresh trials, since the best of many is partly luck."""
        best, distance = None, float("inf")
        for number in range(1, self.plan.rounds + 1):
            self.say(f"Gap {gap}, round {number}")
            if (candidates := self._candidates(gap, target)).empty:
                continue
            placed = self._placed(candidates, first_trial=1)
            self.memory = pd.concat([self.memory, placed[self.memory.columns]], ignore_index=True)
            misses = (placed["position"] - target).abs()
            if misses.min() < distance:
                best, distance = placed.loc[[misses.idxmin()], ["item", "text", "key"]], misses.min()
            if distance <= self.plan.tolerance:
                break
        return None if best is None else self._placed(best, first_trial=self.plan.trials + 1)

    def _candidates(self, gap: int, target: float) -> pd.DataFrame:
        near = neighbours(self.memory, target)
        parents, references = near["parents"] * _VARIANTS, near["easier"] + near["harder"]
        replies = self._ask([(self.plan.writer, prompts.to_write(one, references, target)) for one in parents])
        drafts = [
            (*item, parent["item"]) for parent, item in zip(parents, map(prompts.written, replies), strict=True) if item
        ]
        table = pd.DataFrame(drafts, columns=["text", "key", "parent"]).drop_duplicates("text")
        table = table[~table["text"].isin(self.memory["text"])]
        verdicts = self._ask([(self.plan.judge, prompts.to_judge(row.text, row.key)) for row in table.itertuples()])
        valid = table.loc[[prompts.final_answer(verdict) == "valid" for verdict in verdicts]]
        self.counts.update(
            written=len(replies),
            unreadable=len(replies) - len(drafts),
            repeated=len(drafts) - len(table),
            rejected=len(table) - len(valid),
            placed=len(valid),
        )
        valid = valid.assign(item=[f"gap{gap}-{uuid.uuid4().hex[:8]}" for _ in valid.index], writer=self.plan.writer)
        self._save("items.jsonl", valid.to_dict("records"))
        return valid

    def _placed(self, candidates: pd.DataFrame, first_trial: int) -> pd.DataFrame:
        rows: list[dict[str, Any]] = []
        runs = [(model, first_trial + number) for model in self.plan.panel for number in range(self.plan.trials)]
        for item in candidates.itertuples():
            replies = self._ask([(self.plan.panel[model], prompts.to_answer(item.text)) for model, _ in runs])
            key = prompts.plain(item.key)
            own = [
                {"item": item.item, "model": model, "trial": trial, "score": int(answer == key), "answer": answer[:200]}
                for (model, trial), answer in zip(runs, map(prompts.final_answer, replies), strict=True)
            ]
            self._save("responses.jsonl", own)
            rows += own
        assert self.coverage.scale is not None
        return self.coverage.scale.place(Responses.from_frame(pd.DataFrame(rows))).merge(candidates, on="item")

    def _ask(self, requests: Sequence[tuple[str, str]]) -> list[str]:
        with ThreadPoolExecutor(PARALLEL) as threads:
            return list(threads.map(lambda request: self.endpoint.ask(*request), requests))

    def _save(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            with (self.folder / name).open("a") as file:
                file.writelines(json.dumps({"benchmark": self.plan.benchmark, **row}) + "\n" for row in rows)
