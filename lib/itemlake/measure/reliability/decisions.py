"""Five decisions, each with a verdict, an interval and an action.

A verdict is yes or no only if the whole interval lies on one side of its bar. Where the data cannot answer, the verdict
is `unknown`, and the action says why. No verdict draws on the seed, or on objects far from the rest.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.results import Z95
from itemlake.measure.core.splits import folds_of_units
from itemlake.measure.reliability.designs import Planner
from itemlake.measure.reliability.intervals import TINY, Interval
from itemlake.measure.reliability.measurement import Measurement
from itemlake.measure.reliability.overlap import shared_facets
from itemlake.measure.reliability.planning import NO_LUCK, Study, luck_of_the_draw
from itemlake.measure.reliability.quartiles import no_quartiles, quartile_table
from itemlake.measure.reliability.tasks import MOST_TOTALS, TaskTotals, task_term, too_many_totals

_LEAST_OBJECTS = 8
_LEAST_TASKS = 16
_SPLITS = 100
# Objects met different levels if under this share of a full design is filled.
_NEARLY_FULL = 0.95
# Fisher's transform of a perfect correlation is infinite.
_LARGEST_CORRELATION = 0.999999


@dataclass(frozen=True)
class _Answer:
    verdict: str
    action: str
    interval: Interval = field(default_factory=Interval)


def five_decisions(planner: Planner, designs: pd.DataFrame, measured: Measurement) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The decisions, and the reliability of each quarter of the tasks, which the third rests on."""
    study = planner.study
    obstacle = _obstacle_to_dividing_tasks(study)
    if obstacle is None:
        quartiles = quartile_table(measured)
        hard_tasks = _hard_tasks(quartiles, planner.goal)
        replication = _replication(measured, planner.goal)
    else:
        quartiles = no_quartiles()
        hard_tasks = _Answer("unknown", obstacle)
        replication = _Answer("unknown", obstacle)

    rows = [
        _row(1, "Can we rank?", "generalizability", _ranking(planner, designs.iloc[0])),
        _row(2, "One winner, or route by task?", "share of the differences that holds on every task", _winner(planner)),
        _row(3, "Does it hold on hard tasks?", "generalizability on the hardest quarter", hard_tasks),
        _row(4, "Does it replicate?", "split-half reliability", replication),
        _row(5, "What should we buy?", "ceiling", _purchase(planner, designs)),
    ]
    return pd.DataFrame(rows), quartiles


def _row(number: int, question: str, measure: str, answer: _Answer) -> dict[str, object]:
    return {
        "decision": number,
        "question": question,
        "measure": measure,
        "verdict": answer.verdict,
        "action": answer.action,
        "estimate": float(answer.interval.estimate),
        "low": float(answer.interval.low),
        "high": float(answer.interval.high),
    }


def _obstacle_to_dividing_tasks(study: Study) -> str | None:
    layout = study.layout
    if not study.open:
        return "No facet is random, so there are no tasks to divide."
    if layout.levels(layout.object) < _LEAST_OBJECTS or layout.levels(task_term(study)) < _LEAST_TASKS:
        return f"This needs {_LEAST_OBJECTS} to rank, on {_LEAST_TASKS} shared tasks or more."
    if study.adjustment is not None:
        return f"The {layout.target}s met unlike tasks or judges. Study only those that all of them met."
    if too_many_totals(study):
        return f"This takes at most {MOST_TOTALS:,} {layout.target}s times {study.open[0]}s. Use a sample of either."
    return None


def _verdict(interval: Interval, bar: float) -> str:
    if interval.low >= bar:
        return "yes"
    if interval.high < bar:
        return "no"
    return "uncertain"


def _ranking(planner: Planner, observed: pd.Series) -> _Answer:
    """Of the ranking as a whole. Who is ahead of whom is left to the leaderboard's paired test."""
    interval = Interval.from_row(observed, "generalizability")
    action = "Report the leaderboard's ranges of ranks, since close models may still swap."
    if planner.study.fixed:
        unfixed = planner.unfixed()
        others = " and ".join(f"{name}s" for name in sorted(planner.study.fixed))
        action += (
            f" With other {others}, the figure is {unfixed.estimate:.2f} ({unfixed.low:.2f} to {unfixed.high:.2f})."
        )
    return _Answer(_verdict(interval, planner.goal), action, interval)


