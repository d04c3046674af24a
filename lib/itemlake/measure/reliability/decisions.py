"""Five decisions, each with a verdict, an interval and an action."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.ranks import correlations
from itemlake.measure.reliability.designs import Planner
from itemlake.measure.reliability.flips import bulk_totals
from itemlake.measure.reliability.moments import henderson, plausible_values
from itemlake.measure.reliability.planning import Study, with_interval

_LEAST_OBJECTS, _LEAST_LEVELS, _SPLITS = 8, 16, 100
_QUARTILE_COLUMNS = ["quartile", "mean_score", "generalizability", "generalizability_low", "generalizability_high"]


class Answer(NamedTuple):
    verdict: str
    action: str
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


def five_decisions(
    planner: Planner, designs: pd.DataFrame, flips: pd.DataFrame, scores: np.ndarray, random: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The decisions, and the reliability of each quarter of the items that the third rests on."""
    study, totals = planner.study, bulk_totals(planner.study, scores)
    enough = totals is not None and totals.shape[1] >= _LEAST_OBJECTS and totals.shape[2] >= _LEAST_LEVELS
    quartiles = _by_difficulty(study, scores, random) if enough else pd.DataFrame(columns=_QUARTILE_COLUMNS)
    unknown = Answer("unknown", f"This needs {_LEAST_OBJECTS} to rank, on {_LEAST_LEVELS} shared tasks or more.")
    answers = {
        ("Can we rank?", "generalizability"): _ranking(designs.iloc[0], flips, planner.goal),
        ("One winner, or route by task?", "share of the differences that holds on every task"): _winner(planner),
        ("Does it hold on hard tasks?", "generalizability on the hardest quarter"): (
            _hard(quartiles.iloc[-1], planner.goal) if len(quartiles) else unknown
        ),
        ("Does it replicate?", "split-half reliability"): (
            _replication(totals, planner.goal, random) if enough and totals is not None else unknown
        ),
        ("What should we buy?", "ceiling"): _purchase(planner, designs),
    }
    rows = [
        {"decision": number, "question": question, "measure": measure, **answer._asdict()}
        for number, ((question, measure), answer) in enumerate(answers.items(), start=1)
    ]
    return pd.DataFrame(rows), quartiles


def _bounds(row: Any, name: str) -> tuple[float, float, float]:
    return row[name], row[f"{name}_low"], row[f"{name}_high"]


def _verdict(low: float, high: float, bar: float) -> str:
    return "yes" if low >= bar else "no" if high < bar else "uncertain"


def _ranking(observed: pd.Series, flips: pd.DataFrame, goal: float) -> Answer:
    estimate, low, high = _bounds(observed, "generalizability")
    tiers, gap = flips["lower_tier"].max(), observed["detectable_gap"]
    action = f"Report {tiers} tiers" if tiers > 1 else "Report no ranking"
    return Answer(_verdict(low, high, goal), f"{action}: a gap under {gap:.3g} may flip.", estimate, low, high)


def _winner(planner: Planner) -> Answer:
    layout = planner.study.layout
    facets = [name for name in ("subtask", "item") if name in planner.study.sizes] or planner.study.open[:1]
    terms = [layout.object | layout.of(name) for name in facets]
    found = [at for at, term in enumerate(layout.identified[:-1]) if term in terms]
    if not found:
        return Answer(
            "unknown", "One score for each task cannot tell a real strength from noise. Add trials or judges."
        )

    def share(variances: np.ndarray) -> np.ndarray:
        general = variances[..., layout.identified.index(layout.object)].clip(0)
        return general / (general + variances[..., found].sum(-1).clip(0) + 1e-300)

    estimate, low, high = map(float, with_interval("", share(planner.variances), share(planner.draws)).values())
    names = " and ".join(layout.name(layout.identified[at]) for at in found)
    verdict, action = {
        "yes": ("one winner", f"Choose by the mean: overall differences outweigh {names}."),
        "no": ("route by task", f"Choose for each task: {names} outweighs the overall differences."),
        "uncertain": (
            "uncertain",
            f"Check the tasks that matter to you: {names} may be as large as the overall differences.",
        ),
    }[_verdict(low, high, 0.5)]
    return Answer(verdict, action, estimate, low, high)


