"""What an LLM, a scaffold or another attribute of a model is worth in points."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.display.plots import Axis, Plot, Rows
from itemlake.wording import counted

_COMBINATION = "combination"
_MOST_FACTORS = 3


def say_factors(factors: pd.DataFrame) -> Iterator[Finding]:
    known = factors.dropna(subset="sd_points").set_index("factor")["sd_points"]
    sizes = [f"the {named(name)} by {sd:.1f}" for name, sd in known.drop(_COMBINATION).nlargest(_MOST_FACTORS).items()]
    if sizes:
        yield Finding(
            "note",
            f"In points, a score is typically moved by {', by '.join(sizes)}, and by all else, such as how they suit "
            f"each other, by {known[_COMBINATION]:.1f}.",
        )


def say_effects(effects: pd.DataFrame) -> Iterator[Finding]:
    comparable = effects[effects["component"] == 1].dropna(subset="points")
    for factor, levels in list(comparable.groupby("factor", sort=False))[:_MOST_FACTORS]:
        name = named(factor)
        if len(levels) == 1:
            yield Finding("note", f"The {name} is worth {_worth(levels.iloc[0])} {levels['level'].iloc[0]}.")
            continue
        is_clear = (levels["points_low"] > 0) | (levels["points_high"] < 0)
        best, worst = levels.loc[levels["points"].idxmax()], levels.loc[levels["points"].idxmin()]
        yield Finding(
            "note",
            f"Against the average {name}, {named(best['level'])} is worth {_worth(best)} and {named(worst['level'])} "
            f"{_worth(worst)}. The interval leaves out 0 for {is_clear.sum():,} of {len(levels):,}.",
        )


def _worth(row: pd.Series) -> str:
    return f"{row['points']:+.1f} points ({row['points_low']:+.1f} to {row['points_high']:+.1f})".replace("-", "−")


def say_held_out(held_out: pd.DataFrame) -> Iterator[Finding]:
    own, plain = (
        100 * np.sqrt(((held_out[name] - held_out["score"]) ** 2).mean()) for name in ("predicted", "mean_of_level")
    )
    yield Finding(
        "fine" if own < plain else "note",
        f"Left out in turn, {counted(len(held_out), 'model')} were predicted to within {own:.1f} points, against "
        f"{plain:.1f} by the mean of the others with the same {named(held_out['mean_of'].iloc[0])}.",
    )


def say_features(effects: pd.DataFrame) -> Iterator[Finding]:
    flagged = effects[effects["flagged"]]
    if flagged.empty:
        kinds = " or ".join(map(named, effects["feature"].unique()))
        yield Finding(
            "fine", f"In {counted(len(effects), 'test')}, no group of models is clearly suited to one {kinds}."
        )
        return
    row = flagged.loc[flagged["p_value"].idxmin()]
    yield Finding(
        "note",
        f"The {named(row['factor'])} {named(row['level'])} does {abs(row['points']):.1f} points "
        f"{'better' if row['points'] > 0 else 'worse'} than its ability predicts where {named(row['feature'])} is "
        f"{named(row['value'])}. Such effects pass {len(flagged):,} of {counted(len(effects), 'test')}, and chance "
        "explains about one in twenty of those.",
    )


def plot_effects(tables: Tables) -> Plot:
    """Of the factor with the fewest levels, which is the one that a user chooses among."""
    effects = tables["ability_effects"]
    comparable = effects[effects["component"] == 1].dropna(subset="points")
    sizes = comparable["factor"].value_counts()
    if sizes.empty:
        return Plot("No factor can be told from the others. Run two levels of one factor with all else the same.")
    factor = (sizes[sizes > 1] if sizes.max() > 1 else sizes).idxmin()
    levels = comparable[comparable["factor"] == factor].nlargest(marks.MOST_ROWS, "n_models")
    levels = levels.sort_values("points", ascending=False)
    return Plot(
        "With the other factors held equal, and 95% intervals. A level that few models have is drawn towards 0.",
        [
            marks.vertical(0),
            *marks.intervals(levels["points"], levels["points_low"], levels["points_high"], levels["level"]),
        ],
        Axis(f"Points against the average {named(factor)}"),
        Rows(levels["level"]),
    )
