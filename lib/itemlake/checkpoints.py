"""Checkpoints are the models that have a `step`. Those of one training run share a `lineage`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

STEP = "step"
# As in run@step3000, run/checkpoint-500 and run_iter_12k.
_MARKED_STEP = re.compile(r"[\W_]*(global_)?(step|checkpoint|ckpt|iter)[\W_]?\d+k?", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"[\W_]*\d+k?$", re.IGNORECASE)


def with_runs_as_lineages(models: pd.DataFrame) -> pd.DataFrame:
    """A checkpoint with no lineage gets its name less the step, so that it never passes for an independent model."""
    if STEP not in models or "model" not in models:
        return models
    stated = models["lineage"] if "lineage" in models else pd.Series(None, index=models.index, dtype=object)
    is_unplaced = models[STEP].notna() & stated.isna()
    if not is_unplaced.any():
        return models
    return models.assign(lineage=stated.astype(object).mask(is_unplaced, models["model"].astype(str).map(_run_of)))


def are_earlier_checkpoints(models: pd.DataFrame, within: Sequence[str] = ()) -> np.ndarray:
    """Marks all but the last of each run, among the checkpoints that agree in the attributes `within`."""
    if STEP not in models or "lineage" not in models:
        return np.zeros(len(models), dtype=bool)
    steps = pd.to_numeric(models[STEP], errors="coerce")
    last = steps.groupby([models[name] for name in ("lineage", *within)], dropna=False).transform("max")
    return (steps < last).to_numpy()


def left_out_notice(count: int) -> str:
    return f"Left out, so that each training run counts once: {count:,} of the checkpoints, all but each run's last."


def _run_of(name: str) -> str:
    bare, n_marks = _MARKED_STEP.subn("", name)
    return (bare if n_marks else _LAST_NUMBER.sub("", name)) or "run"
