"""What `itemlake compare` says: the verdict first, then where the change lies, and what else differed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemlake.display.comparison import overall_sentence
from itemlake.display.declarations import named
from itemlake.display.document import Block, Entries, Listing, Section
from itemlake.display.points import Points
from itemlake.wording import counted, listed

_MOST_BENCHMARKS = 20
_MOST_SUBTASKS = 6
_MOST_SETTINGS = 10
_MOST_LOST = 5
_MOST_GAINED = 2
_GRAVEST_FIRST = ("incomplete", "worse", "better", "open", "equivalent")
_QUANTITIES = {"cost": "cost ($)", "input_tokens": "input tokens", "output_tokens": "output tokens"}


@dataclass(frozen=True)
class Compared:
    """The tables of a comparison, and of the plan for it if there is one."""

    baseline: str
    overall: pd.DataFrame
    benchmarks: pd.DataFrame
    subtasks: pd.DataFrame
    flips: pd.DataFrame
    setups: pd.DataFrame
    usage: pd.DataFrame
    plans: pd.DataFrame | None = None
    detect: float | None = None

    def of(self, candidate: str) -> "Compared":
        tables = {name: value for name, value in vars(self).items() if isinstance(value, pd.DataFrame)}
        own = {name: table[table["candidate"] == candidate] for name, table in tables.items()}
        return Compared(**(vars(self) | own))

    def points(self, benchmark: str) -> Points:
        return _points_of(self.benchmarks[self.benchmarks["benchmark"] == benchmark].iloc[0])


def sections_of(compared: Compared) -> list[Section]:
    each = [compared.of(candidate) for candidate in compared.overall["candidate"]]
    sections = [_candidates(compared, each)] if len(each) > 1 else []
    for one in each:
        sections.append(Section(_headline(one), [*_answer(one), *_benchmarks(one)]))
        details = {
            "Subtasks behind the change": _subtasks(one),
            "Items that flipped": _flips(one),
            "What differed in the setups": _setups(one),
            "Cost and errors": _usage(one),
        }
        sections += [
            Section(title, blocks, is_detail=True) for title, found in details.items() if (blocks := list(found))
        ]
        if one.plans is not None and one.detect is not None:
            sections.append(Section(f"To find a change of {Points().amount(one.detect)}", list(_plans(one.plans))))
    return sections


def failures(compared: Compared) -> Iterator[str]:
    """Why the gate fails, in a sentence for each cause."""
    for overall in compared.overall.itertuples():
        benchmarks = compared.of(overall.candidate).benchmarks
        where = ["overall"] if overall.verdict == "worse" and overall.n_benchmarks > 1 else []
        if worse := _with_verdict(benchmarks, "worse"):
            where.append(f"on {worse}")
        if where:
            yield f"{overall.candidate} is significantly worse than {compared.baseline} {' and '.join(where)}."
        if incomplete := _with_verdict(benchmarks, "incomplete"):
            yield f"{overall.candidate} is incomplete on {incomplete}."


def _with_verdict(benchmarks: pd.DataFrame, verdict: str) -> str:
    return _some(benchmarks["benchmark"][benchmarks["verdict"] == verdict])


def _some(names: pd.Series) -> str:
    return listed(list(map(named, names)))


def _points_of(benchmark: Any) -> Points:
    return Points(are_shares=benchmark.scale_width == 1)


def _candidates(compared: Compared, each: list[Compared]) -> Section:
    rows = []
    for row, one in zip(compared.overall.itertuples(), each, strict=True):
        points = Points(row.in_points)
        worse = _with_verdict(one.benchmarks, "worse")
        verdict = f"{row.verdict}; worse on {worse}" if worse and row.verdict != "worse" else row.verdict
        numbers = [points.score(row.score_b), points.change(row.difference), points.span(row.low, row.high)]
        rows.append([named(row.candidate), verdict, *numbers])
    listing = Listing(["candidate", "verdict", "score", "change", "95% interval"], rows, n_names=2)
    return Section(f"{len(each)} candidates against {named(compared.baseline)}", [listing])


def _headline(one: Compared) -> str:
    (overall,) = one.overall.itertuples()
    verdicts = {"open": "no clear change", "equivalent": "equivalent, within the margin"}
    verdict = verdicts.get(overall.verdict, overall.verdict)
    worse = _with_verdict(one.benchmarks, "worse")
    if worse and overall.verdict not in ("worse", "incomplete"):
        verdict = f"worse on {worse}; overall, {verdict}"
    return f"{verdict[0].upper()}{verdict[1:]}: {named(overall.candidate)} against {named(one.baseline)}"


def _answer(one: Compared) -> Iterator[str]:
    (overall,) = one.overall.itertuples()
    incomplete = one.benchmarks[one.benchmarks["verdict"] == "incomplete"]
    if len(incomplete):
        yield " ".join(_what_is_lacking(incomplete, one.usage))
    sentence = overall_sentence(overall, is_weighted=one.benchmarks["weight"].replace(0, None).nunique() > 1)
    yield f"{sentence} {_outlook(overall)}" if overall.verdict == "open" else sentence


def _what_is_lacking(incomplete: pd.DataFrame, usage: pd.DataFrame) -> Iterator[str]:
    absent = incomplete[incomplete["n_items"] == 0]
    partial = incomplete[incomplete["n_items"] > 0].sort_values("missing", ascending=False)
    if len(absent):
        yield f"The candidate has no results on {_some(absent['benchmark'])}."
    for row in partial[:3].itertuples():
        lacking = row.missing - row.declared
        yield f"On {named(row.benchmark)} it lacks {lacking:,} of {counted(row.n_items + lacking, 'item')}."
        if pd.notna(row.worst_case) and not row.declared:
            ends = [_points_of(row).change(case) for case in (row.worst_case, row.best_case)]
            yield f"The change there is {ends[0]} if those are all wrong, and {ends[1]} if they are all right."
    if len(partial) > 3:
        yield f"It also lacks items on {_some(partial['benchmark'][3:])}."
    has_errors = usage["value_b"][usage["quantity"].isin(["errored", "timed out"])].any()
    other_remedy = ", count its errors with --errors wrong," if has_errors else ""
    yield f"Run the rest{other_remedy} or accept a share with --allow-missing."


def _outlook(overall: Any) -> str:
    if pd.isna(overall.detectable):
        return "One item or cluster shows nothing."
    start = f"These items can show a change of {Points(overall.in_points).amount(overall.detectable)}."
    if pd.isna(overall.more_items):
        return f"{start} Pass --margin to test for equivalence."
    return f"{start} About {overall.more_items:,} more would probably settle it, if the change is as it looks."


def _benchmarks(one: Compared) -> Iterator[Block]:
    table = one.benchmarks
    gain = (table["difference"] / table["scale_width"]).where(table["higher_is_better"], lambda gain: -gain)
    table = table.assign(gravity=table["verdict"].map(_GRAVEST_FIRST.index), gain=gain).sort_values(["gravity", "gain"])
    rows = []
    for row in table[:_MOST_BENCHMARKS].itertuples():
        name = row.benchmark if row.higher_is_better else f"{row.benchmark} (lower is better)"
        rows.append([named(name), *_cells(row, _points_of(row))])
    yield Listing(["benchmark", *_CELL_HEADINGS], rows, n_names=2)

    notes = []
    if len(table) > _MOST_BENCHMARKS:
        notes.append(f"These are {_MOST_BENCHMARKS} of {len(table):,} benchmarks; --format json has all.")
    accepted = table[(table["missing"] > 0) & (table["verdict"] != "incomplete")]
    if len(accepted):
        why = "as a declared subset" if (accepted["declared"] == accepted["missing"]).all() else "which is allowed"
        lacking = counted(accepted["missing"].sum(), "item")
        notes.append(f"The candidate lacks {lacking} of {_some(accepted['benchmark'])}, {why}.")
    tests = " and ".join(table["test"][table["n_items"] > 0].unique())
    allowing = ", allowing for how many were made" if len(table) > 1 else ""
    notes.append(f"Intervals are for more items like these. Verdicts are by {tests} tests{allowing}.")
    yield " ".join(notes)


_CELL_HEADINGS = ("verdict", "items", "before", "after", "change", "95% interval")


def _cells(row: Any, points: Points) -> list[str]:
    scores = [points.score(row.score_a), points.score(row.score_b)]
    return [row.verdict, f"{row.n_items:,}", *scores, points.change(row.difference), points.span(row.low, row.high)]


def _subtasks(one: Compared) -> Iterator[Block]:
    """Those with a verdict of their own, and those that add most to a benchmark's change where that is real."""
    table = one.subtasks.merge(
        one.benchmarks[["benchmark", "difference", "verdict"]], on="benchmark", suffixes=(None, "_whole")
    )
    table["share"] = table["contribution"] / table["difference_whole"].where(table["difference_whole"] != 0)
    has_verdict = table["verdict"].isin(["better", "worse"])
    is_large_part = table["verdict_whole"].isin(["better", "worse"]) & (table["share"] > 0)
    is_large_part &= table.groupby("benchmark")["share"].rank(ascending=False, method="first") <= 3
    table = table.assign(has_verdict=has_verdict, size=table["contribution"].abs())[has_verdict | is_large_part]
    if table.empty:
        return
    rows = []
    for row in table.sort_values(["has_verdict", "size"], ascending=False)[:_MOST_SUBTASKS].itertuples():
        points = one.points(row.benchmark)
        name = f"{row.benchmark}: {row.subtask}" if len(one.benchmarks) > 1 else row.subtask
        change = [points.change(row.difference), points.span(row.low, row.high), points.change(row.contribution)]
        rows.append([named(name), row.verdict, f"{row.n_items:,}", *change])
    yield Listing(["subtask", "verdict", "items", "change", "95% interval", "adds"], rows, n_names=2)
    caution = "" if table["has_verdict"].all() else " One that is open may lead by chance."
    yield f"The last column is what a subtask adds to its benchmark's change.{caution}"


