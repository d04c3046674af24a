"""Whether an item is better explained by another option being right than by being hard.

A model picks the truly right option with chance σ(θ − b), where b is normal over items. Its wrong picks follow a
Dirichlet-multinomial, so that one distractor can be tempting without being right. An item is either sound, or its
leading wrong option is the right one. The share of the latter is estimated for each subtask, since faults cluster.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit, gammaln, log_expit, logit, logsumexp, softmax

from itemlake.measure.core.responses import Responses

_NODES = np.linspace(-4, 4, 49)
_ROUNDS = 15
# Before the data: one key in fifty is wrong. A subtask's own share counts against this many items of the benchmark's.
_EXPECTED_SHARE, _PRIOR_ITEMS = 0.02, 50
_USUAL_OPTIONS, _MOST_OPTIONS = 4, 26


def option_table(responses: Responses, ability: np.ndarray) -> pd.DataFrame:
    """A row for each option that a model chose. `ability` is standardised."""
    answers = np.full(responses.shape, np.nan) if responses.answers is None else responses.answers
    rows, columns = np.nonzero(~np.isnan(answers))
    chosen = pd.DataFrame(
        {
            "column": columns,
            "code": answers[rows, columns].astype(np.int64),
            "score": responses.scores[rows, columns],
            "ability": ability[rows],
        }
    )
    table = chosen.groupby(["column", "code"], as_index=False).agg(
        n_models=("score", "size"), score=("score", "mean"), mean_ability=("ability", "mean")
    )
    table["share"] = table["n_models"] / responses.margins.item_counts[table["column"]]
    return table.assign(is_key=table.pop("score") > 0.5)


def leading_wrong(options: pd.DataFrame) -> pd.DataFrame:
    """By column: the wrong option that most models chose."""
    wrong = options[~options["is_key"]].sort_values(["n_models", "mean_ability"], kind="stable")
    return wrong.drop_duplicates("column", keep="last").set_index("column")


def chance_of_wrong_key(
    responses: Responses, theta: np.ndarray, options: pd.DataFrame, subtasks: np.ndarray | None
) -> np.ndarray:
    """`theta` is in logits. Without answers, the right option is known only as "some other one"."""
    scores, count = np.nan_to_num(responses.scores), responses.shape[1]
    seen, rival = ~np.isnan(responses.scores), leading_wrong(options).reindex(range(count))
    groups = np.zeros(count, dtype=np.int64) if subtasks is None else pd.factorize(subtasks)[0]
    if responses.answers is not None and len(options):
        other = responses.answers == rival["code"].to_numpy()
        # An answer that could not be read says nothing of which option is right.
        seen &= ~np.isnan(responses.answers) | (scores > 0)
        choice_odds = _choice_log_odds(options, rival, count)
    else:
        other, choice_odds = None, np.zeros(count)

    ease = logit((scores.sum(0) + 0.5) / (seen.sum(0) + 1))
    mean, spread, shares = theta.mean() - ease.mean(), 1.5 * ease.std() + 0.5, np.full(count, _EXPECTED_SHARE)
    log_prior = -(_NODES**2) / 2 - logsumexp(-(_NODES**2) / 2)
    for _ in range(_ROUNDS):
        difficulty = mean + spread * _NODES
        right, wrong = log_expit(theta[:, None] - difficulty), log_expit(difficulty - theta[:, None])
        missed = seen.T @ wrong
        sound = scores.T @ (right - wrong) + missed + log_prior
        if other is None:
            by_luck = wrong - np.log(_USUAL_OPTIONS - 1)
            unlucky = np.log1p(-np.exp(by_luck))
            flawed = scores.T @ (by_luck - unlucky) + seen.T @ unlucky + log_prior
        else:
            flawed = other.T @ (right - wrong) + missed + log_prior
        chance = expit(logsumexp(flawed, axis=1) - logsumexp(sound, axis=1) + choice_odds + logit(shares))
        weights = (1 - chance) @ softmax(sound, axis=1) + chance @ softmax(flawed, axis=1)
        mean = np.average(difficulty, weights=weights)
        spread = max(np.sqrt(np.average((difficulty - mean) ** 2, weights=weights)), 0.3)
        overall = (chance.sum() + _PRIOR_ITEMS * _EXPECTED_SHARE) / (count + _PRIOR_ITEMS)
        by_group = (np.bincount(groups, chance) + _PRIOR_ITEMS * overall) / (np.bincount(groups) + _PRIOR_ITEMS)
        shares = by_group[groups].clip(1e-4, 0.5)
    return chance


def _choice_log_odds(options: pd.DataFrame, rival: pd.DataFrame, count: int) -> np.ndarray:
    """How much likelier the wrong picks are with the rival as the key, less the cost of its being one of several."""
    wrong = options[~options["is_key"]]
    distractors = int(np.clip(options["code"].nunique(), 2, _MOST_OPTIONS)) - 1
    misses = np.bincount(wrong["column"], wrong["n_models"], count)
    keyed = np.bincount(options["column"], options["n_models"], count) - misses
    leading = rival["n_models"].to_numpy(dtype=float)

    def loss(log_alpha: float) -> float:
        alpha = np.exp(log_alpha)
        total = gammaln(distractors * alpha) - gammaln(distractors * alpha + misses)
        return -float(total.sum() + (gammaln(alpha + wrong["n_models"]) - gammaln(alpha)).sum())

    alpha = np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x)
    odds = gammaln(alpha + keyed) - gammaln(alpha + leading) - np.log(distractors)
    odds += gammaln(distractors * alpha + misses) - gammaln(distractors * alpha + misses - leading + keyed)
    return np.nan_to_num(odds, nan=-np.inf)
