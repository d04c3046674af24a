"""`difficulty_coverage`: how evenly a benchmark's items cover their range of difficulty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.audit.coverage.filling import Filling, FrozenScale, briefs, fill
from itemlake.measure.audit.coverage.rasch import Counts
from itemlake.measure.audit.coverage.sampler import sample
from itemlake.measure.calibration import Calibration
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result

_FLAGS = {"ddm": 0.10, "max_gap": 0.10, "top_gaps": 0.30}
_GAPS, _DRAWS, _PAIRS = 5, 200, 1000
_MOST_SAMPLED_CELLS = 20_000
_LEAST_INFORMATION, _MOST_INVERSIONS = 0.3, 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Result):
    """A position is a difficulty scaled so that the easiest item is 0 and the hardest is 1."""

    ddm: float
    max_gap: float
    gaps: pd.DataFrame
    items: pd.DataFrame
    summary: pd.DataFrame
    scale: FrozenScale | None
    _shown: ClassVar = {"coverage_gaps": "gaps", "difficulty_coverage": "summary"}

    def briefs(self, items: pd.DataFrame | None = None, gaps: int = 3) -> list[dict[str, Any]]:
        """For each of the widest gaps, what a writer needs. `items` gives the parents' text and key."""
        return briefs(self.gaps.head(gaps), self.items, items)

    def place(self, candidates: pd.DataFrame | Responses, gaps: int = 3) -> Filling:
        """Put new items on this scale, from the same models' responses to them, and see how far the gaps close."""
        if self.scale is None:
            raise BadInput("Placing items needs the coverage of a fit, not of bare difficulties.")
        return fill(self.scale, self.gaps.head(gaps), self.items, candidates)


def difficulty_coverage(
    fit: Calibration | pd.DataFrame | Responses | Sequence[float] | np.ndarray,
    *,
    guessing: float | None = None,
    target: Callable[[np.ndarray], np.ndarray] | None = None,
    sampled: bool | None = None,
    seed: int = 0,
) -> Coverage:
    """DDM and the widest gaps, of a fit's responses or of a list of difficulties.

    Responses are refitted by Rasch, since the range of 2PL difficulties is set by the flattest items. `guessing` is the
    chance floor. `target` is the quantile function wanted on 0 to 1, by default uniform. `sampled` chooses Monte Carlo
    over the normal approximation; by default small panels get it.
    """
    if guessing is not None and not 0 <= guessing < 1:
        raise BadInput(f"guessing={guessing} should lie between 0 and 1, such as 0.25 for four options.")
    random, scale = np.random.default_rng(seed), None
    facts: dict[str, Any] = {}
    if isinstance(fit, Calibration | pd.DataFrame | Responses):
        data = fit.engine.responses if isinstance(fit, Calibration) else as_responses(fit)
        responses = data.dense("Difficulty coverage", 3, 3)
        require_connected(responses)
        theta, difficulty, draws, facts = _posterior(Counts.of(responses, guessing or 0), sampled, random)
        names, facts = responses.items, facts | _before_fitting(responses.scores, random)
        scale = FrozenScale(responses.models, theta, guessing or 0, difficulty.min(), difficulty.max(), responses.scale)
    else:
        difficulty = np.asarray(fit, dtype=float)
        if difficulty.ndim != 1 or not np.isfinite(difficulty).all():
            raise BadInput("Expected a fit, responses, or a list of finite difficulties.")
        names, draws = np.arange(len(difficulty)).astype(str), difficulty[None]
    if len(difficulty) < 3 or np.ptp(difficulty) < 1e-9:
        raise InsufficientData("Difficulty coverage needs 3 items that are not all equally hard.")

    wanted = (np.arange(len(names)) + 0.5) / len(names)
    wanted = wanted if target is None else target(wanted)
    observed, over_draws, ordinary = (
        _measures(one, wanted) for one in (difficulty[None], draws, random.normal(size=(_DRAWS, len(names))))
    )
    summary: dict[str, Any] = {"n_items": len(names)}
    for name, threshold in _FLAGS.items():
        summary |= {name: observed[name][0], f"{name}_flagged": bool(observed[name][0] >= threshold)}
        summary[f"{name}_draws_low"], summary[f"{name}_draws_high"] = np.quantile(over_draws[name], [0.025, 0.975])
        summary[f"{name}_baseline"], summary[f"{name}_baseline_high"] = (
            ordinary[name].mean(),
            np.quantile(ordinary[name], 0.95),
        )
    summary |= facts
    position = (difficulty - difficulty.min()) / np.ptp(difficulty)
    items = pd.DataFrame({"item": names, "difficulty": difficulty, "difficulty_se": draws.std(0), "position": position})
    gaps = _widest_gaps(items, draws)
    diagnostics = Diagnostics(**summary, warnings=_warnings(summary, gaps))
    return Coverage(diagnostics, summary["ddm"], summary["max_gap"], gaps, items, pd.DataFrame([summary]), scale)


