"""Who leads, and where on the scale of ability the items lie."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Mark, Plot, Style
from itemlake.display.points import Points
from itemlake.wording import counted

# Below this rank correlation with the plain averages, abilities measure something other than doing well.
_LEAST_AGREEMENT = 0.8
_FEWEST_MODELS_TO_CORRELATE = 5
# The item map spans at least this far on each side of 0.
_REACH = 5.0
_MOST_MODEL_TICKS = 200
_BINS = Style(marks.BLUE, opacity=0.6)


def _say_leaders(abilities: pd.DataFrame) -> Iterator[Finding]:
    models = ranking.best_first(abilities)
    if _strays_from_averages(models):
        yield Finding(
            "warning", "The abilities do not follow the models' averages, so they are no leaderboard.", gravity=0.3
        )
    else:
        yield ranking.who_leads(abilities)
        if ranking.is_filled(models, "leader_p_needed"):
            yield from _say_top_scorer(models)
            yield from ranking.say_precision(models)
    yield from ranking.say_components(abilities)


def _say_top_scorer(models: pd.DataFrame) -> Iterator[Finding]:
    """Why the model with the best average is not first, where it is not."""
    leader = models.iloc[0]
    if leader["score_rank"] == 1:
        return
    scorer = models[models["score_rank"] == 1].iloc[0]
    points = Points(are_shares=bool(models["observed_score"].between(0, 1).all()))
    fact = (
        f"{named(scorer['model'])} has the best average, {points.score(scorer['observed_score'])} to the leader's "
        f"{points.score(leader['observed_score'])}, but is ranked {scorer['rank']:,}."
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


def _say_other_order(abilities: pd.DataFrame, scores: pd.DataFrame) -> Iterator[Finding]:
    moves = (abilities["rank"] - abilities["model"].map(scores.set_index("model")["rank"])).abs()
    if moves.max() > 0:
        yield Finding(
            "note",
            "The SQL view `leaderboard` ranks by ability, which gives more weight to the items that tell strong models "
            f"from weak ones. That moves a typical model by {counted(moves.median(), 'place')}, and one by "
            f"{moves.max():,.0f}. `model_scores` has the ranks by score.",
        )


def _plot_leaderboard(tables: Tables) -> Plot:
    plot = ranking.plot(tables["abilities"], "Ability")
    top = ranking.best_first(tables["abilities"]).head(marks.MOST_ROWS)
    if not ranking.is_filled(top, "subtask_low"):
        return replace(plot, reading=f"{plot.reading} The intervals are for more items like these.")
    return replace(
        plot,
        reading=f"{plot.reading} A thick interval is for more items of these subtasks, and a thin one for others.",
        marks=[marks.spans(top["subtask_low"], top["subtask_high"], marks.RULE), *plot.marks],
    )


def _plot_item_map(tables: Tables) -> Plot:
    """Items, models and the test's information, on their one scale. Each component has a scale of its own."""
    items = ranking.largest_component(tables["item_parameters"])
    theta = ranking.largest_component(tables["abilities"])["theta"]
    curve = tables["test_information"].query("subtask == '(all)'").sort_values("theta")
    span = Axis("Difficulty and ability", low=min(-_REACH, theta.min() - 0.5), high=max(_REACH, theta.max() + 0.5))
    shown = items[items["difficulty"].between(span.low, span.high)]

    if items["discrimination"].nunique() == 1:
        heights, edges = np.histogram(shown["difficulty"], bins=40)
        of_items = [Mark("boxes", _BINS, edges[:-1], 0 * heights, x2=edges[1:], y2=heights, label="Items")]
        title = "Items"
    else:
        heights = shown["discrimination"].to_numpy()
        sides = [("Items", shown[heights >= 0], marks.DOT), ("Backwards", shown[heights < 0], marks.CROSS)]
        of_items = [
            marks.points(own["difficulty"], own["discrimination"], name, own["item"], style)
            for name, own, style in sides
        ]
        title = "Discrimination"
    top = heights.max(initial=1)
    foot = heights.min(initial=0)
    # Quantiles stand in for a large panel.
    ticks = np.quantile(theta, np.linspace(0, 1, min(len(theta), _MOST_MODEL_TICKS)))
    of_models = marks.uprights(ticks, np.full(len(ticks), foot - 0.05 * top), np.full(len(ticks), foot))
    precision = top * curve["information"] / curve["information"].max()

    reading = (
        "Ability is a model's level, on a scale where the average is 0. An item's difficulty is "
        "the ability that passes "
        "it half of the time, and its discrimination is how sharply it parts the models on either side. The benchmark "
        f"measures best at an ability of {_peak(curve)}."
    )
    if len(shown) < len(items):
        reading += f" Beyond these axes: {counted(len(items) - len(shown), 'item')}."
    if len(theta) < len(tables["abilities"]):
        reading += " The models and items are those of the largest group."
    of_curve = Mark("line", Style(marks.INK), curve["theta"], precision, label="Precision")
    return Plot(reading, [*of_items, replace(of_models, label="Models"), of_curve], span, Axis(title), "item")


def _peak(curve: pd.DataFrame) -> str:
    """The ability with the most information. At an end of the curve, the true peak may lie beyond it."""
    best = int(curve["information"].argmax())
    ability = f"{curve['theta'].iloc[best]:.1f}"
    if best == len(curve) - 1:
        return f"{ability} or above"
    if best == 0:
        return f"{ability} or below"
    return ability


SENTENCES = (
    Sentences(
        "abilities", _say_leaders, place=10, topic="leaders", rests_on=ranking.CLAIMS, unless=ranking.ranks_by_score
    ),
    Sentences(
        "abilities",
        _say_other_order,
        place=144,
        also=("model_scores",),
        unless=lambda tables: not ranking.ranks_by_score(tables),
    ),
    Sentences("item_parameters", _say_item_errors, place=145, rests_on=("item_coverage",)),
)
CHARTS = (
    Chart("leaderboard", "Leaderboard", _plot_leaderboard, tables=("abilities",), place=10, topic=None, height=4.4),
    Chart(
        "item_map",
        "Item map",
        _plot_item_map,
        tables=("item_parameters", "test_information", "abilities"),
        place=40,
        height=4.4,
    ),
)
