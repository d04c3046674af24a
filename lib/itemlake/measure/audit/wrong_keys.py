"""Whether an item is better explained by another option being right than by being hard.

A model picks the truly right option with chance σ(aθ − b), where b is normal over items. Its wrong picks follow a
Dirichlet-multinomial, so that one distractor can be tempting without being right. An item is either sound, or its
rival, the leading wrong option, is the right one. The share of the latter is estimated for each subtask, since faults
cluster.

The slope a is 1 under a wrong key. A sound item's may also be less, or else many models would take every hard item
that separates them poorly for a wrong key.

Abilities θ are given, in logits, and fix the scale. Each item's a and b are integrated out, and EM fits the mean and SD
of b and the shares.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit, gammaln, log_expit, logit, logsumexp, softmax

from itemlake.measure.audit.options import leading_wrong_options
from itemlake.measure.core.responses import Responses

# Difficulties are integrated over these multiples of their SD.
_NODES = np.linspace(-4, 4, 49)
_LOG_NODE_WEIGHTS = -(_NODES**2) / 2 - logsumexp(-(_NODES**2) / 2)
_LEAST_SD = 0.3
_SOUND_SLOPES = np.array([0, 0.5, 1])
_EXPECTED_SLOPE_SHARES = np.array([0.03, 0.17, 0.8])
_ROUNDS = 15
# The fit has converged if its last round moved no item's chance by more than this.
_TOLERANCE = 0.05
# Before the data, one key in fifty is wrong.
_EXPECTED_SHARE = 0.02
# A benchmark's own share counts against so many items at that one, and a subtask's against so many at the benchmark's.
_PRIOR_ITEMS = 50
_LEAST_SHARE = 1e-4
_MOST_SHARE = 0.5
_USUAL_OPTIONS = 4
_MOST_OPTIONS = 26


@dataclass(frozen=True)
class WrongKeys:
    # That each item's key is wrong: (items,).
    chance: np.ndarray
    converged: bool


@dataclass(frozen=True)
class _Evidence:
    """The matrices are (models, items), and 0 in a gap."""

    seen: np.ndarray
    chose_key: np.ndarray
    # None if the answers are not known.
    chose_rival: np.ndarray | None
    # What the spread of the remaining picks adds to the log-odds of a wrong key: (items,).
    choice_log_odds: np.ndarray

    @classmethod
    def of(cls, responses: Responses, options: pd.DataFrame) -> "_Evidence":
        n_items = responses.shape[1]
        seen = ~np.isnan(responses.scores)
        chose_key = np.nan_to_num(responses.scores)
        if responses.answers is None or options.empty:
            return cls(seen, chose_key, chose_rival=None, choice_log_odds=np.zeros(n_items))
        rivals = leading_wrong_options(options, n_items)
        # An answer that could not be read says nothing of which option is right.
        seen &= ~np.isnan(responses.answers) | (chose_key > 0)
        chose_rival = responses.answers == rivals["code"].to_numpy()
        return cls(seen, chose_key, chose_rival, _choice_log_odds(options, rivals))

    def if_sound(self, logits: np.ndarray) -> np.ndarray:
        """The log-likelihoods, (items, nodes), from `logits` of (models, nodes)."""
        return self.chose_key.T @ logits + self.seen.T @ log_expit(-logits)

    def if_key_is_wrong(self, logits: np.ndarray) -> np.ndarray:
        log_wrong = log_expit(-logits)
        if self.chose_rival is not None:
            return self.chose_rival.T @ logits + self.seen.T @ log_wrong
        # Under a wrong key, a model is marked right only if it errs and then happens on the keyed option.
        log_lucky = log_wrong - np.log(_USUAL_OPTIONS - 1)
        log_unlucky = np.log1p(-np.exp(log_lucky))
        return self.chose_key.T @ (log_lucky - log_unlucky) + self.seen.T @ log_unlucky


def find_wrong_keys(
    responses: Responses, theta: np.ndarray, options: pd.DataFrame, subtasks: np.ndarray | None, design_effect: float
) -> WrongKeys:
    """`theta` is (models,), in logits. Without answers, the right option is known only as "some other one".

    Relatives repeat each other's evidence, so the log-likelihoods are divided by the `design_effect`.
    """
    theta = theta - theta.mean()
    n_items = responses.shape[1]
    evidence = _Evidence.of(responses, options)
    subtask_codes = np.zeros(n_items, dtype=np.int64) if subtasks is None else pd.factorize(subtasks)[0]

    # Pass rates understate the spread of difficulties, so the start is wider than they are.
    ease = logit((evidence.chose_key.sum(0) + 0.5) / (evidence.seen.sum(0) + 1))
    mean = -ease.mean()
    sd = 1.5 * ease.std() + 0.5
    shares = np.full(n_items, _EXPECTED_SHARE)
    slope_shares = _EXPECTED_SLOPE_SHARES
    chance = shares
    for _ in range(_ROUNDS):
        previous = chance
        difficulties = mean + sd * _NODES
        # (items, slopes, nodes) and (items, nodes).
        if_sound = np.stack([evidence.if_sound(slope * theta[:, None] - difficulties) for slope in _SOUND_SLOPES], 1)
        if_sound = if_sound / design_effect + _LOG_NODE_WEIGHTS + np.log(slope_shares)[:, None]
        if_wrong = evidence.if_key_is_wrong(theta[:, None] - difficulties) / design_effect + _LOG_NODE_WEIGHTS
        log_bayes_factor = logsumexp(if_wrong, axis=1) - logsumexp(if_sound, axis=(1, 2))
        chance = expit(log_bayes_factor + evidence.choice_log_odds / design_effect + logit(shares))

        sound_items = np.tensordot(1 - chance, softmax(if_sound, axis=(1, 2)), axes=1)
        items_at_slope = sound_items.sum(axis=1) + _PRIOR_ITEMS * _EXPECTED_SLOPE_SHARES
        slope_shares = items_at_slope / items_at_slope.sum()
        items_at_node = sound_items.sum(axis=0) + chance @ softmax(if_wrong, axis=1)
        mean = np.average(difficulties, weights=items_at_node)
        variance = np.average((difficulties - mean) ** 2, weights=items_at_node)
        sd = max(np.sqrt(variance), _LEAST_SD)
        shares = _subtask_shares(chance, subtask_codes)
    return WrongKeys(chance, converged=bool(np.abs(chance - previous).max() <= _TOLERANCE))


def _subtask_shares(chance: np.ndarray, subtask_codes: np.ndarray) -> np.ndarray:
    """(items,): the share of wrong keys in each item's subtask, drawn towards the benchmark's."""
    overall = (chance.sum() + _PRIOR_ITEMS * _EXPECTED_SHARE) / (len(chance) + _PRIOR_ITEMS)
    n_wrong = np.bincount(subtask_codes, weights=chance)
    n_items = np.bincount(subtask_codes)
    by_subtask = (n_wrong + _PRIOR_ITEMS * overall) / (n_items + _PRIOR_ITEMS)
    return by_subtask[subtask_codes].clip(_LEAST_SHARE, _MOST_SHARE)


def _choice_log_odds(options: pd.DataFrame, rivals: pd.DataFrame) -> np.ndarray:
    """How much likelier the wrong picks are with the rival as the key, less the cost of its being one of several.

    With k distractors and concentration α, picks in counts n have the chance Γ(kα) / Γ(kα + Σn) · Π Γ(α + n) / Γ(α).
    If the rival is right, the keyed option takes its place among the distractors, and the others' terms cancel.
    """
    n_items = len(rivals)
    wrong = options[~options["is_key"]]
    n_distractors = int(np.clip(options["code"].nunique(), 2, _MOST_OPTIONS)) - 1
    n_wrong = np.bincount(wrong["column"], weights=wrong["n_models"], minlength=n_items)
    n_keyed = np.bincount(options["column"], weights=options["n_models"], minlength=n_items) - n_wrong
    n_rival = rivals["n_models"].to_numpy(dtype=float)
    alpha = _concentration(wrong["n_models"].to_numpy(), n_wrong, n_distractors)

    n_wrong_if_rival = n_wrong - n_rival + n_keyed
    if_rival = gammaln(alpha + n_keyed) - gammaln(n_distractors * alpha + n_wrong_if_rival)
    if_sound = gammaln(alpha + n_rival) - gammaln(n_distractors * alpha + n_wrong)
    # An item on which no model chose a wrong option has no rival, and so cannot have a wrong key.
    return np.nan_to_num(if_rival - if_sound - np.log(n_distractors), nan=-np.inf)


def _concentration(picks_by_option: np.ndarray, picks_by_item: np.ndarray, n_distractors: int) -> float:
    """The α of greatest likelihood, if every key is sound. It is small where wrong picks pile on one distractor."""

    def loss(log_alpha: float) -> float:
        alpha = np.exp(log_alpha)
        of_items = gammaln(n_distractors * alpha) - gammaln(n_distractors * alpha + picks_by_item)
        of_options = gammaln(alpha + picks_by_option) - gammaln(alpha)
        return -float(of_items.sum() + of_options.sum())

    return np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x)
