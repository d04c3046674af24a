"""`validity`: do scores follow what is measured, or how it is measured? A multitrait-multimethod matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.consistency import coefficient_alpha
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.results import Diagnostics, Result

_LEAST_MODELS, _MOST_MEASURES, _REPLICATES = 8, 120, 200
_KINDS = {(True, False): "convergent", (False, True): "same method", (False, False): "discriminant"}


@dataclass(frozen=True, eq=False, repr=False)
class Validity(Result):
    correlations: pd.DataFrame


def validity(frame: pd.DataFrame, trait: str = "benchmark", method: str = "judge", *, seed: int = 0) -> Validity:
    """Correlate models' mean scores between every two measures, a measure being one trait under one method.

    Higher scores must be better throughout. Intervals resample the models.
    """
    if absent := [name for name in ("model", "item", "score", trait) if name not in frame]:
        raise BadInput(f"The data have no {' or '.join(absent)} column.")
    methods = frame[method] if method in frame else pd.Series("default", index=frame.index)
    groups = frame.groupby([frame[trait], methods], observed=True)
    if not 2 <= groups.ngroups <= _MOST_MEASURES:
        raise InsufficientData(f"Validity needs 2 to {_MOST_MEASURES} pairings of {trait} and {method}.")
    means, reliability = {}, []
    for name, rows in groups:
        cells = rows.groupby(["model", "item"], observed=True)["score"].mean().dropna().unstack()
        # Less each item's mean, so that a model is not credited for having met easy ones.
        means[name] = (cells - cells.mean()).mean(axis=1)
        reliability.append(coefficient_alpha(cells.to_numpy()).alpha if cells.size else np.nan)
    table = pd.DataFrame(means)
    scores, names = ((table - table.mean()) / table.std()).to_numpy(), np.array(list(means), dtype=object).astype(str)
    first, second = np.triu_indices(len(names), 1)
    shared = (~np.isnan(scores[:, first] + scores[:, second])).sum(0)
    first, second, shared = (one[shared >= _LEAST_MODELS] for one in (first, second, shared))
    if not len(shared):
        raise InsufficientData(f"No two measures have {_LEAST_MODELS} models in common.")

    one, other = scores[:, first], scores[:, second]
    r, random = correlations(one, other), np.random.default_rng(seed)
    draws = random.integers(len(scores), size=(_REPLICATES, len(scores)))
    resampled = np.array([pd.DataFrame(scores[draw]).corr().to_numpy()[first, second] for draw in draws])
    # The bootstrap's error on Fisher's scale, but never under the normal one: small samples understate it.
    error = np.fmax(pd.DataFrame(np.arctanh(resampled.clip(-0.9999, 0.9999))).std(), 1 / np.sqrt(shared - 3))
    fisher, usable = np.arctanh(r.clip(-0.9999, 0.9999)), np.where(np.array(reliability) > 0.3, reliability, np.nan)
    pairs = pd.DataFrame(
        np.hstack([names[first], names[second]]), columns=["trait_a", "method_a", "trait_b", "method_b"]
    )
    pairs = pairs.assign(
        kind=[_KINDS[tuple(same)] for same in names[first] == names[second]],
        n_models=shared,
        r=r,
        low=np.tanh(fisher - 1.96 * error),
        high=np.tanh(fisher + 1.96 * error),
        disattenuated=(r / np.sqrt(usable[first] * usable[second])).clip(-1, 1),
        partial=_partial(scores, names[:, 0], first, second),
    )
    by_kind = pairs.groupby("kind")["r"].mean()
    warnings = ["Scores agree more within a method than within a trait, so they largely follow the method."] * bool(
        by_kind.get("same method", -1) > by_kind.get("convergent", 1)
    )
    averages = {f"mean_{kind.replace(' ', '_')}_r": value for kind, value in by_kind.items()}
    return Validity(Diagnostics(**averages, warnings=warnings), pairs)


def _partial(scores: np.ndarray, traits: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Given general ability: the mean of the other traits. Including the pair's own would force it negative."""
    others = (traits[:, None] != traits[first]) & (traits[:, None] != traits[second])
    counts = ~np.isnan(scores) @ (others * 1.0)
    general = np.nan_to_num(scores) @ others / np.where(counts > 0, counts, np.nan)
    parts = np.stack([scores[:, first], scores[:, second], general])
    one, other, general = np.where(np.isnan(parts).any(0), np.nan, parts)
    both, to_one, to_other = correlations(one, other), correlations(one, general), correlations(other, general)
    return (both - to_one * to_other) / np.sqrt(np.maximum((1 - to_one**2) * (1 - to_other**2), 1e-12))
