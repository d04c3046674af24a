"""`training_signal`: which tasks tell training runs apart, from what step, and which runs differ.

Signal and noise are those of Heineman and colleagues (arXiv:2508.13144).
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.checkpoints import STEP
from itemlake.errors import InsufficientData
from itemlake.measure.calibration import calibrate
from itemlake.measure.core.labels import aligned, items_in, subtasks_of
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.tidy import require_columns, some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt.selection import kind_by_type
from itemlake.measure.progress import facts
from itemlake.measure.progress.runs import LEAST_LATE, Run, run_differences, runs_of

_WHOLE = "all items"
_MOST_RUNS = 200
_MOST_TASKS = 500
# A task has left its start once the runs' median is this many of its wobbles above it, and stays there.
# That is three errors of a difference, since an untrained model's score is as much luck as any other.
_WOBBLES = 3 * np.sqrt(2)
# It decides once it puts this share of the pairs of runs in their final order, and goes on doing so.
_DECISIVE = 0.8
_LEAST_RUNS_TO_ORDER = 4


@dataclass(frozen=True, eq=False, repr=False)
class TrainingSignal(Result):
    """Scores run from 0 (worst) to 1 (best)."""

    tasks: pd.DataFrame
    steps: pd.DataFrame
    abilities: pd.DataFrame
    differences: pd.DataFrame
    _shown: ClassVar = {
        "training_signal": "tasks",
        "training_steps": "steps",
        "training_abilities": "abilities",
        "run_differences": "differences",
    }


def training_signal(
    data: pd.DataFrame | Responses, models: pd.DataFrame, *, items: pd.DataFrame | None = None
) -> TrainingSignal:
    """Study the checkpoints of training runs. `models` gives each one's `step`, and its run as `lineage`.

    Where scores are fractions, each item is a task. Where they are right or wrong, the tasks are the subtasks of
    `items`, or else the benchmark as a whole.
    """
    require_columns(models, ["model", STEP], "The models")
    responses = as_responses(data).dense("A training run", LEAST_LATE, least_items=1)
    warnings = Warnings(responses.cautions)
    is_checkpoint = np.isfinite(facts.amounts_in(facts.described(models, responses.models), STEP))
    if not is_checkpoint.all():
        warnings.add(f"Left out, since they have no step: {some_names(responses.models[~is_checkpoint])}.")
    responses = responses.select(is_checkpoint).dense("A training run", LEAST_LATE, least_items=1)
    described = facts.described(models, responses.models)
    lineages = described["lineage"].astype(str).to_numpy()
    steps = facts.amounts_in(described, STEP)
    runs = _checked(runs_of(lineages, steps), warnings)

    by_task = _by_task(responses, aligned(items_in(data, items), "item", responses.items))
    by_step = _by_step(by_task, runs, lineages, steps)
    tasks = _signal_and_noise(by_task, runs).merge(_milestones(by_step, by_task, runs), on="item")
    abilities = _abilities(responses, lineages, warnings).assign(lineage=lineages, step=steps)
    diagnostics = Diagnostics(converged=True, n_models=len(steps), n_runs=len(runs), warnings=warnings)
    abilities = abilities.sort_values(["lineage", "step"], ignore_index=True)
    return TrainingSignal(diagnostics, tasks, by_step, abilities, run_differences(runs, responses.matrix()))


def _checked(runs: list[Run], warnings: Warnings) -> list[Run]:
    for run in runs:
        if (np.diff(run.steps) == 0).any():
            step = run.steps[1:][np.diff(run.steps) == 0][0]
            raise InsufficientData(
                f"{run.name} has two checkpoints at step {step:,.0f}. Give each run its own lineage."
            )
    if len(runs) > _MOST_RUNS:
        raise InsufficientData(f"At most {_MOST_RUNS} runs are compared. Checkpoints of one run share a lineage.")
    if max(len(run.rows) for run in runs) < LEAST_LATE:
        raise InsufficientData(f"No run has {LEAST_LATE} checkpoints. Those of one run share a lineage.")
    if len(runs) == 1:
        warnings.add("Signal is the spread between runs, so one run shows only its noise.")
    elif len({run.steps[-1] for run in runs}) > 1:
        warnings.add("The runs end at different steps, and each is taken as far as it goes.")
    return runs


def _by_task(responses: Responses, items: pd.DataFrame) -> pd.DataFrame:
    """Checkpoints by tasks."""
    scores = pd.DataFrame(responses.matrix(), columns=responses.items, dtype=float)
    if kind_by_type(responses).kind == "beta" and responses.shape[1] <= _MOST_TASKS:
        return scores
    subtasks = subtasks_of(items)
    return scores.T.groupby(np.full(responses.shape[1], _WHOLE) if subtasks is None else subtasks).mean().T


def _signal_and_noise(by_task: pd.DataFrame, runs: list[Run]) -> pd.DataFrame:
    final = by_task.iloc[[run.rows[-1] for run in runs]]
    signal = ((final.max() - final.min()) / final.mean()).where(final.count() > 1)
    late = [by_task.iloc[run.late] for run in runs if len(run.rows) >= LEAST_LATE]
    noise = pd.DataFrame([scores.std() / scores.mean() for scores in late]).mean()
    table = pd.DataFrame({"signal": signal, "noise": noise, "snr": signal / noise.where(noise > 1e-12)})
    return table.assign(final_score=final.mean()).rename_axis("item").reset_index()


def _by_step(by_task: pd.DataFrame, runs: list[Run], lineages: np.ndarray, steps: np.ndarray) -> pd.DataFrame:
    """At each step, a task's median over the runs, and how often it puts two runs in their final order."""
    final = by_task.iloc[[run.rows[-1] for run in runs]].set_axis([run.name for run in runs])
    tables = []
    for step in np.unique(steps):
        now = by_task[steps == step]
        first, second = np.triu_indices(len(now), 1)
        early, last = (
            np.sign(scores[first] - scores[second])
            for scores in (now.to_numpy(), final.loc[lineages[steps == step]].to_numpy())
        )
        # A tie at the early step is a coin's toss, and a final tie has no order to find.
        agreement = pd.DataFrame(np.where(last != 0, (1 + early * last) / 2, np.nan)).mean().to_numpy()
        columns = {"item": by_task.columns, "step": step, "n_runs": now.count().array, "score": now.median().array}
        tables.append(pd.DataFrame(columns | {"order_agreement": agreement}))
    return pd.concat(tables, ignore_index=True).astype({"n_runs": int, "score": float})