def _posterior(
    counts: Counts, sampled: bool | None, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
    theta, difficulty, converged = counts.mode()
    stability = correlations(counts.without_each_model(theta, difficulty).T, difficulty[:, None])
    facts = {"converged": converged, "stability": stability.mean(), "worst_stability": stability.min()}
    if not (counts.trials.size <= _MOST_SAMPLED_CELLS if sampled is None else sampled):
        errors = counts.difficulty_error(theta, difficulty) * random.normal(size=(_DRAWS, len(difficulty)))
        return theta, difficulty, difficulty + errors, facts
    draws, mixing = sample(counts, theta, difficulty, random)
    abilities, difficulties = np.split(draws, [len(theta)], axis=1)
    return abilities.mean(0), difficulties.mean(0), difficulties, facts | mixing


def _before_fitting(scores: np.ndarray, random: np.random.Generator) -> dict[str, float]:
    facts = {}
    for name, rows in (("model", scores), ("item", scores.T)):
        rates = np.nanmean(rows, axis=1)
        if len(rows) ** 2 <= 2 * _PAIRS:
            one, other = np.triu_indices(len(rows), 1)
        else:
            one, other = random.integers(len(rows), size=(2, _PAIRS))
        # A tie, in the rates or in the scores, is no inversion.
        against = (rows[one] - rows[other]) * np.sign(rates[one] - rates[other])[:, None]
        facts[f"{name}_information"] = float((4 * rates * (1 - rates)).mean())
        facts[f"{name}_inversions"] = (against < 0).sum() / max((~np.isnan(against)).sum(), 1)
    return facts


def _measures(difficulties: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """For each row."""
    ordered = np.sort(difficulties, axis=1)
    positions = (ordered - ordered[:, :1]) / np.ptp(ordered, axis=1, keepdims=True)
    widest = np.sort(np.diff(positions), axis=1)[:, -_GAPS:]
    return {"ddm": np.abs(positions - wanted).mean(1), "max_gap": widest[:, -1], "top_gaps": widest.sum(1)}


def _widest_gaps(items: pd.DataFrame, draws: np.ndarray) -> pd.DataFrame:
    ordered = items.sort_values("position", kind="stable")
    at = np.argsort(-np.diff(ordered["position"]), kind="stable")[:_GAPS]
    easier, harder = (ordered.iloc[at + side].reset_index(drop=True) for side in (0, 1))
    middle, span = (easier["difficulty"] + harder["difficulty"]) / 2, harder["difficulty"] - easier["difficulty"]
    inside = [(np.abs(draws - centre) < width / 4).sum(1).mean() for centre, width in zip(middle, span, strict=True)]
    table = pd.DataFrame(
        {
            "gap": np.arange(1, len(at) + 1),
            "start": easier["position"],
            "stop": harder["position"],
            "width": harder["position"] - easier["position"],
            "target": (easier["position"] + harder["position"]) / 2,
            "target_difficulty": middle,
            "easier_item": easier["item"],
            "harder_item": harder["item"],
            "expected_items": inside,
        }
    )
    return table[table["width"] > 0].assign(artefact=table["expected_items"] >= 2)


def _warnings(summary: dict[str, Any], gaps: pd.DataFrame) -> list[str]:
    fits_badly = any(
        summary.get(f"{name}_information", 1) < _LEAST_INFORMATION
        or summary.get(f"{name}_inversions", 0) > _MOST_INVERSIONS
        for name in ("model", "item")
    )
    conditions = {
        "These models and items say little of each other's order, so the difficulties are in doubt.": fits_badly,
        "The sampler mixed poorly.": summary.get("r_hat", 1) > 1.05 or summary.get("divergences", 0) > 0,
        "The widest gap in difficulty is an artefact of a small panel: items probably lie in it.": summary[
            "max_gap_flagged"
        ]
        and gaps["artefact"].iloc[0],
    }
    return [warning for warning, holds in conditions.items() if holds]
