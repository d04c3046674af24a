"""`difficulty_coverage`: how evenly a benchmark's items cover their range of difficulty.

Difficulties are scaled to positions z from 0 to 1, and sorted. Three measures are taken of the n positions:

    ddm         the mean of |z_(i) − t_i|, where t_i is the wanted quantile at (i − ½) / n
    max_gap     the widest spacing
    top_gaps    the sum of the five widest

Ordinary benchmarks often pass the published thresholds, so each measure comes with a baseline: what as many normally
distributed difficulties would give.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.audit.coverage.briefs import Brief, ItemBank, briefs_for
from itemlake.measure.audit.coverage.estimation import estimate_difficulties
from itemlake.measure.audit.coverage.evening import PAIR_COLUMNS, SCORE_COLUMNS, evened
from itemlake.measure.audit.coverage.filling import Filling, FrozenScale, place_candidates
from itemlake.measure.calibration import Calibration
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

_LEAST_MODELS = 3
_LEAST_ITEMS = 3
# A measure is flagged from this value up.
_THRESHOLDS = {"ddm": 0.10, "max_gap": 0.10, "top_gaps": 0.30}
_TOP_GAPS = 5
_BASELINE_DRAWS = 200
# A gap is an artefact if so many items are expected to lie in its middle half.
_ARTEFACT_ITEMS = 2


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Result):
    """A position is a difficulty scaled so that the easiest item is 0 and the hardest is 1."""

    ddm: float
    max_gap: float
    gaps: pd.DataFrame
    items: pd.DataFrame
    summary: pd.DataFrame
    scale: FrozenScale | None
    # The ranking at the wanted difficulties, and the pairs whose order is in doubt. Bare difficulties give neither.
    scores: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=SCORE_COLUMNS))
    reversals: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=PAIR_COLUMNS))
    _shown: ClassVar = {"coverage_gaps": "gaps", "difficulty_coverage": "summary", "difficulty_reversals": "reversals"}

    def briefs(self, items: pd.DataFrame | None = None, gaps: int = 3) -> list[Brief]:
        """For each of the widest gaps, a dict of what a writer needs. `items` gives the parents' text and key."""
        return briefs_for(self.gaps.head(gaps), ItemBank.of(self.items, items))

    def place(self, candidates: pd.DataFrame | Responses, gaps: int = 3) -> Filling:
        """Put new items on this scale, from the same models' responses to them, and see how far the gaps close."""
        if self.scale is None:
            raise BadInput("Placing items needs the coverage of a fit, not of bare difficulties.")
        return place_candidates(self.scale, self.gaps.head(gaps), self.items, candidates)


@dataclass(frozen=True)
class _Difficulties:
    # Both are (items,).
    items: np.ndarray
    values: np.ndarray
    # (draws, items). Difficulties that were given are their own only draw.
    draws: np.ndarray
    # The rest comes from a fit, if there was one.
    scale: FrozenScale | None
    checks: dict[str, float]
    warnings: Warnings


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
    random = np.random.default_rng(seed)
    warnings = Warnings()
    if isinstance(fit, Calibration | pd.DataFrame | Responses):
        responses = fit.engine.responses if isinstance(fit, Calibration) else as_responses(fit)
        warnings.extend(responses.cautions)
        responses = responses.dense("Difficulty coverage", _LEAST_MODELS, _LEAST_ITEMS)
        difficulties = _fitted(responses, guessing or 0, sampled, random)
    else:
        responses = None
        difficulties = _given(fit)
    n_items = len(difficulties.items)
    if n_items < _LEAST_ITEMS or np.ptp(difficulties.values) < 1e-9:
        raise InsufficientData(f"Difficulty coverage needs {_LEAST_ITEMS} items that are not all equally hard.")

    even_steps = (np.arange(n_items) + 0.5) / n_items
    wanted = even_steps if target is None else target(even_steps)
    summary = {"n_items": n_items, **_measures_in_context(difficulties, wanted, random), **difficulties.checks}
    items = pd.DataFrame(
        {
            "item": difficulties.items,
            "difficulty": difficulties.values,
            "difficulty_se": difficulties.draws.std(0),
            "position": _positions(difficulties.values),
        }
    )
    gaps = _widest_gaps(items, difficulties.draws)

    warnings.extend(difficulties.warnings)
    if summary["max_gap_flagged"] and gaps["artefact"].iloc[0]:
        warnings.add("The widest gap in difficulty is an artefact of a small panel: items probably lie in it.")
    coverage = Coverage(
        Diagnostics(**summary, warnings=warnings),
        ddm=summary["ddm"],
        max_gap=summary["max_gap"],
        gaps=gaps,
        items=items,
        summary=pd.DataFrame([summary]),
        scale=difficulties.scale,
    )
    if responses is None:
        return coverage
    even = evened(responses, items["position"].to_numpy(), wanted, summary["ddm"])
    return replace(coverage, scores=even.scores, reversals=even.pairs)