def _winner(planner: Planner) -> _Answer:
    """Sets the variance between objects against that of objects by task. The bar is that they are equal."""
    study = planner.study
    layout = study.layout
    task_facets = [name for name in ("subtask", "item") if name in study.sizes] or study.open[:1]
    wanted = [layout.object | layout.of(name) for name in task_facets]
    interactions = [term for term in layout.effects if term in wanted]
    if not interactions:
        return _Answer(
            "unknown", "One score for each task cannot tell a real strength from noise. Add trials or judges."
        )

    def general_share(variances: np.ndarray) -> np.ndarray:
        general = variances[..., layout.identified.index(layout.object)].clip(0)
        by_task = variances[..., [layout.identified.index(term) for term in interactions]].sum(-1).clip(0)
        return general / (general + by_task + TINY)

    interval = Interval.from_draws(general_share(planner.variances), general_share(planner.draws))
    facets = [name for name in task_facets if layout.object | layout.of(name) in interactions]
    names = "strengths on particular " + " and ".join(f"{name}s" for name in facets)
    verdict = _verdict(interval, 0.5)
    if verdict == "yes":
        return _Answer("one winner", f"Choose by the mean: overall differences outweigh {names}.", interval)
    if verdict == "no":
        return _Answer("route by task", f"Choose for each task: {names} outweigh the overall differences.", interval)
    action = f"Check the tasks that matter to you: {names} may be as large as the overall differences."
    return _Answer("uncertain", action, interval)


def _hard_tasks(quartiles: pd.DataFrame, goal: float) -> _Answer:
    if quartiles.empty:
        return _Answer("unknown", "Too few tasks are shared to estimate the differences within each quarter of them.")
    interval = Interval.from_row(quartiles.iloc[-1], "generalizability")
    # Spearman-Brown: what a quarter would reach if the whole just met the goal.
    bar = goal / (4 - 3 * goal)
    verdict = _verdict(interval, bar)
    advice = "Hard tasks rank as well as a quarter should" if verdict == "yes" else "Do not rank on hard tasks alone"
    return _Answer(verdict, f"{advice}: the bar for a quarter of the tasks is {bar:.2f}.", interval)


def _replication(measured: Measurement, goal: float) -> _Answer:
    """The mean correlation between the objects' scores on two random halves of the tasks, stepped up to the whole."""
    totals = TaskTotals.of(measured.study, measured.scores)
    kept = ~measured.panel.far_out
    # The splits stand in for all possible ones, so the same serve every time.
    random = np.random.default_rng(0)
    in_first = np.column_stack([folds_of_units(totals.sums.shape[1], 2, random) for _ in range(_SPLITS)]).astype(float)
    between_halves = correlations(totals.means(in_first)[kept], totals.means(1 - in_first)[kept])
    if np.isnan(between_halves).all():
        return _Answer("unknown", "The halves share too few scores.")

    fisher = np.arctanh(np.nanmean(between_halves).clip(-_LARGEST_CORRELATION, _LARGEST_CORRELATION))
    freedom = measured.panel.freedom_share * (kept.sum() - 1)
    margin = Z95 / np.sqrt(max(freedom - 2, 1))
    interval = Interval(_stepped_up(fisher), _stepped_up(fisher - margin), _stepped_up(fisher + margin))
    verdict = _verdict(interval, goal)
    advice = "Other tasks of this kind would give much the same order" if verdict == "yes" else "Confirm on fresh tasks"
    return _Answer(verdict, f"{advice}, all else being the same.", interval)


def _stepped_up(fisher: float) -> float:
    """Spearman-Brown: the reliability of the whole, from Fisher's transform of the correlation between its halves."""
    correlation = max(np.tanh(fisher), 0.0)
    return 2 * correlation / (1 + correlation)


def _purchase(planner: Planner, designs: pd.DataFrame) -> _Answer:
    if not planner.study.open:
        return _Answer("unknown", "No facet is random, so there is nothing to buy more of.")
    observed = designs.iloc[0]
    ceiling = Interval.from_row(observed, "ceiling")
    cheapest = designs[designs["kind"] == "cheapest"]
    if cheapest.empty:
        return _Answer("out of reach", f"No design that was tried reaches {planner.goal:g}.", ceiling)

    best = cheapest.iloc[0]
    reached = Interval.from_row(best, "generalizability")
    condition = f", if all {planner.study.layout.target}s meet the same ones" if _is_patchy(planner.study) else ""
    action = (
        f"{best['design']} gives {reached.estimate:.2f} ({reached.low:.2f} to {reached.high:.2f}) "
        f"for {best['cost'] / observed['cost']:.1%} of the present cost{condition}."
    )
    if ceiling.estimate < planner.goal:
        action += f" More of {planner.study.open[0]} alone cannot."
    if not observed["meets_goal"]:
        return _Answer("more", action, ceiling)
    return _Answer("nothing" if observed["generalizability_low"] >= planner.goal else "uncertain", action, ceiling)


def _is_patchy(study: Study) -> bool:
    """Whether the objects met different levels. A plan then owes some of its gain to their meeting the same."""
    layout = study.layout
    lucks = [luck_of_the_draw(layout, layout.of(name)) for name in shared_facets(layout)]
    return layout.filled < _NEARLY_FULL and max(lucks, default=0) > NO_LUCK
