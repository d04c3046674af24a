"""What every leaderboard shares: who leads, who cannot be told from the leader, and the ranks that each could hold.

Models of different components never met, so only the first component, which is the largest, is shown. Rows that were
stored before `tied_with_leader` existed say the same by their first tier, with no correction.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, has, marks
from itemlake.display.declarations import Finding, named
from itemlake.display.plots import Axis, Mark, Plot, Rows
from itemlake.wording import FEW_MODELS, counted

CLAIMS = ("ability_coverage", "rank_range_coverage", "behind_leader_repeats")
_MOST_RIVALS_NAMED = 3


def largest_component(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["component"] == 1] if "component" in table else table


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    """The largest component, from its leader down."""
    return largest_component(table).sort_values(["rank", "model"], kind="stable")


def is_filled(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def is_tied_with_leader(table: pd.DataFrame) -> pd.Series:
    """True of the leader too."""
    tied = table["tied_with_leader"] if is_filled(table, "tied_with_leader") else table["tier"] == 1
    return tied.astype("boolean").fillna(False).astype(bool)


def what_is_corrected(models: pd.DataFrame) -> str:
    """A sentence on the verdicts of one component."""
    if not is_filled(models, "tied_with_leader"):
        return "This fit is from an earlier version, which corrected for no number of comparisons."
    return f"The tests are at 5%, corrected over each model's {counted(len(models) - 1, 'comparison')}."


def say_components(table: pd.DataFrame) -> Iterator[Finding]:
    if "component" not in table:
        return
    count = table["component"].max()
    if count > 1:
        text = f"The models fall into {count} groups that cannot be compared, so each is ranked apart."
        yield Finding("warning", f"{text} Run a few models of each group on the same items.", gravity=0.1)


def ranks_by_score(tables: Tables) -> bool:
    """Where the models met the same items, their plain scores are the one ranking that a page speaks of."""
    return has(tables, "model_scores") and is_filled(tables["model_scores"], "rank")


def who_leads(table: pd.DataFrame, opening: str = "") -> Finding:
    models = best_first(table)
    if len(models) < len(table):
        opening += "In the largest group: "
    leader = named(models["model"].iloc[0])
    others = models.iloc[1:]
    rivals = others["model"][is_tied_with_leader(others)]
    corrected = what_is_corrected(models)
    if others.empty:
        return Finding("warning", f"{opening}{leader} has no other model to be compared with.")
    if len(rivals) == len(others):
        text = f"None of the {len(models):,} models is clearly below the leader, {leader}. It would take more items."
        return Finding("warning", opening + text, detail=corrected, gravity=0.4 * (len(models) > FEW_MODELS))
    if len(rivals):
        text = (
            f"{leader} is first of {len(models):,}, and its rank could be {_rank_range(models.iloc[0], ' to ')}. "
            f"It cannot be told from {counted(len(rivals), 'other')}: {_some(rivals)}."
        )
        return Finding("note", opening + text, detail=corrected)
    return Finding("fine", f"{opening}{leader} is clearly ahead of {counted(len(others), 'other')}.", detail=corrected)


def say_precision(models: pd.DataFrame) -> Iterator[Finding]:
    places = (models["rank_high"] - models["rank_low"] + 1).median()
    spread = f"On more items like these, a typical model could hold any of {places:,.0f} ranks."
    if places < 2:
        spread = "On more items like these, a typical model would keep its rank."
    tiers = models["tier"].max()
    if tiers == 1:
        yield Finding("note", f"{spread} No gap is clear enough to part the models into tiers.")
    else:
        yield Finding("note", f"{spread} Clear gaps part the models into {tiers:,.0f} tiers.")


def _some(names: pd.Series) -> str:
    shown = ", ".join(named(name) for name in names[:_MOST_RIVALS_NAMED])
    unnamed = len(names) - _MOST_RIVALS_NAMED
    return f"{shown} and {unnamed:,} more" if unnamed > 0 else shown


def _rank_range(model: pd.Series, between: str) -> str:
    if model["rank_low"] == model["rank_high"]:
        return f"{model['rank_low']:,.0f}"
    return f"{model['rank_low']:,.0f}{between}{model['rank_high']:,.0f}"


def plot(table: pd.DataFrame, scale: str, value: str = "theta", low: str = "low", high: str = "high") -> Plot:
    """`scale` names the axis, and the rest name the table's columns."""
    models = best_first(table)
    top = models.head(marks.MOST_ROWS)
    is_tied = is_tied_with_leader(top).to_numpy()
    tied_rows = np.flatnonzero(is_tied)
    ranks = [
        _rank_range(model, "–") + ("*" if tied else "")
        for (_, model), tied in zip(top.iterrows(), is_tied, strict=True)
    ]
    group = " in the largest group" if len(models) < len(table) else ""
    return Plot(
        f"The top {len(top)} of {len(models):,}{group}, with 95% intervals and the ranks that each could hold. Those "
        f"on grey, with a star, cannot be told to be behind the leader. {what_is_corrected(models)}",
        [
            Mark("boxes", marks.SHADE, y=tied_rows - 0.5, y2=tied_rows + 0.5),
            *marks.intervals(top[value], top[low], top[high], top["model"]),
        ],
        Axis(scale),
        Rows(top["model"], ranks),
        leads_to="model",
    )
