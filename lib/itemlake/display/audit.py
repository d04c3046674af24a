"""Which items look broken or idle, and which difficulties the benchmark lacks."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, has, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.display.life import room_left
from itemlake.display.plots import Axis, Plot, Rows, Style
from itemlake.wording import counted

_SUSPECT = 0.5
# Negative items are worth a word when they pass this multiple of what chance gives, and a few more.
_TIMES_CHANCE = 1.5
_BEYOND_CHANCE = 2
_MANY_IDLE = 0.05
_MANY_SUSPECTS = 0.01
_LEVELS_SAID = 3
_NEXT_ITEMS = 100
_ERRORS_IN_95 = 1.96


def _say_suspects(audited: pd.DataFrame) -> Iterator[Finding]:
    """A key is spoken of only where the models' answers point to another."""
    suspects = audited[(audited["suspicion"] > _SUSPECT) & audited["review_rank"].notna()]
    if suspects.empty:
        reviewed = "unreviewed " if audited["review_rank"].isna().any() else ""
        yield Finding("fine", f"No {reviewed}item looks broken.")
        return
    share = len(suspects) / len(audited)
    n_rivals = (suspects["leading_wrong_share"] > suspects["pass_rate"]).sum()
    if n_rivals:
        where = "There" if n_rivals == len(suspects) else f"On {n_rivals:,} of them"
        why = f"{where}, more models agree on one wrong answer than give the key. Check those keys."
    else:
        why = "Weak models pass there where strong ones fail. Check the wording and the grading."
    text = f"{_some_items(len(suspects), len(audited))} may be broken. {why}"
    yield Finding("warning" if share >= _MANY_SUSPECTS else "note", text, gravity=share, flag="suspect")


def _some_items(count: int, total: int) -> str:
    share = f"{count / total:.0%}" if count >= total / 10 else f"{count / total:.1%}"
    return f"{counted(count, 'item')} of {total:,} ({share})"


def _say_weak_items(summary: pd.DataFrame) -> Iterator[Finding]:
    row = summary.iloc[0]
    if row["negative_items"] > _TIMES_CHANCE * row["negative_by_chance"] + _BEYOND_CHANCE:
        negatives = counted(row["negative_items"], "item")
        text = (
            f"Stronger models do worse on {negatives}, if only a little, against "
            f"{row['negative_by_chance']:,} by chance."
        )
        yield Finding("note", text, flag="backwards")
    idle = row["passed_by_all"] + row["passed_by_none"]
    if idle >= _MANY_IDLE * row["n_items"]:
        yield Finding(
            "note",
            f"{idle / row['n_items']:.0%} of the items are passed by every model or by none, so they part no two.",
            flag="unanimous",
        )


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


def _plot_item_quality(tables: Tables) -> Plot:
    items = tables["item_audit"]
    is_suspect = items["suspicion"] > _SUSPECT
    is_unanimous = items["item_rest_r"].isna()
    kinds = [
        ("Item", items[~is_suspect & ~is_unanimous], marks.DOT),
        ("All models alike", items[~is_suspect & is_unanimous], Style(marks.INK, "square", width=5)),
        ("Suspect", items[is_suspect], marks.CROSS),
    ]
    drawn = [
        marks.points(own["pass_rate"], own["item_rest_r"].fillna(0), name, own["item"], style)
        for name, own, style in kinds
    ]
    reading = "Higher items are passed more by stronger models, as they should be. Below the line, they do worse."
    if is_unanimous.any():
        reading += f" On the line are the items on which all models score alike ({is_unanimous.sum():,})."
    return Plot(
        reading,
        [marks.horizontal(0), *drawn],
        Axis("Mean score", "share"),
        Axis("Correlation with the other items"),
        leads_to="item",
    )


def _plot_gaps(tables: Tables) -> Plot:
    gaps = tables["coverage_gaps"].sort_values("gap", ignore_index=True)
    is_artefact = gaps["artefact"].astype(bool)
    kinds = [("Gap", gaps[~is_artefact], Style(marks.BLUE)), ("Probably an artefact", gaps[is_artefact], marks.SHADE)]
    usual = tables["difficulty_coverage"]["max_gap_baseline"].iloc[0]
    return Plot(
        "The widest stretches of difficulty with no item. In an ordinary benchmark of this size "
        f"the widest is {usual:.0%}.",
        [marks.boxes(own["start"], own["stop"], own.index, style, name) for name, own, style in kinds],
        Axis("From the easiest item (0) to the hardest (1)", low=0, high=1),
        Rows([f"{width:.1%} wide" for width in gaps["width"]]),
    )


SENTENCES = (
    Sentences("item_audit", _say_suspects, place=59, topic="items"),
    Sentences("benchmark_audit", _say_weak_items, place=60, topic="items"),
    Sentences(
        "benchmark_audit", _say_saturation, place=62, topic="room", unless=lambda tables: has(tables, "benchmark_life")
    ),
    Sentences("faults_left", _say_faults_left, place=73, topic="items"),
    Sentences("item_audit", _say_next_in_queue, place=74, topic="items"),
    Sentences("difficulty_coverage", _say_widest_gap, place=130),
    Sentences("difficulty_reversals", _say_reversals, place=131),
)
CHARTS = (
    Chart("item_quality", "Item quality", _plot_item_quality, tables=("item_audit",), place=50, topic="items"),
    Chart(
        "gaps", "Gaps in difficulty", _plot_gaps, tables=("coverage_gaps", "difficulty_coverage"), place=60, height=2.6
    ),
)
