"""What the last run changed."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.declarations import named
from itemlake.display.ranking import best_first, is_tied_with_leader, ranks_by_score
from itemlake.lake.results import FitRecord, diagnostics_of, joined, newest, results_of
from itemlake.lake.store import Store
from itemlake.wording import claim_title, counted

Kind = Literal[
    "first", "models", "leader", "reliability", "drift", "dif", "suspects", "average", "backtest", "cleared", "failed"
]
_RANKINGS = ("abilities", "ratings", "joint_abilities")
_FLAGS: dict[str, tuple[Kind, str, str]] = {
    "drift_items": ("drift", "drifted", "Drift"),
    "item_dif": ("dif", "flagged", "Bias by group"),
    "item_audit": ("suspects", "suspicion > 0.5", "Suspicion"),
}
_READ = ("model_scores", *_RANKINGS, *_FLAGS, "score_verdicts", "backtests")


class Change(NamedTuple):
    benchmark: str
    metric: str
    kind: Kind
    text: str
    # How much worse: a count of new flags, or the fall in reliability.
    size: float = 0


def changes_of(store: Store, fits: Sequence[FitRecord], run_id: str) -> list[Change]:
    """Each partition that the run fitted, against its good fit before that. `fits` is all of them, the oldest first."""
    made = [fit for fit in fits if fit.run_id == run_id]
    earlier = newest([fit for fit in fits if made and fit.time < made[0].time], "ok")
    pairs = [(earlier.get(fit.partition), fit) for fit in made if fit.status == "ok"]
    results = results_of(store, [fit for pair in pairs for fit in pair if fit and pair[0]], _READ)
    known = {key[1:3] for key in earlier}
    found = [
        Change(fit.benchmark, fit.metric, "failed", f"The {fit.analysis} fit failed.")
        for fit in made
        if fit.status == "failed"
    ]
    for name in dict.fromkeys((fit.benchmark, fit.metric) for _, fit in pairs):
        own = [(old, new) for old, new in pairs if (new.benchmark, new.metric) == name]
        if added := sorted({new.analysis for old, new in own if old is None}):
            found.append(Change(*name, "first", f"First results for {', '.join(added)}." if name in known else "New."))
        refitted = [(old, new) for old, new in own if old is not None]
        before, after = (joined(results, [pair[side] for pair in refitted]) for side in (0, 1))
        found += [Change(name[0], name[1], *change) for change in (*between(before, after), *_reliability(refitted))]
    return found


def between(before: Tables, after: Tables) -> Iterator[tuple[Kind, str, float]]:
    rankings = [name for name in _RANKINGS if has(before, name) and has(after, name)]
    if ranks_by_score(before) and ranks_by_score(after):
        rankings = ["model_scores"]
    for name in rankings:
        old = before[name]
        new = after[name]
        for verb, names in (
            ("added", set(new["model"]) - set(old["model"])),
            ("removed", set(old["model"]) - set(new["model"])),
        ):
            if names:
                yield "models", f"{counted(len(names), 'model')} {verb}: {_some(names)}.", 0
        if _leader(old) != _leader(new):
            yield "leader", _change_of_leader(_leader(old), new), 0
    for name, (kind, condition, what) in _FLAGS.items():
        if has(before, name) and has(after, name):
            was, now = (set(side[name].query(condition)["item"]) for side in (before, after))
            if now - was:
                yield kind, f"{what} newly shows in {len(now - was):,}: {_some(now - was)}.", len(now - was)
            if was - now:
                yield "cleared", f"{what} no longer shows in {len(was - now):,}: {_some(was - now)}.", 0
    if has(before, "score_verdicts") and has(after, "score_verdicts"):
        was_safe, is_safe = (side["score_verdicts"]["verdict"].iloc[0] == "safe" for side in (before, after))
        if was_safe != is_safe:
            yield "average", f"The plain average is {'now' if is_safe else 'no longer'} safe.", int(was_safe)
    if has(before, "backtests") and has(after, "backtests"):
        yield from _backtests(before["backtests"], after["backtests"])


def _backtests(before: pd.DataFrame, after: pd.DataFrame) -> Iterator[tuple[Kind, str, float]]:
    failed_before = _failures(before)
    failed_now = _failures(after)
    if new := failed_now - failed_before:
        yield "backtest", f"Backtests that newly fail: {'; '.join(sorted(new))}.", len(new)
    if gone := failed_before - failed_now:
        yield "cleared", f"Backtests that no longer fail: {'; '.join(sorted(gone))}.", 0


def _failures(claims: pd.DataFrame) -> set[str]:
    failed = claims[claims["holds"].eq(False)]
    return {claim_title(row.claim, row.split) for row in failed.itertuples()}


def _reliability(pairs: Sequence[tuple[FitRecord, FitRecord]]) -> Iterator[tuple[Kind, str, float]]:
    for pair in pairs:
        for name, words in (
            ("generalizability", "The ranking's reliability"),
            ("reliability", "The abilities' precision"),
        ):
            old, new = (diagnostics_of(fit).get(name) for fit in pair)
            if old is not None and new is not None and abs(new - old) >= 0.001:
                yield (
                    "reliability",
                    f"{words} {'fell' if new < old else 'rose'} from {old:.3f} to {new:.3f}.",
                    old - new,
                )


def _leader(table: pd.DataFrame) -> str:
    return best_first(table)["model"].iloc[0]


def _change_of_leader(former: str, table: pd.DataFrame) -> str:
    models = best_first(table)
    change = f"{named(_leader(table))} now leads, in place of {named(former)}"
    is_former = models["model"] == former
    if not is_former.any():
        return f"{change}, which is no longer in this ranking."
    if is_tied_with_leader(models)[is_former].any():
        return f"{change}, though it is not clearly ahead of it."
    return f"{change}, and is clearly ahead of it."


def _some(names: set[str]) -> str:
    first = ", ".join(named(name) for name in sorted(names)[:3])
    return f"{first} and others" if len(names) > 3 else first
