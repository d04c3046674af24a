"""Whether the joint fit predicts hidden answers better than each source does alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit, stdtrit

from itemlake.measure.core.splits import share_of_cells
from itemlake.measure.joint.evidence import Evidence
from itemlake.measure.joint.fitting import JointFit, refit
from itemlake.measure.joint.problem import Problem
from itemlake.measure.joint.terms import FittedSource, fitted_sources, touching, without

_HIDDEN_SHARE = 0.2
COLUMNS = ["source", "n_held_out", "loss", "loss_alone", "loss_baseline", "gain", "gain_low", "gain_high", "accuracy"]


def validation(problem: Problem, fit: JointFit, random: np.random.Generator) -> pd.DataFrame:
    """A row for each source. The losses are mean cross-entropies of its hidden terms."""
    hidden = [_hidden(source, random) for source in problem.sources]
    rest = [without(source, terms) for source, terms in zip(problem.sources, hidden, strict=True)]
    together = refit(replace(problem, sources=rest), fit.weights)
    rows = []
    for place, joint in enumerate(fitted_sources(problem, together)):
        if len(np.unique(joint.source.item_of_term[hidden[place]])) < 2:
            continue
        own = refit(replace(problem, sources=[rest[place]]), fit.weights[place : place + 1])
        (alone,) = fitted_sources(replace(problem, sources=[joint.source]), own)
        rows.append(_compared(joint, joint.logits(together.theta), alone.logits(own.theta), hidden[place]))
    return pd.DataFrame(rows, columns=COLUMNS)


def _hidden(source: Evidence, random: np.random.Generator) -> np.ndarray:
    """A reward is in several pairs, so whole answers are hidden. A vote is in one."""
    if source.name == "battles":
        return share_of_cells(len(source.first), _HIDDEN_SHARE, random)
    return touching(source, share_of_cells(len(source.item), _HIDDEN_SHARE, random)) > 0


def _compared(fitted: FittedSource, joint: np.ndarray, alone: np.ndarray, hidden: np.ndarray) -> list[object]:
    """`joint` and `alone` are the logits of all the terms. The gain's interval treats each item as one observation."""
    shares = fitted.mass * hidden / (fitted.mass @ hidden)
    losses = [fitted.losses(logits) for logits in (joint, alone, _baseline(fitted, hidden))]
    gains = losses[1] - losses[0]
    gain = shares @ gains
    items = fitted.source.item_of_term
    n_items = len(np.unique(items[hidden]))
    se = np.linalg.norm(np.bincount(items, shares * (gains - gain))) * np.sqrt(n_items / (n_items - 1))
    margin = stdtrit(n_items - 1, 0.975) * se
    decided = shares * (fitted.target != 0.5)
    accuracy = decided @ ((joint > 0) == (fitted.target > 0.5)) / (decided.sum() or np.nan)
    means = [shares @ own for own in losses]
    return [fitted.source.name, hidden.sum(), *means, gain, gain - margin, gain + margin, accuracy]


def _baseline(fitted: FittedSource, hidden: np.ndarray) -> np.ndarray:
    """With no abilities: a coin for a pair, and the item's pass rate for a label."""
    if fitted.source.has_pairs:
        return np.zeros(len(hidden))
    items = fitted.source.item
    seen = fitted.mass * ~hidden
    return logit((np.bincount(items, seen * fitted.target) + 0.5) / (np.bincount(items, seen) + 1))[items]