def _flips(one: Compared) -> Iterator[Block]:
    flips = one.flips
    if flips.empty:
        return
    lost = flips["change"] == "lost"
    counts = f"{counted(lost.sum(), 'item')} got worse and {(~lost).sum():,} got better."
    yield f"{counts} {_steadiness(flips, one.benchmarks['steady_by_chance'])} --flips FILE writes them all."

    size = (flips["score_b"] - flips["score_a"]).abs()
    ordered = flips.assign(size=-size, place=flips.groupby(["benchmark", "change", "kind"]).cumcount())
    ordered = ordered[ordered["kind"] != "noise"].sort_values(["kind", "size", "place"], kind="stable")
    shown = pd.concat(
        [ordered[ordered["change"] == "lost"][:_MOST_LOST], ordered[ordered["change"] != "lost"][:_MOST_GAINED]]
    )
    columns = {"text": "text", "key": "key", "answer_a": "before", "answer_b": "after"}
    columns = {name: heading for name, heading in columns.items() if shown[name].notna().any()}
    rows = [[_flip_line(row), *(getattr(row, name) or "(none)" for name in columns)] for row in shown.itertuples()]
    if rows:
        yield Entries(["item", *columns.values()], rows)


def _steadiness(flips: pd.DataFrame, by_chance: pd.Series) -> str:
    kinds = flips["kind"].value_counts()
    if list(kinds.index) == ["untested"]:
        return "Without repeated trials on both sides, any of them may be noise."
    sentences = [f"Noise, since one side gives both results in repeated trials: {kinds.get('noise', 0):,}."]
    if by_chance.notna().any():
        steady = kinds.get("steady", 0)
        sentences.append(f"Steady: {steady:,}, where chance alone would give about {by_chance.sum():.1f}.")
    if "untested" in kinds:
        sentences.append(f"With too few trials to tell: {kinds['untested']:,}.")
    return " ".join(sentences)


