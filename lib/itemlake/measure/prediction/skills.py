"""`profile_skills`: where each model does better or worse than its one ability predicts.

    logit = the 2PL's logit + shift + Σ δ over the item's skills

A model's δ are shrunk towards zero. Its edge in a skill is the mean of what the δ add on that skill's items, less their
mean over all the items. That leaves out the shift, which the data cannot tell from a rise in every δ. A permutation
test asks whether the labels tell anything at all.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import items_in
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.prediction.bilinear import Side, Solution
from itemlake.measure.prediction.logistic import one_ability_logits, solve_skills
from itemlake.measure.prediction.problem import Problem
from itemlake.measure.prediction.selection import unmet_need
from itemlake.measure.prediction.setting import SKILL_COLUMNS, Setting, setting_of

_LEVEL = 0.05
_LEAST_PERMUTATIONS = 19
_ITEMS_PER_STRATUM = 20
_MOST_STRATA = 10


@dataclass(frozen=True, eq=False, repr=False)
class Skills(Result):
    profiles: pd.DataFrame
    test: pd.DataFrame
    _shown: ClassVar = {"skill_profiles": "profiles", "skill_tests": "test"}


@dataclass(frozen=True)
class _LabelTest:
    """The fields are named as the lake's columns are."""

    skills: int
    statistic: float
    # The statistic's mean over the shuffles.
    shuffled: float
    p_value: float


@falls_back_to_cpu
def profile_skills(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    skills: str | None = None,
    *,
    permutations: int = 199,
    seed: int = 0,
    device: str | None = None,
) -> Skills:
    """`skills` names the column of labels; by default `tags`, or else `subtask`. Several are joined by semicolons."""
    if permutations < _LEAST_PERMUTATIONS:
        raise BadInput(f"A test at {_LEVEL:.0%} needs {_LEAST_PERMUTATIONS} permutations or more.")
    setting = setting_of(data, _labels_only(items_in(data, items), skills), skills, TFIDF, seed, device)
    problem = setting.problem
    need = unmet_need(problem, "skills")
    if need:
        raise InsufficientData(f"Skill profiles need {need}.")
    require_connected(problem.responses)

    offset = one_ability_logits(problem)
    solution = solve_skills(problem, offset)
    profiles = _profiles(setting, solution, offset)
    test = _label_test(problem, offset, permutations)

    warnings = Warnings(problem.responses.cautions)
    if test.p_value > _LEVEL:
        warnings.add("The labels carry no clear signal, so these profiles may be noise.")
    converged = solution.converged and problem.one_ability.solution.converged
    diagnostics = Diagnostics(converged=converged, skill_p_value=test.p_value, warnings=warnings)
    return Skills(diagnostics, profiles, pd.DataFrame([test]))


def _labels_only(items: pd.DataFrame | None, skills: str | None) -> pd.DataFrame | None:
    """The other attributes are not used, and text is slow to encode."""
    if items is None:
        return None
    label_columns = [skills] if skills else SKILL_COLUMNS
    return items.filter(["benchmark", "item", *label_columns])


def _profiles(setting: Setting, solution: Solution, offset: Tensor) -> pd.DataFrame:
    """A row for each model and skill."""
    problem = setting.problem
    responses = problem.responses
    membership = problem.tensor(problem.skills)
    item_vectors = solution.items.mean
    # (skills, 1 + skills): the mean vector of each skill's items, and how it differs from that of all the items.
    typical = (membership / membership.sum(0)).T @ item_vectors
    contrasts = typical - item_vectors.mean(0)
    edge = solution.models.mean @ contrasts.T
    edge_se = _standard_errors(solution.models, contrasts)

    logits = offset + solution.models.mean @ item_vectors.T
    margin = Z95 * _standard_errors(solution.models, typical)
    expected = _skill_scores(logits, membership, torch.zeros_like(margin))
    score_low, score_high = responses.scale.interval(
        _skill_scores(logits, membership, -margin), _skill_scores(logits, membership, margin)
    )
    return pd.DataFrame(
        {
            "model": np.repeat(responses.models, len(setting.skills)),
            "skill": np.tile(np.array(setting.skills, dtype=object), responses.shape[0]),
            "edge": _as_column(edge),
            "se": _as_column(edge_se),
            "low": _as_column(edge - Z95 * edge_se),
            "high": _as_column(edge + Z95 * edge_se),
            "expected_score": responses.scale.from_unit(expected),
            "score_low": score_low,
            "score_high": score_high,
            "n_items": (problem.seen @ problem.skills).ravel().astype(int),
        }
    )


def _standard_errors(models: Side, combinations: Tensor) -> Tensor:
    """(models, skills): of each model's vector times each row of `combinations`."""
    assert models.covariance is not None
    variances = ((combinations @ models.covariance) * combinations).sum(2)
    return variances.clamp(min=0).sqrt()


def _skill_scores(logits: Tensor, membership: Tensor, shifts: Tensor) -> np.ndarray:
    """Each model's mean expected score on each skill's items, with the logits moved by `shifts`, (models, skills)."""
    means = []
    for skill, has_skill in enumerate(membership.T.bool()):
        shifted = logits[:, has_skill] + shifts[:, skill, None]
        means.append(shifted.sigmoid().mean(1).cpu().numpy())
    return np.column_stack(means).ravel()


def _as_column(values: Tensor) -> np.ndarray:
    return values.cpu().numpy().ravel().astype(float)


def _label_test(problem: Problem, offset: Tensor, permutations: int) -> _LabelTest:
    """The statistic is the mean, over models and skills, of (Σ residuals)² / (1 + Σ information) on the skill's items.

    That is a score statistic for the edges, so a shuffle needs no refit. Labels are shuffled among items of like
    difficulty, or a curve of the wrong shape would pass for a skill.
    """
    chance = offset.sigmoid()
    residual = (problem.scores - chance) * problem.weights
    information = chance * (1 - chance) * problem.weights

    def statistic(membership: Tensor) -> float:
        return float(((residual @ membership) ** 2 / (information @ membership + 1)).mean())

    membership = problem.tensor(problem.skills)
    by_difficulty = chance.mean(0).argsort().cpu().numpy()
    random = np.random.default_rng(problem.seed)
    observed = statistic(membership)
    shuffled = np.array([statistic(membership[_shuffle_in_strata(by_difficulty, random)]) for _ in range(permutations)])
    p_value = (1 + (shuffled >= observed).sum()) / (1 + permutations)
    return _LabelTest(membership.shape[1], observed, shuffled.mean(), p_value)


def _shuffle_in_strata(order: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each item, the item whose labels it takes. The strata are equal runs of `order`."""
    n_items = len(order)
    n_strata = np.clip(n_items // _ITEMS_PER_STRATUM, 1, _MOST_STRATA)
    strata = np.arange(n_items) * n_strata // n_items
    sources = np.empty(n_items, dtype=int)
    sources[order] = order[np.argsort(strata + random.random(n_items))]
    return sources
