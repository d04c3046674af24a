"""`explain_difficulty`: the linear logistic test model, with random models and a random residual for each item."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.prediction.features import Encoder
from itemlake.measure.prediction.laplace import Estimate, Laplace
from itemlake.measure.prediction.marginal import Marginal, is_needed
from itemlake.measure.prediction.setting import dense, item_table

_TEXT_DIMENSIONS, _ITEMS_A_TERM = 12, 3


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    shares: pd.DataFrame
    effects: pd.DataFrame
    _shown: ClassVar = {"difficulty_shares": "shares"}


@falls_back_to_cpu
def explain_difficulty(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    features: Sequence[str | Sequence[str]] | None = None,
    *,
    text_model: str = TFIDF,
    seed: int = 0,
    device: str | None = None,
) -> Explanation:
    """`features` lists columns of `items`, or groups of them, in the order in which they enter.

    By default each labelled attribute is a group, then all the numbers together, then the text.
    """
    responses = dense(data)
    if not responses.is_right_or_wrong:
        raise InsufficientData("Explaining difficulty needs right/wrong scores.")
    table = item_table(data, items, responses)[: responses.shape[1]]
    named = [[one] if isinstance(one, str) else list(one) for one in features or ()]
    if absent := [name for group in named for name in group if name not in table]:
        raise BadInput(f"The items have no {absent[0]!r} column.")
    encoder = Encoder(table[list(dict.fromkeys(chain(*named)))] if named else table, text_model, seed, _TEXT_DIMENSIONS)
    terms = pd.DataFrame(
        [(one.attribute, term) for one in encoder.blocks for term in one.terms], columns=["attribute", "term"]
    )
    values, method = (
        encoder.raw(table),
        (Marginal if is_needed(responses) else Laplace)(responses, resolve_device(device)),
    )
    kept: list[int] = []
    design, steps, warnings = np.ones((len(table), 1)), {}, []
    first = last = method.fit(design, None)
    for name, group in ({", ".join(one): one for one in named} or _default_groups(encoder)).items():
        wider, columns = _extended(design, values, np.flatnonzero(terms["attribute"].isin(group)))
        if wider.shape[1] * _ITEMS_A_TERM > len(table):
            warnings.append(f"{name} is left out: {len(table):,} items are too few for its {len(columns)} terms.")
        elif columns:
            design, kept, before, last = wider, kept + columns, last, method.fit(wider, last)
            steps[name] = before, last
    if not steps:
        raise InsufficientData(
            "Explaining difficulty needs items with subtasks, tags, text or other attributes that vary."
        )
    shares = pd.DataFrame(
        [{"features": name, "position": at, **_share(first, *pair)} for at, (name, pair) in enumerate(steps.items(), 1)]
    )
    spread = values[:, kept].std(0)
    effect, se = -last.effects[1:] / spread, np.sqrt(last.covariance.diagonal()[1:]) / spread
    effects = (
        terms.iloc[kept]
        .reset_index(drop=True)
        .assign(
            effect=effect,
            se=se,
            low=effect - Z95 * se,
            high=effect + Z95 * se,
            p_value=2 * stats.norm.sf(np.abs(effect) / se),
        )
    )
    diagnostics = Diagnostics(
        converged=first.converged and all(after.converged for _, after in steps.values()),
        explained=_share(first, first, last)["share"],
        ability_sd=last.sds[0],
        residual_sd=last.sds[1],
        log_likelihood=last.log_likelihood,
        warnings=warnings,
    )
    return Explanation(diagnostics, shares, effects)


def _default_groups(encoder: Encoder) -> dict[str, list[str]]:
    numbers = [one.attribute for one in encoder.blocks if one.terms == [one.attribute]]
    groups = {one.attribute: [one.attribute] for one in encoder.blocks if one.attribute not in (*numbers, "text")}
    return groups | {numbers[0] if len(numbers) == 1 else "numeric attributes": numbers, "text": ["text"]}


def _extended(design: np.ndarray, values: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """With those of the candidates that it does not already span, standardised."""
    basis, kept = np.linalg.qr(design)[0], []
    for column in candidates:
        centred = values[:, column] - values[:, column].mean()
        if np.linalg.norm(rest := centred - basis @ (basis.T @ centred)) > 1e-6 * np.linalg.norm(centred):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(int(column))
    added = values[:, kept]
    return np.column_stack([design, (added - added.mean(0)) / added.std(0)]), kept


def _share(first: Estimate, before: Estimate, after: Estimate) -> dict[str, float]:
    share, added = (before.variance - after.variance) / first.variance, len(after.effects) - len(before.effects)
    se = np.linalg.norm(before.influence - after.influence - share * first.influence) / first.variance
    low, high = np.clip([share - Z95 * se, share + Z95 * se], 0, 1)
    p_value = stats.chi2.sf(
        max(0, 2 * (after.log_likelihood - before.log_likelihood)) * (1 - len(after.effects) / len(after.influence)),
        added,
    )
    return {"terms": added, "share": float(np.clip(share, 0, 1)), "low": low, "high": high, "p_value": p_value}
