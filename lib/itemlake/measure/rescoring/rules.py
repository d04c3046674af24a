"""Rules that drop items by their statistics, and a fair test of one.

Dropping the items that these models get backwards always flatters these models' reliability. So a rule is judged by
letting half of the lineages choose the items, and measuring on the other half.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.audit import audit
from itemlake.measure.core.consistency import coefficient_alpha
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.splits import folds_of_clusters

# It marks the items to drop.
Rule = Callable[[Responses], np.ndarray]

_LEAST_LINEAGES = 10
_SPLITS = 5
_RANDOM_DROPS = 10
_SUSPECT = 0.5
CHECK_COLUMNS = [
    "rule",
    "n_dropped",
    "before",
    "after",
    "after_at_random",
    "after_as_chosen",
    "share_better",
    "repeated",
]


def _runs_backwards(responses: Responses) -> np.ndarray:
    scores = responses.matrix().astype(float)
    # About the items' means, so that models which met different items can be compared.
    deviations = scores - pd.DataFrame(scores).mean().to_numpy()
    others = (np.isfinite(scores).sum(1, keepdims=True) - 1).clip(1)
    return correlations(scores, (np.nansum(deviations, axis=1, keepdims=True) - deviations) / others) < 0


def _is_suspect(responses: Responses) -> np.ndarray:
    suspicion = audit(responses, device="cpu").items.set_index("item")["suspicion"]
    return (suspicion.reindex(responses.items) > _SUSPECT).to_numpy()


def _separates_none(responses: Responses) -> np.ndarray:
    scores = pd.DataFrame(responses.matrix())
    return (scores.max() == scores.min()).to_numpy()


RULES: dict[str, Rule] = {
    "negative-discrimination": _runs_backwards,
    "suspect": _is_suspect,
    "unanimous": _separates_none,
}


def rule_named(name: str) -> Rule:
    plain = str(name).strip().lower().replace("_", "-").replace(" ", "-")
    if plain not in RULES:
        raise BadInput(f"{name!r} is no rule. Choose from {', '.join(RULES)}.")
    return RULES[plain]


def judged(name: str, responses: Responses, lineages: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """One row. The reliabilities are coefficient alphas, each a mean over several halvings."""
    if lineages.max() + 1 < _LEAST_LINEAGES:
        raise InsufficientData(f"Judging a rule on other models takes {_LEAST_LINEAGES} lineages.")
    rule = rule_named(name)
    trials = []
    for _ in range(_SPLITS):
        in_first = folds_of_clusters(lineages, 2, random) == 0
        halves = [responses.select(in_first), responses.select(~in_first)]
        drops = [rule(half) for half in halves]
        for half, own, others in zip(halves, drops, drops[::-1], strict=True):
            at_random = np.mean([_alpha(half, random.permutation(others)) for _ in range(_RANDOM_DROPS)])
            after = _alpha(half, others)
            repeated = own[others].mean() if others.any() else np.nan
            before = _alpha(half, np.zeros_like(own))
            trials.append([others.sum(), before, after, at_random, _alpha(half, own), after > before, repeated])
    return pd.DataFrame([[name, *pd.DataFrame(trials, dtype=float).mean()]], columns=CHECK_COLUMNS)


def _alpha(responses: Responses, is_dropped: np.ndarray) -> float:
    is_kept = ~is_dropped & (responses.margins.item_counts > 0)
    return coefficient_alpha(responses.matrix()[:, is_kept]).alpha if is_kept.sum() > 1 else np.nan
