"""Whether the ranking is reliable, where the noise comes from, and what another design would give."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Level, Sentences, named
from itemlake.display.plots import Axis, Mark, Plot, Rows, Style
from itemlake.display.points import Points
from itemlake.wording import FEW_MODELS, counted, listed

# The numbers of two of the five decisions.
_WHOLE_RANKING = 1
_PURCHASE = 5
_VERDICTS: dict[str, tuple[Level, str, float]] = {
    "yes": ("fine", "is", 0.0),
    "no": ("warning", "is not", 0.3),
    "uncertain": ("note", "may not be", 0.02),
}
# A design has a column `n_FACET` for each facet. These have the first claim on the chart, in this order.
_USUAL_SIZES = ("n_item", "n_model", "n_judge", "n_condition", "n_repeat")


def _say_verdict(decisions: pd.DataFrame) -> Iterator[Finding]:
    by_number = decisions.set_index("decision")
    row = by_number.loc[_WHOLE_RANKING]
    level, verb, gravity = _VERDICTS[row["verdict"]]
    text = (
        f"The ranking as a whole {verb} reliable: {row['estimate']:.1%} of the differences between the scores is real, "
        "and the rest is noise."
    )
    purchase = by_number.loc[_PURCHASE]
    if purchase["verdict"] in ("more", "out of reach"):
        text += f" What it would take: {purchase['action']}"
    elif row["verdict"] != "yes":
        text += f" For other models like these it could be as low as {row['low']:.0%}, so more models would settle it."
    detail = (
        f"That share of the variance is the generalizability coefficient, Eρ² = {row['estimate']:.3f} "
        f"({row['low']:.3f} to {row['high']:.3f} for other models like these). {row['action']}"
    )
    yield Finding(level, text, detail=detail, gravity=gravity)


def _say_judges_needed(designs: pd.DataFrame) -> Iterator[Finding]:
    """With every other size as it is."""
    designs = designs.dropna(axis=1, how="all")
    observed = designs[designs["kind"] == "observed"].iloc[0]
    plans = designs[designs["kind"] == "grid"]
    if "n_judge" not in designs or plans["n_judge"].nunique() < 2:
        return
    for size in set(_varied_sizes(plans)) - {"n_judge"}:
        distance = (plans[size] - observed[size]).abs()
        plans = plans[distance == distance.min()]
    enough = plans[plans["meets_goal"].astype(bool)].sort_values("n_judge")
    now = f"There are {observed['n_judge']:,.0f} now."
    if enough.empty:
        yield Finding(
            "note", f"On these items, even {plans['n_judge'].max():,.0f} judges give no reliable ranking. {now}"
        )
    else:
        least = enough.iloc[0]
        yield Finding(
            "note",
            f"With all else as it is, a reliable ranking likely takes {counted(least['n_judge'], 'judge')} like these. "
            f"That gives a reliability of {least['generalizability']:.0%}, which could be as low as "
            f"{least['generalizability_low']:.0%}. {now}",
            detail=f"The design is {least['design']}.",
        )


def _plot_components(tables: Tables) -> Plot:
    components = tables["variance_components"]
    total = components["variance"].sum()
    names = components["component"].str.replace(":", " with ")
    names = names.where(components["identified"].astype(bool), names + " (not identified)")
    return Plot(
        "Why one score differs from another. A row such as “model with subtask” is how much particular models suit "
        f"particular subtasks. Averaging shrinks all but the first. On the {components['scale'].iloc[0]} scale, with "
        "95% intervals.",
        [
            marks.bars(components["share"].fillna(0), names),
            marks.spans(components["low"] / total, (components["high"] / total).clip(upper=1), marks.RULE),
        ],
        Axis("Share of one score's variance", "share", low=0),
        Rows(names),
    )


def _plot_decision_study(tables: Tables) -> Plot:
    """The first size that the plans vary runs along the axis, and the second makes the lines."""
    designs = _with_all_items(tables["study_designs"].dropna(axis=1, how="all"))
    observed = designs[designs["kind"] == "observed"].head(1)
    plans = designs[designs["kind"] == "grid"]
    varied = _varied_sizes(plans)
    along = varied[0] if varied else _sizes(designs)[0]
    # A chart has room for two sizes, so any others stay as they were observed.
    for size in varied[2:]:
        plans = plans[plans[size] == round(observed[size].iloc[0])]

    plans = plans.sort_values(along)
    lines = _lines_by(plans, varied[1]) if len(varied) > 1 else [("Planned", plans)]
    drawn = [
        Mark("line", style, line[along], line["generalizability"], label=name, names=line["design"])
        for (name, line), style in zip(lines, marks.LINE_STYLES, strict=False)
    ]
    star = Style(marks.INK, "star", width=11)
    drawn += [
        marks.uprights(
            observed[along], observed["generalizability_low"], observed["generalizability_high"], marks.RULE
        ),
        marks.points(observed[along], observed["generalizability"], "Now", observed["design"], star),
    ]
    return Plot(
        f"How reliable the ranking would be at other sizes. Now there are {observed['design'].iloc[0]}.",
        drawn,
        Axis(f"{_facet(along).capitalize()}s", "log"),
        Axis("Reliability", "share", high=1.01),
    )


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
    Sentences("trial_variance", _say_trial_noise, place=15, topic="noise"),
    Sentences("reliability_decisions", _say_verdict, place=40, topic="noise", rests_on=("reliability_agreement",)),
    Sentences("study_designs", _say_judges_needed, place=100, topic="judges"),
    Sentences("trial_variance", _say_samples, place=133, topic="noise"),
)
CHARTS = (
    Chart("components", "Where the variation comes from", _plot_components, tables=("variance_components",), place=110),
    Chart(
        "decision_study",
        "Reliability at other sizes",
        _plot_decision_study,
        tables=("study_designs",),
        place=120,
        topic="noise",
    ),
)
