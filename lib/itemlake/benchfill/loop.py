"""The BenchFill loop of arXiv 2610.29927: write, check, run the panel, place, and try again.

In each round a writer varies the items nearest a gap's middle, and a judge checks the variants. The panel's models
answer those that pass, which places them on the benchmark's scale. They then join the bank, where they may be the next
round's parents.
"""

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd

from itemlake.benchfill import prompts
from itemlake.benchfill.endpoint import Endpoint, Request
from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.audit import Coverage, Filling, ItemBank, close_gaps
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.warnings import Warnings

_VARIANTS_PER_PARENT = 4
_SAVED_CHARACTERS = 200
_WINNER_COLUMNS = ["item", "position", "low", "high", "text", "key"]


@dataclass(frozen=True)
class Plan:
    writer: str
    judge: str
    # From a model's name in the lake to its name at the endpoint.
    panel: Mapping[str, str]
    # The candidates are filed under this benchmark, apart from the original.
    benchmark: str
    gaps: int = 3
    # At most, for each gap.
    rounds: int = 8
    # Of each of the panel's models on each candidate.
    trials: int = 4
    # A gap's search ends when a candidate's position is this near the target.
    tolerance: float = 0.01

    @property
    def most_requests(self) -> int:
        to_place = len(self.panel) * self.trials
        # One to write it and one to judge it.
        per_variant = 2 + to_place
        variants_per_gap = self.rounds * ItemBank.PARENTS * _VARIANTS_PER_PARENT
        # Each gap's winner is placed a second time.
        return self.gaps * (variants_per_gap * per_variant + to_place)


@dataclass
class _Tally:
    """The variants that were asked for, and what became of them."""

    written: int = 0
    unreadable: int = 0
    repeated: int = 0
    rejected: int = 0
    placed: int = 0


def fill_gaps(
    coverage: Coverage, items: pd.DataFrame, endpoint: Endpoint, plan: Plan, folder: Path, say: Callable[[str], None]
) -> Filling:
    """Candidates and responses reach `folder` as they arrive, in files that `itemlake ingest` reads."""
    assert coverage.scale is not None
    unknown = sorted(set(plan.panel) - set(coverage.scale.models))
    if unknown:
        raise BadInput(f"The panel's {unknown[0]!r} has no results on this benchmark, so its ability is unknown.")
    bank = ItemBank.of(coverage.items, items).with_text_and_key()
    if len(bank) == 0:
        raise InsufficientData("Writing variants needs the items' text and key. Ingest them with --items FILE.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}.") from None

    search = _Search(plan, endpoint, coverage.scale.place, bank, folder, say)
    search.warnings.add(
        "A model wrote these items and a model checked them. Have people check them before you use them."
    )
    gaps = coverage.gaps.head(plan.gaps)
    winners = []
    for gap in gaps.itertuples():
        winner = search.fill(gap.gap, gap.target)
        if winner is not None:
            winners.append(winner)
    candidates = pd.concat(winners, ignore_index=True) if winners else pd.DataFrame(columns=_WINNER_COLUMNS)
    return close_gaps(gaps, coverage.items, candidates, search.warnings, **asdict(search.tally))


