"""Two ways to cluster models by how they answer, and not by how well.

A skill profile says in which subtasks a model is strong for its score. Shared wrong answers say that two models fall
for the same distractors. In both, the models that `learn` marks shape the groups, and the others join the nearest.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, squareform

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses

_LEAST_SUBTASKS = 3
_CUBIC_TERMS = 4
_MOST_GROUPS = 8
_STARTS = 8
_MOST_STEPS = 300
# A clustering's merit is its stability, less this times the share of the variance in score that it explains.
_SCORE_PENALTY = 0.85
# To be placed by its wrong answers, a model needs a known answer to this many of the items, and to this share.
_LEAST_ANSWERED = 50
_LEAST_ANSWERED_SHARE = 0.8


@dataclass(frozen=True)
class Clustering:
    # (models,): those with enough data to be given a group.
    placed: np.ndarray
    # (placed models,): their groups, from 0.
    codes: np.ndarray
    converged: bool = True
    # Of skill profiles: the mean adjusted Rand index of the best start with the others.
    stability: float | None = None
    # Of wrong answers: the mean of `same_wrong_answer_z` over the pairs that were learned from.
    mean_z: float | None = None


@dataclass(frozen=True)
class _KMeans:
    """The best of several starts."""

    centres: np.ndarray
    labels: np.ndarray
    stability: float
    converged: bool


def share_between(scores: np.ndarray, codes: np.ndarray) -> float:
    """The share of the variance in `scores` that lies between the groups."""
    means = np.bincount(codes, scores) / np.maximum(np.bincount(codes), 1)
    return float(means[codes].var() / max(scores.var(), 1e-12))


def by_skill_profile(
    responses: Responses, subtasks: np.ndarray, learn: np.ndarray, min_group: int, random: np.random.Generator
) -> Clustering:
    """k-means, with the number of groups that has the most merit. `subtasks` codes the items, with −1 for none."""
    named = subtasks >= 0
    if len(np.unique(subtasks[named])) < _LEAST_SUBTASKS:
        raise InsufficientData(f"A skill profile needs {_LEAST_SUBTASKS} subtasks or more. Give the items a subtask.")
    accuracy = pd.DataFrame(responses.matrix().T[named]).groupby(subtasks[named]).mean().to_numpy().T
    placed = ~np.isnan(accuracy).any(axis=1)
    learn = learn[placed]
    _require_models(learn.sum(), min_group, "met every subtask")
    scores = responses.model_means[placed]
    profiles = _profiles(accuracy[placed], scores, learn)

    candidates = []
    for n_groups in range(2, min(_MOST_GROUPS, learn.sum() // min_group) + 1):
        candidate = _k_means(profiles[learn], n_groups, random)
        if np.bincount(candidate.labels, minlength=n_groups).min() >= min_group:
            candidates.append(candidate)
    if not candidates:
        raise InsufficientData(f"No clustering by skill profile gives every group {min_group} models.")

    def merit(candidate: _KMeans) -> float:
        return candidate.stability - _SCORE_PENALTY * share_between(scores[learn], candidate.labels)

    best = max(candidates, key=merit)
    codes = cdist(profiles, best.centres).argmin(axis=1)
    return Clustering(placed, codes, converged=best.converged, stability=best.stability)


def _profiles(accuracy: np.ndarray, scores: np.ndarray, learn: np.ndarray) -> np.ndarray:
    """(models, subtasks): the direction in which a model departs from a cubic in its score, standardised by subtask."""
    profiles = accuracy - scores[:, None]
    basis = np.vander(scores, _CUBIC_TERMS)
    coefficients = np.linalg.lstsq(basis[learn], profiles[learn])[0]
    profiles -= basis @ coefficients
    profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-12)
    return (profiles - profiles[learn].mean(axis=0)) / np.maximum(profiles[learn].std(axis=0), 1e-12)


def _k_means(profiles: np.ndarray, n_groups: int, random: np.random.Generator) -> _KMeans:
    # scikit-learn takes seconds to import, and most runs learn no groups.
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    seeds = random.integers(2**31, size=_STARTS)
    runs = [KMeans(n_groups, n_init=1, max_iter=_MOST_STEPS, random_state=seed).fit(profiles) for seed in seeds]
    best = min(runs, key=lambda run: run.inertia_)
    agreements = [adjusted_rand_score(best.labels_, run.labels_) for run in runs if run is not best]
    return _KMeans(
        centres=best.cluster_centers_,
        labels=best.labels_,
        stability=float(np.mean(agreements)),
        converged=best.n_iter_ < _MOST_STEPS,
    )


def by_wrong_answers(responses: Responses, learn: np.ndarray, min_group: int) -> Clustering:
    """Two groups, by Ward's linkage on how far each pair's agreement falls short of the greatest."""
    if responses.answers is None or not responses.is_binary:
        raise InsufficientData("Grouping by wrong answers needs right/wrong scores, one a cell, with an answer column.")
    answers = responses.matrix(responses.answers)
    n_answered = (~np.isnan(answers)).sum(axis=1)
    placed = n_answered >= max(_LEAST_ANSWERED, _LEAST_ANSWERED_SHARE * responses.shape[1])
    learn = learn[placed]
    _require_models(learn.sum(), min_group, f"have an answer to {_LEAST_ANSWERED_SHARE:.0%} of the items")

    z = same_wrong_answer_z(responses.matrix()[placed], answers[placed])
    agreement = squareform(z[np.ix_(learn, learn)], checks=False)
    tree = linkage(agreement.max() - agreement, "ward")
    learned = cut_tree(tree, 2)[:, 0]
    smaller = np.bincount(learned).min()
    if smaller < min_group:
        raise InsufficientData(f"Wrong answers set only {smaller} models apart; a group needs {min_group}.")

    with_learned = z[:, learn]
    codes = np.argmax([with_learned[:, learned == group].mean(axis=1) for group in (0, 1)], axis=0)
    codes[learn] = learned
    return Clustering(placed, codes, mean_z=agreement.mean())


def same_wrong_answer_z(scores: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(models, models): how often two models chose the same wrong option, as a z-score against even distractors.

    `scores` and `answers` are (models, items). Two models that both miss an item with k distractors agree with chance
    1/k. An item's distractors are those that some model chose. With only one, agreement is certain and adds nothing.
    """
    n_models, n_items = scores.shape
    wrong_answers = np.where(scores == 0, answers, np.nan)
    missed = (~np.isnan(wrong_answers)).astype(np.float32)
    agreements = np.zeros((n_models, n_models))
    n_distractors = np.zeros(n_items)
    options, times_chosen = np.unique(wrong_answers[missed > 0], return_counts=True)
    for option, times in zip(options, times_chosen, strict=True):
        chose = wrong_answers == option
        is_distractor = chose.any(axis=0)
        n_distractors += is_distractor
        # Free-form answers are mostly given once, and those can make no pair.
        if times > 1:
            choices = chose[:, is_distractor].astype(np.float32)
            agreements += choices @ choices.T

    chance = (1 / np.maximum(n_distractors, 1)).astype(np.float32)
    expected = (missed * chance) @ missed.T
    sd = np.sqrt((missed * chance * (1 - chance)) @ missed.T)
    return np.where(sd > 0, (agreements - expected) / np.maximum(sd, 1e-9), 0)


def _require_models(count: int, min_group: int, condition: str) -> None:
    if count < 2 * min_group:
        raise InsufficientData(
            f"Two groups of {min_group} need {2 * min_group} models to learn from; {count} {condition}."
        )
