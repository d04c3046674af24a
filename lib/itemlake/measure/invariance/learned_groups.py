"""`discover_groups`: groups of models learned from their responses, with items and models held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, squareform

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.labels import Labels, aligned, labels_for, lineage_codes
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result

METHODS = ("skill_profile", "wrong_answers")
_HELD_OUT_SHARE = 0.3
_STARTS, _MOST_GROUPS, _SCORE_PENALTY = 8, 8, 0.85
_LEAST_SUBTASKS = 3
_LEAST_DECODED, _LEAST_DECODED_SHARE = 50, 0.8


@dataclass(frozen=True, eq=False, repr=False)
class LearnedGroups(Result):
    """Test DIF on the held-out items only: groups learned from an item differ on it by construction."""

    groups: pd.DataFrame
    heldout_items: list[str]
    heldout_models: list[str]


def discover_groups(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    *,
    method: str = "skill_profile",
    families: "Labels | None" = None,
    lineages: "Labels | None" = None,
    min_group: int | None = None,
    seed: int = 0,
) -> LearnedGroups:
    """Cluster models by their subtask profile at equal score, or by choosing the same wrong options.

    30% of the items of each subtask are held out, and 30% of the models of each family, with lineages kept whole.
    `min_group` defaults to 100, or a tenth of the models in a small panel, and at least 20.
    """
    if method not in METHODS:
        raise BadInput(f"method={method!r} is not known. Choose {' or '.join(METHODS)}.")
    responses, random = as_responses(data), np.random.default_rng(seed)
    table = aligned(items, "item", responses.items)
    subtasks = pd.factorize(table["subtask"], sort=True)[0] if "subtask" in table else np.full(len(table), -1)
    strata = pd.factorize(labels_for(responses.models, {} if families is None else families, "families"), sort=True)[0]
    test_items = _held_out(subtasks, np.arange(len(subtasks)), random)
    test_models = _held_out(strata, lineage_codes(responses.models, lineages), random)
    least = min_group or int(np.clip((~test_models).sum() // 10, 20, 100))
    learning = responses.select(columns=~test_items)
    if method == "skill_profile":
        codes, facts = _by_skill_profile(learning, subtasks[~test_items], ~test_models, least, random)
    else:
        codes, facts = _by_wrong_answers(learning, ~test_models, least)

    placed = codes >= 0
    by_size = np.argsort(np.argsort(-np.bincount(codes[placed]), kind="stable"))
    names = [f"group {number + 1}" for number in by_size[codes[placed]]]
    groups = pd.DataFrame({"model": responses.models[placed], "group": names, "held_out": test_models[placed]})
    explained = _share_between(learning.model_means[placed], codes[placed])
    warnings = []
    if explained > 0.25:
        warnings.append(f"These groups largely track ability: they explain {explained:.0%} of the variance in score.")
    if facts.get("stability", 1) < 0.8:
        warnings.append("The groups change with the clustering's start, so there may be no distinct groups at all.")
    diagnostics = Diagnostics(method=method, n_groups=len(by_size), score_r2=explained, **facts, warnings=warnings)
    return LearnedGroups(diagnostics, groups, list(responses.items[test_items]), list(responses.models[test_models]))


def _held_out(strata: np.ndarray, units: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """About 30% of each stratum, in whole units. A unit belongs to the stratum of its first member."""
    _, first, codes, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    chosen = np.zeros(len(sizes), dtype=bool)
    for stratum in np.unique(strata[first]):
        order = random.permutation(np.flatnonzero(strata[first] == stratum))
        chosen[order] = np.cumsum(sizes[order]) - sizes[order] / 2 <= _HELD_OUT_SHARE * sizes[order].sum()
    return chosen[codes]


def _share_between(score: np.ndarray, codes: np.ndarray) -> float:
    means = np.bincount(codes, score) / np.maximum(np.bincount(codes), 1)
    return float(means[codes].var() / max(score.var(), 1e-12))


def _by_skill_profile(
    responses: Responses, subtasks: np.ndarray, learn: np.ndarray, least: int, random: np.random.Generator
) -> tuple[np.ndarray, dict[str, Any]]:
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    if len(np.unique(subtasks[subtasks >= 0])) < _LEAST_SUBTASKS:
        raise InsufficientData(f"A skill profile needs {_LEAST_SUBTASKS} subtasks or more. Give the items a subtask.")
    named = subtasks >= 0
    accuracy = pd.DataFrame(responses.matrix().T[named]).groupby(subtasks[named]).mean().to_numpy().T
    usable = ~np.isnan(accuracy).any(1)
    learn, score = learn[usable], responses.model_means[usable]
    _require_models(learn.sum(), least, "met every subtask")
    profile, basis = accuracy[usable] - score[:, None], np.vander(score, 4)
    profile -= basis @ np.linalg.lstsq(basis[learn], profile[learn])[0]
    profile /= np.maximum(np.linalg.norm(profile, axis=1, keepdims=True), 1e-12)
    profile = (profile - profile[learn].mean(0)) / np.maximum(profile[learn].std(0), 1e-12)

    candidates = []
    for count in range(2, min(_MOST_GROUPS, learn.sum() // least) + 1):
        seeds = random.integers(2**31, size=_STARTS)
        runs = [KMeans(count, n_init=1, max_iter=100, random_state=one).fit(profile[learn]) for one in seeds]
        best = min(runs, key=lambda run: run.inertia_)
        if np.bincount(best.labels_, minlength=count).min() >= least:
            stability = np.mean([adjusted_rand_score(best.labels_, run.labels_) for run in runs if run is not best])
            merit = stability - _SCORE_PENALTY * _share_between(score[learn], best.labels_)
            candidates.append((merit, stability, best.cluster_centers_))
    if not candidates:
        raise InsufficientData(f"No clustering by skill profile gives every group {least} models.")
    _, stability, centres = max(candidates, key=lambda candidate: candidate[0])
    codes = np.full(len(usable), -1)
    codes[usable] = cdist(profile, centres).argmin(1)
    return codes, {"stability": stability}


def same_wrong_answer_z(scores: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """models × models: identical wrong options over the items that both missed, against even distractors."""
    wrong = np.where(scores == 0, answers, np.nan)
    missed = (~np.isnan(wrong)).astype(np.float32)
    options, counts = np.unique(wrong[missed > 0], return_counts=True)
    same, distractors = np.zeros((len(scores),) * 2), np.zeros(scores.shape[1])
    for option in options:
        chose = wrong == option
        used = chose.any(0)
        distractors += used
        if counts[options == option] > 1:
            same += chose[:, used].astype(np.float32) @ chose[:, used].T.astype(np.float32)
    # An item's options are those that some model chose. With one distractor, agreement is certain and adds nothing.
    chance = (1 / np.maximum(distractors, 1)).astype(np.float32)
    spread = np.sqrt((missed * chance * (1 - chance)) @ missed.T)
    return np.where(spread > 0, (same - (missed * chance) @ missed.T) / np.maximum(spread, 1e-9), 0)


def _by_wrong_answers(responses: Responses, learn: np.ndarray, least: int) -> tuple[np.ndarray, dict[str, Any]]:
    if responses.answers is None or not responses.is_binary:
        raise InsufficientData("Grouping by wrong answers needs right/wrong scores, one a cell, with an answer column.")
    answers = responses.matrix(responses.answers)
    usable = (~np.isnan(answers)).sum(1) >= max(_LEAST_DECODED, _LEAST_DECODED_SHARE * responses.shape[1])
    learn = learn[usable]
    _require_models(learn.sum(), least, f"have an answer to {_LEAST_DECODED_SHARE:.0%} of the items")
    z = same_wrong_answer_z(responses.matrix()[usable], answers[usable])
    alike = squareform(z[np.ix_(learn, learn)], checks=False)
    learned = cut_tree(linkage(alike.max() - alike, "ward"), 2)[:, 0]
    if np.bincount(learned).min() < least:
        raise InsufficientData(
            f"Wrong answers set only {np.bincount(learned).min()} models apart; a group needs {least}."
        )
    placed = np.argmax([z[:, learn][:, learned == group].mean(1) for group in (0, 1)], axis=0)
    placed[learn] = learned
    codes = np.full(len(usable), -1)
    codes[usable] = placed
    return codes, {"mean_z": alike.mean()}


def _require_models(count: int, least: int, condition: str) -> None:
    if count < 2 * least:
        raise InsufficientData(f"Two groups of {least} need {2 * least} models to learn from; {count} {condition}.")
