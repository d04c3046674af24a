"""A benchmark's one ranking, as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.ranking import is_filled, is_tied_with_leader, ranks_by_score
from itemlake.report.listings import Column, Listing, interval

_MOST_GROUPS = 8
_STANDING = ["model", "rank", "rank_low", "rank_high", "component"]


@dataclass(frozen=True)
class Units:
    """Scores from 0 to 1 are shown in points, and others as they are."""

    factor: float = 1
    digits: int = 2


POINTS = Units(100, 1)


@dataclass(frozen=True)
class Leaderboard:
    # The lake's table that it comes from.
    source: str
    # From the best down: the standings, `tied`, and `score`, `low` and `high` as they are shown. Then any further ones.
    rows: pd.DataFrame
    heading: str
    digits: int
    note: str
    further: Sequence[str] = ()


def leaderboard_of(tables: Tables, units: Units) -> Leaderboard | None:
    if ranks_by_score(tables) or (has(tables, "model_scores") and not has(tables, "abilities")):
        table = tables["model_scores"]
        rows = _rows(table, units.factor * table[["score", "low", "high"]])
        return Leaderboard("model_scores", rows, "Score", units.digits, "A score is the mean over the items.")
    if has(tables, "abilities"):
        return _by_ability(tables, units)
    for name, ends, heading, digits, note in _OTHERS:
        if has(tables, name):
            table = tables[name]
            rows = _rows(table, table[ends].set_axis(["score", "low", "high"], axis=1))
            return Leaderboard(name, rows, heading, digits, note)
    return None


_OTHERS = (
    ("ratings", ["elo", "elo_low", "elo_high"], "Rating", 0, "A lead of 100 wins 64% of the votes between two models."),
    ("joint_abilities", ["theta", "low", "high"], "Ability", 2, "Ability joins every source. The average model has 0."),
    ("capability_index", ["theta", "low", "high"], "Capability", 2, "The intervals are for other benchmarks."),
)


def _by_ability(tables: Tables, units: Units) -> Leaderboard:
    table = tables["abilities"]
    shown = {"score": table["expected_score"], "Average": table["observed_score"]}
    if has(tables, "adjusted_scores") and tables["adjusted_scores"]["coverage"].min() < 1:
        shown["Adjusted"] = table["model"].map(tables["adjusted_scores"].set_index("model")["dr"])
    note = (
        "Ranks go by ability, which allows for how hard and how telling each model's items were. The score is what "
        "that ability would get on all the items, and the average is over those that the model met."
    )
    if "Adjusted" in shown:
        note += " The adjusted score keeps the model's own results, and predicts only the missing ones."
    rows = _rows(table, units.factor * pd.DataFrame(shown))
    return Leaderboard("abilities", rows, "Score", units.digits, note, further=list(shown)[1:])


def _rows(table: pd.DataFrame, shown: pd.DataFrame) -> pd.DataFrame:
    rows = table.reindex(columns=_STANDING).join(shown.astype(float)).fillna({"component": 1})
    has_verdicts = is_filled(table, "tied_with_leader") or is_filled(table, "tier")
    rows["tied"] = is_tied_with_leader(table) if has_verdicts else None
    return rows.sort_values(["component", "rank"], kind="stable", ignore_index=True)


def listings_of(board: Leaderboard, origin: str) -> Iterator[Listing]:
    """One for each component, since models of different components cannot be compared."""
    n_groups = board.rows["component"].nunique()
    for group, rows in list(board.rows.groupby("component"))[:_MOST_GROUPS]:
        columns = [Column("Model", rows["model"], link="model"), Column(board.heading, rows["score"], board.digits)]
        notes = [board.note]
        if is_filled(rows, "low"):
            columns.append(interval(rows["low"], rows["high"], board.digits, centre=rows["score"]))
        columns += [Column(name, rows[name], board.digits, is_minor=True) for name in board.further]
        if is_filled(rows, "rank"):
            columns.insert(0, Column("Rank", rows["rank"], 0))
        if is_filled(rows, "rank_low"):
            columns.append(Column("Possible ranks", rows["rank_low"], 0, upper=rows["rank_high"]))
            notes.append("The possible ranks are those that a model could hold on more items like these.")
        if is_filled(rows, "tied"):
            verdicts = ["", *rows["tied"][1:].map({True: "tied", False: "behind"})]
            columns.append(Column("To first", verdicts, link="rival"))
            notes.append("A model is tied if it cannot be told from the first.")
        if group == _MOST_GROUPS < n_groups:
            notes.append("The smaller groups are in the lake.")
        title = "" if n_groups == 1 else f"Group {group:.0f} of {n_groups}"
        name = "models" if group == 1 else f"models{group:.0f}"
        yield Listing(name, title, columns, " ".join([*notes, f"From {origin}."]), rows["tied"])
