"""Which items look broken or idle, and which difficulties the benchmark lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.display.life import room_left
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUSPECT = 0.5
# Negative items are worth a word when they pass this multiple of what chance gives, and a few more.
_TIMES_CHANCE = 1.5
_BEYOND_CHANCE = 2
_MANY_IDLE = 0.05
_LEVELS_SAID = 3
_NEXT_ITEMS = 100
_ERRORS_IN_95 = 1.96


def _say_faults(summary: pd.DataFrame) -> Iterator[Finding]:
    row = summary.iloc[0]
    if row["suspect_items"]:
        suspects = counted(row["suspect_items"], "item")
        yield Finding("warning", f"{suspects} of {row['n_items']:,} may be wrongly keyed or run backwards.")
    if row["negative_items"] > _TIMES_CHANCE * row["negative_by_chance"] + _BEYOND_CHANCE:
        negatives = counted(row["negative_items"], "item")
        yield Finding(
            "note", f"Stronger models do worse on {negatives}, against {row['negative_by_chance']:,} by chance."
        )
    idle = row["passed_by_all"] + row["passed_by_none"]
    if idle >= _MANY_IDLE * row["n_items"]:
        yield Finding("note", f"{idle / row['n_items']:.0%} of the items are passed by every model or by none.")


def _say_faults_left(levels: pd.DataFrame) -> Iterator[Finding]:
    text = f"Reviewers found a fault in {levels['n_faults'].sum():,} of {counted(levels['n_reviewed'].sum(), 'item')}."
    waiting = levels[levels["n_unreviewed"] > 0].sort_values("suspicion_from", ascending=False)
    known = waiting.dropna(subset="faults_left")
    for row in known.head(_LEVELS_SAID).itertuples():
        text += (
            f" Of the {row.n_unreviewed:,} unreviewed with a suspicion from {row.suspicion_from:g}, about "
            f"{row.faults_left:,.0f} are likely faulty ({row.low:,.0f} to {row.high:,.0f})."
        )
    if len(known) < len(waiting):
        n_unknown = waiting["n_unreviewed"].sum() - known["n_unreviewed"].sum()
        text += f" Too few verdicts bear on {counted(n_unknown, 'other item')}, so review a few of those at random."
    yield Finding("note", text)


def _say_next_in_queue(audited: pd.DataFrame) -> Iterator[Finding]:
    """Older fits lack these columns, and a fit without verdicts leaves them empty."""
    waiting = audited.reindex(columns=["review_rank", "fault_chance"]).astype(float).dropna()
    chances = waiting.nsmallest(_NEXT_ITEMS, "review_rank")["fault_chance"]
    if len(chances):
        faults = counted(round(chances.sum()), "fault")
        yield Finding("note", f"The next {counted(len(chances), 'item')} in the queue likely hold {faults}.")


def _say_reversals(pairs: pd.DataFrame) -> Iterator[Finding]:
    n_clear = (pairs["reversed"] & (pairs["even_gap"] < -_ERRORS_IN_95 * pairs["even_gap_se"])).sum()
    yield Finding(
        "note",
        f"The mix of easy and hard items could have decided the order of {counted(pairs['reversible'].sum(), 'pair')} "
        f"of leading models. With every difficulty counting alike, {pairs['reversed'].sum():,} swap, and {n_clear:,} "
        "of those by more than noise.",
    )


def _say_saturation(summary: pd.DataFrame) -> Iterator[Finding]:
    """A fit of an earlier release has no verdict, and its `saturated` meant something else."""
    row = summary.iloc[0]
    if pd.notna(row.get("verdict")):
        yield room_left(row["verdict"], row["headroom"])


def _say_widest_gap(summary: pd.DataFrame) -> Iterator[Finding]:
    """Only where the gap's whole interval lies above that of an ordinary benchmark."""
    row = summary.iloc[0]
    if row["max_gap_flagged"] and row["max_gap_draws_low"] > row["max_gap_baseline_high"]:
        yield Finding(
            "note",
            f"No item lies in {row['max_gap']:.0%} of the range of difficulty, "
            f"against {row['max_gap_baseline']:.0%} in an ordinary benchmark.",
        )


def _draw_item_quality(axes: Axes, tables: Tables) -> str:
    items = tables["item_audit"]
    suspect = items["suspicion"] > _SUSPECT
    marks.points(axes, items["pass_rate"][~suspect], items["item_rest_r"][~suspect], "Item")
    marks.points(axes, items["pass_rate"][suspect], items["item_rest_r"][suspect], "Suspect", marked=True)
    axes.axhline(0, color=marks.INK, linewidth=0.8)
    axes.set(xlabel="Pass rate", ylabel="Correlation with the other items")
    marks.legend(axes)
    return "Stronger models do worse on the items below the line. Items that all pass or fail are not drawn."


def _draw_gaps(axes: Axes, tables: Tables) -> str:
    gaps = tables["coverage_gaps"].sort_values("gap")
    gaps = gaps.assign(row=marks.rows(axes, [f"{width:.1%}" for width in gaps["width"]]))
    artefact = gaps["artefact"].astype(bool)
    _span_gaps(axes, gaps[~artefact], "Gap", colour=marks.BLUE)
    _span_gaps(axes, gaps[artefact], "Probably an artefact", colour="white", hatch="////")
    axes.set(xlim=(0, 1), xlabel="From the easiest item (0) to the hardest (1)", ylabel="Width")
    marks.legend(axes)
    usual = tables["difficulty_coverage"]["max_gap_baseline"].iloc[0]
    return f"The widest stretches with no item. In an ordinary benchmark of this size the widest is {usual:.0%}."


def _span_gaps(axes: Axes, gaps: pd.DataFrame, name: str, colour: str, hatch: str | None = None) -> None:
    if len(gaps):
        axes.barh(
            gaps["row"],
            gaps["width"],
            height=0.6,
            left=gaps["start"],
            color=colour,
            edgecolor=marks.BLUE,
            hatch=hatch,
            label=name,
        )


SENTENCES = (
    Sentences("benchmark_audit", _say_faults, place=60),
    Sentences("benchmark_audit", _say_saturation, place=62, unless="benchmark_life"),
    Sentences("faults_left", _say_faults_left, place=73),
    Sentences("item_audit", _say_next_in_queue, place=74),
    Sentences("difficulty_coverage", _say_widest_gap, place=130),
    Sentences("difficulty_reversals", _say_reversals, place=131),
)
CHARTS = (
    Chart("item_quality", "Item quality", _draw_item_quality, tables=("item_audit",), place=50),
    Chart(
        "gaps", "Gaps in difficulty", _draw_gaps, tables=("coverage_gaps", "difficulty_coverage"), place=60, height=2.6
    ),
)