@dataclass
class _Search:
    plan: Plan
    endpoint: Endpoint
    # From the panel's responses to the items' positions on the benchmark's scale.
    place: Callable[[Responses], pd.DataFrame]
    bank: ItemBank
    folder: Path
    say: Callable[[str], None]
    tally: _Tally = field(default_factory=_Tally)
    warnings: Warnings = field(default_factory=Warnings)

    def fill(self, gap: int, target: float) -> pd.DataFrame | None:
        """The row of the candidate nearest the target, or None if no variant passed the judge."""
        best = None
        least_miss = float("inf")
        for round_number in range(1, self.plan.rounds + 1):
            self.say(f"Gap {gap}, round {round_number}")
            candidates = self._new_candidates(gap, target)
            if candidates.empty:
                continue
            placed = self._run_panel(candidates, first_trial=1)
            self.bank = self.bank.including(placed)
            misses = (placed["position"] - target).abs()
            if misses.min() < least_miss:
                least_miss = misses.min()
                best = placed.loc[[misses.idxmin()], ["item", "text", "key"]]
            if least_miss <= self.plan.tolerance:
                break

        if least_miss > self.plan.tolerance:
            self.warnings.add(
                f"The rounds for gap {gap} ran out before a variant came within {self.plan.tolerance:g} of its target."
            )
        if best is None:
            return None
        # The best of many is partly luck, so it is placed again on fresh trials.
        return self._run_panel(best, first_trial=self.plan.trials + 1)

    def _new_candidates(self, gap: int, target: float) -> pd.DataFrame:
        drafts = self._write(target)
        candidates = self._judge(self._drop_repeats(drafts))
        ids = [f"gap{gap}-{uuid.uuid4().hex[:8]}" for _ in range(len(candidates))]
        candidates = candidates.assign(item=ids, writer=self.plan.writer)
        self.tally.placed += len(candidates)
        self._save("items.jsonl", candidates.to_dict("records"))
        return candidates

    def _write(self, target: float) -> pd.DataFrame:
        neighbours = self.bank.near(target)
        parents = neighbours.parents * _VARIANTS_PER_PARENT
        references = neighbours.easier + neighbours.harder
        requests = [Request(self.plan.writer, prompts.to_write(parent, references, target)) for parent in parents]
        drafts = []
        for parent, reply in zip(parents, self.endpoint.ask_all(requests), strict=True):
            draft = prompts.draft_in(reply)
            if draft is not None:
                drafts.append({"text": draft.text, "key": draft.key, "parent": parent["item"]})
        self.tally.written += len(requests)
        self.tally.unreadable += len(requests) - len(drafts)
        return pd.DataFrame(drafts, columns=["text", "key", "parent"])

    def _drop_repeats(self, drafts: pd.DataFrame) -> pd.DataFrame:
        is_repeat = drafts["text"].duplicated() | self.bank.has_text(drafts["text"])
        self.tally.repeated += int(is_repeat.sum())
        return drafts[~is_repeat]

    def _judge(self, drafts: pd.DataFrame) -> pd.DataFrame:
        requests = [Request(self.plan.judge, prompts.to_judge(row.text, row.key)) for row in drafts.itertuples()]
        is_valid = [prompts.final_answer(verdict) == "valid" for verdict in self.endpoint.ask_all(requests)]
        self.tally.rejected += is_valid.count(False)
        return drafts.loc[is_valid]

    def _run_panel(self, candidates: pd.DataFrame, first_trial: int) -> pd.DataFrame:
        """The candidates with their positions, from the panel's answers in the trials numbered from `first_trial`."""
        responses = []
        for candidate in candidates.itertuples():
            answers = self._answers(candidate.item, candidate.text, candidate.key, first_trial)
            self._save("responses.jsonl", answers)
            responses += answers
        positions = self.place(Responses.from_frame(pd.DataFrame(responses)))
        return positions.merge(candidates, on="item")

    def _answers(self, item: str, text: str, key: str, first_trial: int) -> list[dict[str, str | int]]:
        """A row for each model and trial, marked by exact match."""
        trials = range(first_trial, first_trial + self.plan.trials)
        runs = [(model, trial) for model in self.plan.panel for trial in trials]
        requests = [Request(self.plan.panel[model], prompts.to_answer(text)) for model, _ in runs]
        rows: list[dict[str, str | int]] = []
        for (model, trial), reply in zip(runs, self.endpoint.ask_all(requests), strict=True):
            answer = prompts.final_answer(reply)
            score = int(answer == prompts.plain(key))
            rows.append(
                {"item": item, "model": model, "trial": trial, "score": score, "answer": answer[:_SAVED_CHARACTERS]}
            )
        return rows

    def _save(self, name: str, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            with (self.folder / name).open("a") as file:
                file.writelines(json.dumps({"benchmark": self.plan.benchmark, **row}) + "\n" for row in rows)