def _flip_line(row: Any) -> str:
    trials = f", steady in {row.trials_a} and {row.trials_b} trials" if row.kind == "steady" else ""
    return f"{named(row.benchmark)} {named(row.item)}: {row.score_a:.3g} → {row.score_b:.3g}{trials}"


def _setups(one: Compared) -> Iterator[Block]:
    """A change that several benchmarks share is given once."""
    changes = one.setups.fillna("(unset)").groupby(["setting", "value_a", "value_b"], sort=False)["benchmark"]
    n_benchmarks = (one.benchmarks["n_items"] > 0).sum()
    rows = [[*change, "all" if len(where) == n_benchmarks else _some(where)] for change, where in changes]
    if rows:
        headings = ["setting", "before", "after", "benchmarks"][: 4 if n_benchmarks > 1 else 3]
        yield Listing(headings, [row[: len(headings)] for row in rows[:_MOST_SETTINGS]], n_names=4)
    if len(rows) > _MOST_SETTINGS:
        yield f"--format json has {len(rows) - _MOST_SETTINGS:,} more."


def _usage(one: Compared) -> Iterator[Block]:
    totals = one.usage.groupby("quantity", sort=False)[["value_a", "value_b", "n_items"]].sum()
    rows = []
    for quantity, before, after, n_items in totals.itertuples():
        digits = 2 if quantity == "cost" else 0
        values = [f"{value:,.{digits}f}" if value >= 1 or not value else f"{value:.2g}" for value in (before, after)]
        change = f"{after / before - 1:+.0%}".replace("-", "−") if before else ""
        rows.append([_QUANTITIES.get(quantity, quantity), f"{n_items:,}", *values, change])
    if rows:
        yield Listing(["in all", "on items", "before", "after", "change"], rows)


def _plans(plans: pd.DataFrame) -> Iterator[Block]:
    rows = []
    for benchmark, own in list(plans.groupby("benchmark", sort=False))[:_MOST_BENCHMARKS]:
        by_plan = {row.plan: row for row in own.itertuples()}
        now = by_plan["as run"]
        items = f"{by_plan['more items'].items:,}" if "more items" in by_plan else "enough"
        trials = f"{by_plan['more trials'].trials:,}" if "more trials" in by_plan else ""
        rows.append([named(benchmark), f"{now.items:,} × {now.trials}", f"{now.power:.0%}", items, trials])
    headings = ["benchmark", "items × trials", "finds it", "items needed", "or trials"]
    n_columns = 5 if (plans["plan"] == "more trials").any() else 4
    yield Listing(headings[:n_columns], [row[:n_columns] for row in rows])
    yield "That many would find it four times in five. Each benchmark is planned as if it were compared alone."
