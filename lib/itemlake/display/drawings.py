"""Each chart draws on one pair of axes, and returns how to read it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from itemlake.display import Tables
from itemlake.display.marks import BLUE, GREY, INK, RED, SERIES, intervals, label, legend, points, rows
from itemlake.wording import counted

_ROWS, _REACH = 20, 5.0


def _ranking(axes: Axes, table: pd.DataFrame, value: str, low: str, high: str, title: str) -> str:
    part = table[table["component"] == 1] if "component" in table else table
    top = part.sort_values("rank", kind="stable").head(_ROWS)
    at = rows(axes, top["model"])
    for tier, own in pd.Series(at).groupby(top["tier"].to_numpy()):
        axes.axhspan(own.min() - 0.5, own.max() + 0.5, color=GREY, alpha=0.16 * (tier % 2), linewidth=0)
        axes.text(1.02, own.min(), str(tier), transform=axes.get_yaxis_transform(), va="center", fontsize=9)
    axes.text(1.0, 1.01, "tier", transform=axes.transAxes, fontsize=9)
    intervals(axes, at, top[value], top[low], top[high])
    axes.set_xlabel(title)
    return f"The top {len(top)} of {len(table):,}, with 95% intervals. No model is clearly below the first of its tier."


def leaderboard(axes: Axes, tables: Tables) -> str:
    return _ranking(axes, tables["abilities"], "theta", "low", "high", "Ability")


def ratings(axes: Axes, tables: Tables) -> str:
    return _ranking(axes, tables["ratings"], "elo", "elo_low", "elo_high", "Rating, on the Elo scale")


def joint(axes: Axes, tables: Tables) -> str:
    return _ranking(axes, tables["joint_abilities"], "theta", "low", "high", "Joint ability")


def item_map(axes: Axes, tables: Tables) -> str:
    items, curve = (
        tables["item_parameters"],
        tables["test_information"].query("subtask == '(all)'").sort_values("theta"),
    )
    theta = tables["abilities"]["theta"]
    low, high = min(-_REACH, theta.min() - 0.5), max(_REACH, theta.max() + 0.5)
    shown = items[items["difficulty"].between(low, high)]
    if items["discrimination"].nunique() == 1:
        axes.hist(shown["difficulty"], 40, range=(low, high), color=BLUE, alpha=0.6, label="Items")
        axes.set_ylabel("Items")
    else:
        backwards = shown["discrimination"] < 0
        points(axes, shown["difficulty"][~backwards], shown["discrimination"][~backwards], "Items")
        points(axes, shown["difficulty"][backwards], shown["discrimination"][backwards], "Backwards", marked=True)
        axes.set_ylabel("Discrimination")
    ticks = np.quantile(theta, np.linspace(0, 1, min(len(theta), 200)))
    axes.plot(
        ticks,
        np.full(len(ticks), 0.015),
        "|",
        color=INK,
        alpha=0.5,
        transform=axes.get_xaxis_transform(),
        label="Models",
    )
    twin = axes.twinx()
    twin.plot(curve["theta"], curve["information"], color=INK)
    axes.plot([], [], color=INK, label="Information")
    twin.set(ylabel="Test information", ylim=(0, None))
    axes.set(xlabel="Difficulty and ability", xlim=(low, high))
    legend(axes, 4)
    hidden = f" Beyond these axes: {counted(len(items) - len(shown), 'item')}." * (len(shown) < len(items))
    beyond = {0: " or below", len(curve) - 1: " or above"}.get(best := int(curve["information"].argmax()), "")
    return f"The benchmark measures best at an ability of {curve['theta'].iloc[best]:.1f}{beyond}.{hidden}"


def gaps(axes: Axes, tables: Tables) -> str:
    table, usual = tables["coverage_gaps"].sort_values("gap"), tables["difficulty_coverage"]["max_gap_baseline"].iloc[0]
    at = rows(axes, [f"{width:.1%}" for width in table["width"]])
    for name, wanted, look in (
        ("Gap", False, {"color": BLUE}),
        ("Probably an artefact", True, {"color": "white", "hatch": "////"}),
    ):
        if (own := (table["artefact"] == wanted).to_numpy()).any():
            axes.barh(at[own], table["width"][own], 0.6, table["start"][own], edgecolor=BLUE, label=name, **look)  # type: ignore[arg-type]
    axes.set(xlim=(0, 1), xlabel="From the easiest item (0) to the hardest (1)", ylabel="Width")
    legend(axes)
    return f"The widest stretches with no item. In an ordinary benchmark of this size the widest is {usual:.0%}."


def dif(axes: Axes, tables: Tables) -> str:
    items = tables["item_dif"].dropna(subset="delta")
    groups = [own for _, own in items.groupby([name for name in ("grouped_by", "focal") if name in items])]
    groups = sorted(groups, key=lambda own: -own["flagged"].sum())[:10]
    at = rows(axes, [f"{label(own['focal'].iloc[0], 16)} ({own['flagged'].sum():,})" for own in groups])
    shown = pd.concat(groups or [items])
    height = np.repeat(at, [len(own) for own in groups]) + np.random.default_rng(0).uniform(-0.33, 0.33, len(shown))
    for flagged, name in ((False, "Item"), (True, "Flagged")):
        own = (shown["flagged"] == flagged).to_numpy()
        points(axes, shown["delta"][own], pd.Series(height[own]), name, flagged)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("ETS delta: above 0 favours the group")
    legend(axes)
    return "Each item, for each group against models of equal ability. The count of flagged items is in brackets."


def drift(axes: Axes, tables: Tables) -> str:
    items, parameters = tables["drift_items"], tables["drift_parameters"]
    grouping = "cohort"
    if "grouped_by" in items:
        grouping = items.groupby("grouped_by")["drifted"].sum().iloc[::-1].idxmax()
        items, parameters = (one[one["grouped_by"] == grouping] for one in (items, parameters))
    drifted = items[items["drifted"].astype(bool)].nlargest(len(SERIES), "statistic")
    in_slope = drifted["log_discrimination_range"].sum() > drifted["difficulty_range"].sum()
    name = "discrimination" if in_slope else "difficulty"
    wide = parameters.pivot(index="cohort", columns="item", values=name)
    wide = wide / wide.mean() if in_slope else wide - wide.mean()
    at = rows(axes, wide.index)
    # An item with a flat curve has a wild difficulty, which would set the axis.
    steady = (
        parameters[~parameters["item"].isin(items["item"][items["drifted"].astype(bool)])]
        .groupby("item")[f"{name}_se"]
        .max()
    )
    if len(steady := steady.nsmallest(40).index):
        axes.plot(wide[steady].to_numpy(), at, color=GREY, alpha=0.5, linewidth=0.8)[0].set_label("No drift shown")
    for item, (colour, marker, line) in zip(drifted["item"], SERIES, strict=False):
        axes.plot(wide[item], at, color=colour, marker=marker, linestyle=line, markersize=4.5, label=label(item, 22))
    axes.set_xlabel("Discrimination over its mean" if in_slope else "Difficulty less its mean")
    legend(axes)
    return f"Subtasks or items by {grouping}, on a linked scale. Up to {len(SERIES)} that drifted are named."


def adjusted(axes: Axes, tables: Tables) -> str:
    scores = tables["adjusted_scores"].dropna(subset=["naive", "dr"])
    marked, ends = (
        scores["extrapolated"].astype(bool),
        [scores[["naive", "dr"]].min(axis=None), scores[["naive", "dr"]].max(axis=None)],
    )
    axes.plot(ends, ends, color=GREY, linewidth=1)
    if len(scores) <= 500:
        axes.vlines(scores["naive"], scores["low"], scores["high"], color=GREY, alpha=0.4, linewidth=0.8)
    points(axes, scores["naive"][~marked], scores["dr"][~marked], "Model")
    points(axes, scores["naive"][marked], scores["dr"][marked], "Extrapolated", marked=True)
    axes.set(xlabel="Plain average of the items met", ylabel="Adjusted score on all items")
    legend(axes)
    return "A model below the line met easier items than most, and one above it harder ones."


def item_quality(axes: Axes, tables: Tables) -> str:
    items = tables["item_audit"]
    suspect = items["suspicion"] > 0.5
    points(axes, items["pass_rate"][~suspect], items["item_rest_r"][~suspect], "Item")
    points(axes, items["pass_rate"][suspect], items["item_rest_r"][suspect], "Suspect", marked=True)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel="Pass rate", ylabel="Correlation with the other items")
    legend(axes)
    return "Stronger models do worse on the items below the line. Items that all pass or fail are not drawn."


def factors(axes: Axes, tables: Tables) -> str:
    table = tables["factor_counts"].sort_values("factor")
    names = {"eigenvalue": "Observed", "one_factor": "If one factor", "permuted": "If none"}
    for (column, name), (colour, marker, line) in zip(names.items(), SERIES, strict=False):
        axes.plot(
            table["factor"],
            table[column].clip(1e-2),
            color=colour,
            marker=marker,
            linestyle=line,
            markersize=4.5,
            label=name,
        )
    axes.set(xlabel="Factor", ylabel="Eigenvalue", xticks=table["factor"], ylim=(0, None))
    legend(axes, 3)
    return (
        f"Factors kept: {table['kept'].sum()}. One must beat both kinds of chance, and predict held-out cells better."
    )


def components(axes: Axes, tables: Tables) -> str:
    table = tables["variance_components"]
    at, total = rows(axes, table["component"]), table["variance"].sum()
    axes.barh(at, table["share"].fillna(0), 0.65, color=BLUE, alpha=0.7)
    axes.hlines(at, table["low"] / total, (table["high"] / total).clip(upper=1), color=INK, linewidth=1)
    for row in at[~table["identified"].to_numpy(dtype=bool)]:
        axes.text(0, row, " not identified", va="center", fontsize=9)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_xlabel("Share of one score's variance")
    return f"On the {table['scale'].iloc[0]} scale, with 95% intervals. Averaging shrinks all but the first."


def decision_study(axes: Axes, tables: Tables) -> str:
    designs = tables["study_designs"].dropna(axis=1, how="all")
    observed, grid = designs[designs["kind"] == "observed"].iloc[0], designs[designs["kind"] == "grid"]
    varied = [
        name
        for name in ("n_item", "n_model", "n_judge", "n_condition", "n_repeat")
        if name in grid and grid[name].nunique() > 1
    ]
    varied += [name for name in grid.filter(regex="^n_") if name not in varied and grid[name].nunique() > 1]
    bulk, *others = varied or [designs.filter(regex="^n_").columns[0]]
    for name in others[1:]:
        grid = grid[grid[name] == round(observed[name])]
    lines = grid.groupby(others[0]) if others else [(None, grid)]
    for (size, own), (colour, marker, line) in zip(lines, SERIES, strict=False):
        own, name = own.sort_values(bulk), f"{size:g} {others[0][2:]}{'s' * (size != 1)}" if others else "Planned"
        axes.plot(
            own[bulk], own["generalizability"], color=colour, marker=marker, linestyle=line, markersize=3.5, label=name
        )
    axes.vlines(observed[bulk], observed["generalizability_low"], observed["generalizability_high"], color=INK)
    axes.plot(observed[bulk], observed["generalizability"], "*", color=INK, markersize=12, label="Observed")
    axes.set(xscale="log", xlabel=f"{bulk[2:].capitalize()}s", ylabel="Generalizability, Eρ²", ylim=(None, 1.01))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    legend(axes, 4)
    return f"How reliable the ranking would be if all models met the same items. Observed: {observed['design']}."


def judges(axes: Axes, tables: Tables) -> str:
    table = tables["judge_quality"].sort_values("severity").head(_ROWS)
    at = rows(axes, table["judge"])
    intervals(axes, at, table["severity"], table["severity_low"], table["severity_high"], "Severity")
    axes.plot(table["noise"], at, "x", color=RED, label="Noise")
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("In points of the score")
    legend(axes)
    return f"Severity is how far a judge rates below {'the humans' if table['human'].any() else 'the mean judge'}."


def short_forms(axes: Axes, tables: Tables) -> str:
    table = tables["subset_strategies"]
    table = (
        (table[table["size"] == table["size"].min()] if "size" in table else table)
        .drop_duplicates("strategy")
        .sort_values("mean_error")
    )
    names = [f"{name}{' (chosen)' * chosen}" for name, chosen in zip(table["strategy"], table["chosen"], strict=True)]
    margin = 1.96 * table["mean_error_se"]
    intervals(axes, rows(axes, names), table["mean_error"], table["mean_error"] - margin, table["mean_error"] + margin)
    axes.set(xlabel="Mean error in the full score", xlim=(0, None))
    return "Each way of choosing a short form, on models that had no part in the choice."


def odd_models(axes: Axes, tables: Tables) -> str:
    table = tables["person_fit"].dropna(subset="oddity").nlargest(12, "oddity")
    axes.barh(rows(axes, table["model"]), table["oddity"], 0.65, color=BLUE, alpha=0.7)
    axes.axvline(3, color=INK, linestyle="--", linewidth=1)
    axes.set_xlabel("Oddity, in SDs among peers")
    return "The models whose right and wrong answers least follow the items' difficulty. The line is the flag."


def differences(axes: Axes, tables: Tables) -> str:
    table = tables["comparison"].head(_ROWS)
    intervals(axes, rows(axes, table["benchmark"]), table["difference"], table["low"], table["high"])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("B − A")
    return "Paired differences, with 95% intervals."


def predictors(axes: Axes, tables: Tables) -> str:
    table = tables["predictor_scores"]
    compared = table[table["baseline"].notna()]
    names = [f"{row.holdout}: {row.predictor}{' ✓' * row.used}" for row in compared.itertuples()]
    intervals(axes, rows(axes, names), compared["gain"], compared["gain_low"], compared["gain_high"])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("Log loss saved, against the baseline")
    baselines = ", ".join(
        f"{row.baseline} for {row.holdout}" for row in compared.drop_duplicates("holdout").itertuples()
    )
    return f"By what was held out, with 95% intervals. A tick marks those in use. The baselines: {baselines}."


def explained(axes: Axes, tables: Tables) -> str:
    table = tables["difficulty_shares"].sort_values("position").head(_ROWS)
    intervals(axes, rows(axes, table["features"]), table["share"], table["low"], table["high"])
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set(xlabel="Share of the variance in difficulty", xlim=(-0.02, 1))
    return "What each group of features adds to those above it, with 95% intervals."


def skills(axes: Axes, tables: Tables) -> str:
    table = tables["skill_profiles"]
    leader = table.groupby("model")["expected_score"].mean().idxmax()
    own = table[table["model"] == leader].sort_values("edge", ascending=False)
    own = own if len(own) <= _ROWS else pd.concat([own[: _ROWS // 2], own[-_ROWS // 2 :]])
    intervals(axes, rows(axes, own["skill"]), own["edge"], own["low"], own["high"])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("Edge over its ability, in logits")
    return f"The strongest and weakest skills of {label(leader, 60)}. The table skill_profiles has every model's."
