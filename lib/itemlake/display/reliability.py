"""Whether the ranking is reliable, where the noise comes from, and what another design would give."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Level, Sentences, named
from itemlake.display.points import Points
from itemlake.wording import FEW_MODELS, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The number of the decision on the ranking as a whole.
_WHOLE_RANKING = 1
_VERDICTS: dict[str, tuple[Level, str]] = {
    "yes": ("fine", "is"),
    "no": ("warning", "is not"),
    "uncertain": ("note", "may not be"),
}
# A design has a column `n_FACET` for each facet. These have the first claim on the chart, in this order.
_USUAL_SIZES = ("n_item", "n_model", "n_judge", "n_condition", "n_repeat")


def _say_verdict(decisions: pd.DataFrame) -> Iterator[Finding]:
    row = decisions.set_index("decision").loc[_WHOLE_RANKING]
    level, verb = _VERDICTS[row["verdict"]]
    figure = f"{row['estimate']:.2f} ({row['low']:.2f} to {row['high']:.2f} for other models like these)"
    yield Finding(level, f"The ranking as a whole {verb} reliable: Eρ² = {figure}. {row['action']}")


def _draw_components(axes: Axes, tables: Tables) -> str:
    components = tables["variance_components"]
    total = components["variance"].sum()
    low = components["low"] / total
    high = (components["high"] / total).clip(upper=1)
    at = marks.rows(axes, components["component"])
    marks.bars(axes, at, components["share"].fillna(0))
    axes.hlines(at, low, high, color=marks.INK, linewidth=1)
    for row in at[~components["identified"].to_numpy(dtype=bool)]:
        axes.text(0, row, " not identified", va="center", fontsize=marks.SMALL_TEXT)
    marks.shares_as_percentages(axes)
    axes.set_xlabel("Share of one score's variance")
    return f"On the {components['scale'].iloc[0]} scale, with 95% intervals. Averaging shrinks all but the first."


def _draw_decision_study(axes: Axes, tables: Tables) -> str:
    """The first size that the plans vary runs along the axis, and the second makes the lines."""
    from matplotlib.ticker import ScalarFormatter

    designs = _with_all_items(tables["study_designs"].dropna(axis=1, how="all"))
    observed = designs[designs["kind"] == "observed"].iloc[0]
    plans = designs[designs["kind"] == "grid"]
    varied = _varied_sizes(plans)
    along = varied[0] if varied else _sizes(designs)[0]
    # A chart has room for two sizes, so any others stay as they were observed.
    for size in varied[2:]:
        plans = plans[plans[size] == round(observed[size])]

    lines = _lines_by(plans, varied[1]) if len(varied) > 1 else [("Planned", plans)]
    for (name, line), style in zip(lines, marks.LINE_STYLES, strict=False):
        ordered = line.sort_values(along)
        marks.line(axes, ordered[along], ordered["generalizability"], style, name, marker_size=3.5)
    axes.vlines(observed[along], observed["generalizability_low"], observed["generalizability_high"], color=marks.INK)
    axes.plot(observed[along], observed["generalizability"], "*", color=marks.INK, markersize=12, label="Observed")

    axes.set(xscale="log", xlabel=f"{_facet(along).capitalize()}s", ylabel="Generalizability, Eρ²", ylim=(None, 1.01))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    marks.legend(axes, columns=4)
    return f"How reliable the ranking would be if all models met the same items. Observed: {observed['design']}."


def _with_all_items(designs: pd.DataFrame) -> pd.DataFrame:
    """The table counts items within one subtask, and the axis counts them all."""
    if "n_item" not in designs or "n_subtask" not in designs:
        return designs
    return designs.assign(n_item=designs["n_item"] * designs["n_subtask"])


def _sizes(designs: pd.DataFrame) -> list[str]:
    return [column for column in designs if column.startswith("n_")]


def _facet(size: str) -> str:
    return size.removeprefix("n_")


def _varied_sizes(plans: pd.DataFrame) -> list[str]:
    usual = [size for size in _USUAL_SIZES if size in plans]
    others = [size for size in _sizes(plans) if size not in usual]
    return [size for size in usual + others if plans[size].nunique() > 1]


def _lines_by(plans: pd.DataFrame, size: str) -> list[tuple[str, pd.DataFrame]]:
    """The plans at each value of the size, under a name such as "3 judges"."""
    lines = []
    for count, line in plans.groupby(size):
        ending = "" if count == 1 else "s"
        lines.append((f"{count:g} {_facet(size)}{ending}", line))
    return lines


def _say_trial_noise(models: pd.DataFrame) -> Iterator[Finding]:
    if models["model"].nunique() > FEW_MODELS or models["within"].isna().all():
        return
    # Two runs differ with twice the variance of one.
    reach = 1.96 * np.sqrt(2 * models["within"] / models["n_items"])
    noisiest = models.loc[reach.idxmax()]
    points = Points(are_shares=bool(models["mean_score"].between(0, 1).all()))
    whose = f"{named(noisiest['model'])}{', the noisiest,' if len(models) > 1 else ''}"
    text = f"Two single runs of {whose} on these items differ by up to {points.amount(reach.max())}, 19 times in 20."
    yield Finding("note", text)


def _say_samples(trials: pd.DataFrame) -> Iterator[Finding]:
    """Older fits lack these columns."""
    known = trials.reindex(columns=["temperature", "k_star"]).astype(float).dropna()
    medians = known[known["temperature"] > 0].groupby("temperature")["k_star"].median()
    if len(medians):
        counts = listed([f"{np.ceil(count):.0f} at temperature {degree:g}" for degree, count in medians.items()], 5)
        yield Finding("note", f"The samples of each item worth drawing, by our reading of K*, are {counts}.")


SENTENCES = (
    Sentences("trial_variance", _say_samples, place=133),
    Sentences("trial_variance", _say_trial_noise, place=15),
    Sentences("reliability_decisions", _say_verdict, place=40, rests_on=("reliability_agreement",)),
)
CHARTS = (
    Chart("components", "Variance components", _draw_components, tables=("variance_components",), place=110),
    Chart("decision_study", "Decision study", _draw_decision_study, tables=("study_designs",), place=120),
)