def _fitted(responses: Responses, floor: float, sampled: bool | None, random: np.random.Generator) -> _Difficulties:
    require_connected(responses)
    estimates = estimate_difficulties(responses, floor, sampled, random)
    scale = FrozenScale(
        models=responses.models,
        theta=estimates.theta,
        floor=floor,
        easiest=estimates.difficulty.min(),
        hardest=estimates.difficulty.max(),
        scores=responses.scale,
    )
    return _Difficulties(
        responses.items, estimates.difficulty, estimates.draws, scale, estimates.checks(), estimates.warnings()
    )


def _given(difficulties: Sequence[float] | np.ndarray) -> _Difficulties:
    values = np.asarray(difficulties, dtype=float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise BadInput("Expected a fit, responses, or a list of finite difficulties.")
    items = np.arange(len(values)).astype(str)
    return _Difficulties(items, values, draws=values[None], scale=None, checks={}, warnings=Warnings())


def _positions(difficulties: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    return (difficulties - difficulties.min(-1, keepdims=True)) / np.ptp(difficulties, axis=-1, keepdims=True)


def _measures(difficulties: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """Each is (rows,), for `difficulties` of (rows, items)."""
    positions = _positions(np.sort(difficulties, axis=1))
    widest = np.sort(np.diff(positions), axis=1)[:, -_TOP_GAPS:]
    return {"ddm": np.abs(positions - wanted).mean(1), "max_gap": widest[:, -1], "top_gaps": widest.sum(1)}


def _measures_in_context(
    difficulties: _Difficulties, wanted: np.ndarray, random: np.random.Generator
) -> dict[str, float]:
    """Each measure with its flag, its 95% range over the draws, and its baseline's mean and 95th percentile."""
    observed = _measures(difficulties.values[None], wanted)
    over_draws = _measures(difficulties.draws, wanted)
    baseline = _measures(random.normal(size=(_BASELINE_DRAWS, len(difficulties.values))), wanted)
    columns = {}
    for name, threshold in _THRESHOLDS.items():
        value = observed[name][0]
        columns[name] = value
        columns[f"{name}_flagged"] = bool(value >= threshold)
        columns[f"{name}_draws_low"] = np.quantile(over_draws[name], 0.025)
        columns[f"{name}_draws_high"] = np.quantile(over_draws[name], 0.975)
        columns[f"{name}_baseline"] = baseline[name].mean()
        columns[f"{name}_baseline_high"] = np.quantile(baseline[name], 0.95)
    return columns


def _widest_gaps(items: pd.DataFrame, draws: np.ndarray) -> pd.DataFrame:
    """A row for each, the widest first.

    A small panel gives few distinct estimates, with gaps between them that the true difficulties need not have. The
    draws show it, by putting items there.
    """
    ordered = items.sort_values("position", kind="stable")
    before_gap = np.argsort(-np.diff(ordered["position"]), kind="stable")[:_TOP_GAPS]
    easier = ordered.iloc[before_gap].reset_index(drop=True)
    harder = ordered.iloc[before_gap + 1].reset_index(drop=True)
    middles = (easier["difficulty"] + harder["difficulty"]) / 2
    spans = harder["difficulty"] - easier["difficulty"]
    in_middle_half = [
        (np.abs(draws - middle) < span / 4).sum(1).mean() for middle, span in zip(middles, spans, strict=True)
    ]
    table = pd.DataFrame(
        {
            "gap": np.arange(1, len(before_gap) + 1),
            "start": easier["position"],
            "stop": harder["position"],
            "width": harder["position"] - easier["position"],
            "target": (easier["position"] + harder["position"]) / 2,
            "target_difficulty": middles,
            "easier_item": easier["item"],
            "harder_item": harder["item"],
            "expected_items": in_middle_half,
        }
    )
    table["artefact"] = table["expected_items"] >= _ARTEFACT_ITEMS
    return table[table["width"] > 0]
