"""Who leads, and where on the scale of ability the items lie."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Below this rank correlation with the plain averages, abilities measure something other than doing well.
_LEAST_AGREEMENT = 0.8
_FEWEST_MODELS_TO_CORRELATE = 5
# The item map spans at least this far on each side of 0.
_REACH = 5.0
_MOST_MODEL_TICKS = 200


def _say_leaders(abilities: pd.DataFrame) -> Iterator[Finding]:
    models = ranking.best_first(abilities)
    if _strays_from_averages(models):
        yield Finding("warning", "The abilities do not follow the models' averages, so they are no leaderboard.")
    else:
        yield ranking.who_leads(abilities)
        if ranking.is_filled(models, "leader_p_needed"):
            yield from _say_top_scorer(models)
            yield from _say_precision(models)
    yield from ranking.say_components(abilities)


def _say_top_scorer(models: pd.DataFrame) -> Iterator[Finding]:
    """Why the model with the best average is not first, where it is not."""
    leader = models.iloc[0]
    if leader["score_rank"] == 1:
        return
    scorer = models[models["score_rank"] == 1].iloc[0]
    fact = (
        f"{named(scorer['model'])} has the best average, {scorer['observed_score']:.3f} to the leader's "
        f"{leader['observed_score']:.3f}, but is ranked {scorer['rank']:,}."
    )
    shared = scorer["leader_shared_items"]
    if shared == scorer["n_items"] == leader["n_items"]:
        reason = (
            "Ranks go by ability, which gives more weight to the items that tell strong models from weak ones, and its "
            "extra points came on items with less."
        )
    else:
        reason = (
            f"It met {counted(scorer['n_items'], 'item')} and the leader {leader['n_items']:,}, with {shared:,.0f} in "
            "common. Ranks go by ability, which allows for how hard and how telling each model's items were."
        )
    is_paired = scorer["leader_test"] != "abilities"
    if is_paired and scorer["leader_gap"] < 0 and scorer["leader_p_value"] <= scorer["leader_p_needed"]:
        yield Finding("warning", f"{fact} {reason} On the items that both met, it is clearly ahead of the leader.")
    else:
        yield Finding("note", f"{fact} {reason}")


def _say_precision(models: pd.DataFrame) -> Iterator[Finding]:
    places = (models["rank_high"] - models["rank_low"] + 1).median()
    spread = f"On more items like these, a typical model could hold any of {places:,.0f} ranks."
    if places < 2:
        spread = "On more items like these, a typical model would keep its rank."
    tiers = models["tier"].max()
    if tiers == 1:
        yield Finding("note", f"{spread} No gap is clear enough to part the models into tiers.")
    else:
        yield Finding("note", f"{spread} Clear gaps part the models into {tiers:,} tiers.")


def _say_item_errors(items: pd.DataFrame) -> Iterator[Finding]:
    error = items["difficulty_se"].median()
    if pd.notna(error):
        yield Finding("fine", f"A typical item's difficulty is known to ± {2 * error:.2f} on the scale of ability.")


def _strays_from_averages(abilities: pd.DataFrame) -> bool:
    if len(abilities) < _FEWEST_MODELS_TO_CORRELATE:
        return False
    # Averages over very different numbers of items need not agree with anything.
    if abilities["n_items"].min() <= abilities["n_items"].max() / 2:
        return False
    ranks = abilities[["theta", "observed_score"]].rank()
    return abs(ranks.corr().iloc[0, 1]) < _LEAST_AGREEMENT


def _draw_leaderboard(axes: Axes, tables: Tables) -> str:
    reading = ranking.draw(axes, tables["abilities"], "Ability")
    top = ranking.best_first(tables["abilities"]).head(marks.MOST_ROWS)
    if not ranking.is_filled(top, "subtask_low"):
        return f"{reading} The intervals are for more items like these."
    axes.hlines(range(len(top)), top["subtask_low"], top["subtask_high"], color=marks.INK, linewidth=0.6, zorder=1)
    return f"{reading} A thick interval is for more items of these subtasks, and a thin one for other subtasks."


def _draw_item_map(axes: Axes, tables: Tables) -> str:
    """Items, models and the test's information, on their one scale. Each component has a scale of its own."""
    items = ranking.largest_component(tables["item_parameters"])
    theta = ranking.largest_component(tables["abilities"])["theta"]
    curve = tables["test_information"].query("subtask == '(all)'").sort_values("theta")
    low = min(-_REACH, theta.min() - 0.5)
    high = max(_REACH, theta.max() + 0.5)
    shown = items[items["difficulty"].between(low, high)]

    if items["discrimination"].nunique() == 1:
        axes.hist(shown["difficulty"], bins=40, range=(low, high), color=marks.BLUE, alpha=0.6, label="Items")
        axes.set_ylabel("Items")
    else:
        _scatter_items(axes, shown)
    _tick_models(axes, theta)
    _trace_information(axes, curve)
    axes.set(xlabel="Difficulty and ability", xlim=(low, high))
    marks.legend(axes, columns=4)

    reading = f"The benchmark measures best at an ability of {_peak(curve)}."
    if len(shown) < len(items):
        reading += f" Beyond these axes: {counted(len(items) - len(shown), 'item')}."
    if len(theta) < len(tables["abilities"]):
        reading += " The models and items are those of the largest group."
    return reading


def _scatter_items(axes: Axes, items: pd.DataFrame) -> None:
    backwards = items["discrimination"] < 0
    marks.points(axes, items["difficulty"][~backwards], items["discrimination"][~backwards], "Items")
    marks.points(axes, items["difficulty"][backwards], items["discrimination"][backwards], "Backwards", marked=True)
    axes.set_ylabel("Discrimination")


def _tick_models(axes: Axes, theta: pd.Series) -> None:
    """Along the foot of the chart. Quantiles stand in for a large panel."""
    count = min(len(theta), _MOST_MODEL_TICKS)
    ticks = np.quantile(theta, np.linspace(0, 1, count))
    heights = np.full(count, 0.015)
    axes.plot(ticks, heights, "|", color=marks.INK, alpha=0.5, transform=axes.get_xaxis_transform(), label="Models")


def _trace_information(axes: Axes, curve: pd.DataFrame) -> None:
    twin = axes.twinx()
    twin.plot(curve["theta"], curve["information"], color=marks.INK)
    twin.set(ylabel="Test information", ylim=(0, None))
    # The legend lists only what is on the first axes.
    axes.plot([], [], color=marks.INK, label="Information")


def _peak(curve: pd.DataFrame) -> str:
    """The ability with the most information. At an end of the curve, the true peak may lie beyond it."""
    best = int(curve["information"].argmax())
    ability = f"{curve['theta'].iloc[best]:.1f}"
    if best == len(curve) - 1:
        return f"{ability} or above"
    if best == 0:
        return f"{ability} or below"
    return ability


_CLAIMS = ("ability_coverage", "rank_range_coverage", "behind_leader_repeats")
SENTENCES = (
    Sentences("abilities", _say_leaders, place=10, rests_on=_CLAIMS),
    Sentences("item_parameters", _say_item_errors, place=145, rests_on=("item_coverage",)),
)
CHARTS = (
    Chart("leaderboard", "Leaderboard", _draw_leaderboard, tables=("abilities",), place=10, height=4.4),
    Chart(
        "item_map",
        "Item map",
        _draw_item_map,
        tables=("item_parameters", "test_information", "abilities"),
        place=40,
        height=4.4,
    ),
)
