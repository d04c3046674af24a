"""About a million simulated responses, with three planted faults."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

REASONING = "simulated-reasoning"
CODING = "simulated-coding"
_FAMILIES = ("sim-alder", "sim-birch", "sim-cedar")
_QUARTERS = pd.period_range("2025Q1", periods=4, freq="Q")
_MODELS = 480
_LINEAGE_SIZE = 4
_BIASED_ITEMS = 40
_BIAS_LOGITS = 1.3
_DRIFT_LOGITS = 0.7
_SKIPPING_MODELS = 80


@dataclass(frozen=True)
class Planted:
    responses: int
    favoured_family: str
    biased_items: set[str]
    drifting_subtask: str
    drift_quarter: str
    # The full-benchmark mean of each model that skipped hard items.
    true_scores: pd.Series


def simulate(folder: Path, seed: int = 0) -> Planted:
    """Writes responses.parquet, models.csv and items.csv."""
    random = np.random.default_rng(seed)
    number = np.arange(_MODELS)
    lineage = number // _LINEAGE_SIZE
    family = lineage % len(_FAMILIES)
    quarter = lineage // len(_FAMILIES) % len(_QUARTERS)
    theta = (
        0.6 * random.normal(size=lineage.max() + 1)[lineage] + 0.7 * random.normal(size=_MODELS) + 0.3 * quarter - 0.45
    )
    models = pd.DataFrame(
        {
            "model": [f"{_FAMILIES[f]}-{n:03}" for f, n in zip(family, number, strict=True)],
            "family": np.array(_FAMILIES)[family],
            "lineage": [f"sim-base-{one}" for one in lineage],
            "released": _QUARTERS[quarter].start_time.date,
        }
    )

    reasoning, logits = _benchmark(REASONING, 12, 100, theta, random)
    drifting = reasoning["subtask"] == "subtask-07"
    logits += _DRIFT_LOGITS * np.outer(quarter == len(_QUARTERS) - 1, drifting)
    frames = [_long(REASONING, models, reasoning, random.random(logits.shape) < expit(logits))]

    coding, logits = _benchmark(CODING, 10, 100, theta, random)
    biased = coding.index.isin(random.choice(len(coding), _BIASED_ITEMS, replace=False))
    skips = np.isin(number, random.choice(_MODELS, _SKIPPING_MODELS, replace=False))
    skipped = skips[:, None] & (random.random(logits.shape) < 0.85 * expit(-2 * logits.mean(0)))
    scores = random.random(logits.shape) < expit(logits + _BIAS_LOGITS * np.outer(family == 1, biased))
    frames.append(_long(CODING, models, coding, scores)[~skipped.ravel()])

    responses = pd.concat(frames)
    responses.to_parquet(folder / "responses.parquet", index=False, row_group_size=250_000)
    models.to_csv(folder / "models.csv", index=False)
    pd.concat([reasoning, coding]).to_csv(folder / "items.csv", index=False)
    true_scores = pd.Series(scores.mean(1), models["model"])[skips]
    return Planted(
        len(responses), _FAMILIES[1], set(coding["item"][biased]), "subtask-07", str(_QUARTERS[-1]), true_scores
    )


def _benchmark(
    name: str, subtasks: int, size: int, theta: np.ndarray, random: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    subtask = np.repeat(np.arange(subtasks), size)
    difficulty = np.linspace(-1, 1, subtasks)[subtask] + random.normal(0, 0.7, len(subtask))
    discrimination = random.lognormal(0, 0.25, subtasks)[subtask] * random.lognormal(0, 0.25, len(subtask))
    names = {"item": [f"item-{n:04}" for n in range(len(subtask))], "subtask": [f"subtask-{n + 1:02}" for n in subtask]}
    return pd.DataFrame({"benchmark": name, **names}), discrimination * (theta[:, None] - difficulty)


def _long(name: str, models: pd.DataFrame, items: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    cells = models[["model"]].merge(items[["item"]], how="cross")
    return cells.assign(benchmark=name, score=scores.ravel().astype(np.int8))