def _by_difficulty(study: Study, scores: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """Each half of the objects is judged on quarters that the other half chose, the easiest first."""
    layout = study.layout
    objects, tasks = layout.groups(layout.object), layout.groups(layout.of(study.open[0]))
    halves = random.permutation(objects.max() + 1)[objects] % 2
    centred = scores - (np.bincount(objects, scores) / np.bincount(objects))[objects]
    found: dict[int, list[tuple[Any, ...]]] = {quartile: [] for quartile in range(4)}
    for half in (0, 1):
        sums, counts = (
            np.bincount(tasks[halves != half], one, tasks.max() + 1) for one in (centred[halves != half], None)
        )
        ease = pd.Series(sums / np.where(counts > 0, counts, np.nan)).sample(frac=1, random_state=random)
        quarters = ((ease.rank(method="first", ascending=False).sort_index() - 1) * 4 // ease.count()).to_numpy()[tasks]
        for quartile, own in found.items():
            if (rows := np.flatnonzero((halves == half) & (quarters == quartile))).size == 0:
                continue
            part = Study(layout.part(rows), study.fixed)
            if part.layout.object in part.layout.identified[:-1]:
                variances = henderson(part.layout, scores[rows])
                draws = plausible_values(part.layout, variances, random)
                own.append((scores[rows].mean(), *(np.array(part.observed.errors(one)) for one in (variances, draws))))
    if not all(found.values()):
        return pd.DataFrame(columns=_QUARTILE_COLUMNS)
    table = []
    for quartile, own in found.items():
        mean, *pooled = (np.mean(values, axis=0) for values in zip(*own, strict=True))
        coefficients = ((signal / (signal + error + 1e-300))[..., 0] for signal, error, _ in pooled)
        table.append([quartile + 1, mean, *map(float, with_interval("", *coefficients).values())])
    return pd.DataFrame(table, columns=_QUARTILE_COLUMNS)


def _hard(hardest: pd.Series, goal: float) -> Answer:
    estimate, low, high = _bounds(hardest, "generalizability")
    # Spearman-Brown: what a quarter would reach if the whole just met the goal.
    bar = goal / (4 - 3 * goal)
    verdict = _verdict(low, high, bar)
    action = "Hard tasks rank as well as a quarter should" if verdict == "yes" else "Do not rank on hard tasks alone"
    return Answer(verdict, f"{action}: the bar for a quarter of the tasks is {bar:.2f}.", estimate, low, high)


def _replication(totals: np.ndarray, goal: float, random: np.random.Generator) -> Answer:
    count = totals.shape[2]
    first = random.permuted(np.tile(np.arange(count) % 2.0, (_SPLITS, 1)), axis=1).T
    halves = [sums / np.where(counts > 0, counts, np.nan) for sums, counts in (totals @ first, totals @ (1 - first))]
    if np.isnan(r := correlations(*halves)).all():
        return Answer("unknown", "The halves share too few scores.")
    fisher = np.arctanh(np.nanmean(r).clip(-0.999999, 0.999999))
    ends = np.tanh(fisher + np.array([0, -1, 1]) * stats.norm.ppf(0.975) / np.sqrt(totals.shape[1] - 3)).clip(0)
    estimate, low, high = 2 * ends / (1 + ends)
    verdict = _verdict(low, high, goal)
    action = "Other tasks of this kind would give much the same order" if verdict == "yes" else "Confirm on fresh tasks"
    return Answer(verdict, f"{action}, all else being the same.", estimate, low, high)


def _purchase(planner: Planner, designs: pd.DataFrame) -> Answer:
    observed, cheapest = designs.iloc[0], designs[designs["kind"] == "cheapest"]
    ceiling = _bounds(observed, "ceiling")
    if not planner.study.open:
        return Answer("unknown", "No facet is random, so there is nothing to buy more of.")
    if cheapest.empty:
        return Answer("out of reach", f"No design that was tried reaches {planner.goal:g}.", *ceiling)
    best = cheapest.iloc[0]
    estimate, low, high = _bounds(best, "generalizability")
    action = (
        f"{best['design']} gives {estimate:.2f} ({low:.2f} to {high:.2f}) "
        f"for {best['cost'] / observed['cost']:.1%} of the present cost."
    )
    if ceiling[0] < planner.goal:
        action += f" More of {planner.study.open[0]} alone cannot."
    return Answer("nothing" if observed["meets_goal"] else "more", action, *ceiling)