def _milestones(by_step: pd.DataFrame, by_task: pd.DataFrame, runs: list[Run]) -> pd.DataFrame:
    # A jump from one late checkpoint to the next holds two wobbles.
    jumps = pd.concat([by_task.iloc[run.late].diff() for run in runs])
    wobble = np.sqrt((jumps**2).mean() / 2)
    rows = []
    for item, own in by_step.dropna(subset="score").groupby("item", sort=False):
        start = own["score"].iloc[0]
        has_risen = own["score"] > start + _WOBBLES * wobble[item]
        # At the last step every task agrees with itself.
        ordered = own[own["n_runs"] >= _LEAST_RUNS_TO_ORDER].iloc[:-1]
        decides_from = _lasting_from(ordered["step"], ordered["order_agreement"] >= _DECISIVE)
        rises_from = _lasting_from(own["step"], has_risen)
        rows.append([item, start, rises_from, decides_from])
    return pd.DataFrame(rows, columns=["item", "first_score", "rises_from", "decides_from"])


def _lasting_from(steps: pd.Series, holds: pd.Series) -> float:
    """The first step from which it holds to the end, if that is for two steps or more."""
    lasting = steps[holds[::-1].cummin()[::-1].astype(bool)]
    return float(lasting.iloc[0]) if len(lasting) > 1 else np.nan


def _abilities(responses: Responses, lineages: np.ndarray, warnings: Warnings) -> pd.DataFrame:
    table = pd.DataFrame({"model": responses.models, "score": responses.model_means})
    try:
        kind = kind_by_type(responses).kind
        fitted = calibrate(responses, kind, lineages=dict(zip(responses.models, lineages, strict=True)), device="cpu")
    except InsufficientData as error:
        warnings.add(f"Left out: ability by step. {error}")
        return table.assign(theta=np.nan, low=np.nan, high=np.nan)
    return table.merge(fitted.abilities[["model", "theta", "low", "high"]], on="model")
