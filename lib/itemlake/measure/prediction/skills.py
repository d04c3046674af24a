"""`profile_skills`: where each model does better or worse than its one ability predicts."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from torch import Tensor

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import items_in
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.prediction.logistic import one_ability_logits, solve_skills
from itemlake.measure.prediction.problem import Problem
from itemlake.measure.prediction.selection import why_unusable
from itemlake.measure.prediction.setting import setting_of

_ITEMS_A_STRATUM, _MOST_STRATA = 20, 10


@dataclass(frozen=True, eq=False, repr=False)
class Skills(Result):
    profiles: pd.DataFrame
    test: pd.DataFrame
    _shown: ClassVar = {"skill_profiles": "profiles", "skill_tests": "test"}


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
    if permutations < 19:
        raise BadInput("A test at 5% needs 19 permutations or more.")
    described = items_in(data, items)
    labels = (
        None
        if described is None
        else described.filter(["benchmark", "item", *([skills] if skills else ["tags", "subtask"])])
    )
    setting = setting_of(data, labels, skills, TFIDF, seed, device)
    problem, responses = setting.problem, setting.problem.responses
    if need := why_unusable(problem, "skills"):
        raise InsufficientData(f"Skill profiles need {need}.")
    solution = solve_skills(problem, offset := one_ability_logits(problem))
    assert solution.models.covariance is not None
    membership, known = problem.tensor(problem.skills), solution.items.mean
    # The mean vector of each skill's items, and how it differs from that of all items.
    typical = (membership / membership.sum(0)).T @ known
    contrasts = typical - known.mean(0)
    edge = solution.models.mean @ contrasts.T
    se, level_se = (
        ((one @ solution.models.covariance) * one).sum(2).clamp(min=0).sqrt() for one in (contrasts, typical)
    )
    logits = offset + solution.models.mean @ known.T

    def scores(shift: Tensor) -> np.ndarray:
        means = [
            (logits[:, own.bool()] + shift[:, at, None]).sigmoid().mean(1).cpu().numpy()
            for at, own in enumerate(membership.T)
        ]
        return np.column_stack(means).ravel()

    low, high = responses.scale.interval(scores(-Z95 * level_se), scores(Z95 * level_se))
    columns = {"edge": edge, "se": se, "low": edge - Z95 * se, "high": edge + Z95 * se}
    profiles = pd.DataFrame(
        {
            "model": np.repeat(responses.models, len(setting.skills)),
            "skill": np.tile(np.array(setting.skills, dtype=object), responses.shape[0]),
            **{name: values.cpu().numpy().ravel().astype(float) for name, values in columns.items()},
            "expected_score": responses.scale.from_unit(scores(0 * se)),
            "score_low": low,
            "score_high": high,
            "n_items": (problem.seen @ problem.skills).ravel().astype(int),
        }
    )
    observed, shuffled = _label_test(problem, offset, permutations)
    p_value = (1 + (shuffled >= observed).sum()) / (1 + permutations)
    test = {"skills": len(setting.skills), "statistic": observed, "shuffled": shuffled.mean(), "p_value": p_value}
    warnings = ["The labels carry no clear signal, so these profiles may be noise."] * bool(p_value > 0.05)
    diagnostics = Diagnostics(
        converged=solution.converged, skill_p_value=p_value, warnings=[*responses.cautions, *warnings]
    )
    return Skills(diagnostics, profiles, pd.DataFrame([test]))


def _label_test(problem: Problem, offset: Tensor, permutations: int) -> tuple[float, np.ndarray]:
    """The score statistic for the edges, with the labels as they are and shuffled.

    They are shuffled among items of like difficulty, or a curve of the wrong shape would pass for a skill.
    """
    chance, membership = offset.sigmoid(), problem.tensor(problem.skills)
    residual, information = (problem.scores - chance) * problem.weights, chance * (1 - chance) * problem.weights
    count = len(membership)
    by_difficulty = chance.mean(0).argsort().cpu().numpy()
    strata = np.arange(count) * np.clip(count // _ITEMS_A_STRATUM, 1, _MOST_STRATA) // count
    random = np.random.default_rng(problem.seed)

    def statistic(labels: Tensor) -> float:
        return float(((residual @ labels) ** 2 / (information @ labels + 1)).mean())

    def shuffled() -> Tensor:
        source = np.empty(count, dtype=int)
        source[by_difficulty] = by_difficulty[np.argsort(strata + random.random(count))]
        return membership[source]

    return statistic(membership), np.array([statistic(shuffled()) for _ in range(permutations)])
