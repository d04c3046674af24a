"""`explain_difficulty`: how much of the items' difficulty their features account for.

The linear logistic test model (LLTM) is

    logit P(right) = θ − b,    b = x·β + ε,    ε ~ N(0, τ²)

for a model of ability θ and an item with features x. The unit slopes fix the scale, and θ has a mean of zero. Groups of
features enter one at a time. A group's share is the fall in τ² when it enters, over τ² with no features.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.prediction import marginal
from itemlake.measure.prediction.estimate import Estimate
from itemlake.measure.prediction.features import Encoder
from itemlake.measure.prediction.laplace import Laplace
from itemlake.measure.prediction.setting import as_matrix, item_table

_TEXT_DIMENSIONS = 12
_ITEMS_PER_TERM = 3
# A term is redundant if the terms before it leave less than this share of its length.
_REDUNDANT = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    shares: pd.DataFrame
    effects: pd.DataFrame
    _shown: ClassVar = {"difficulty_shares": "shares"}


@dataclass(frozen=True)
class _Share:
    """The fields are named as the lake's columns are."""

    terms: int
    share: float
    low: float
    high: float
    p_value: float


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
    responses = as_matrix(data)
    if not responses.is_right_or_wrong:
        raise InsufficientData("Explaining difficulty needs right/wrong scores.")
    require_connected(responses)
    table = item_table(data, items, responses)[: responses.shape[1]]
    named = _named_groups(features or (), table)
    if named:
        table = table[list(dict.fromkeys(chain.from_iterable(named.values())))]
    encoder = Encoder(table, text_model, seed, _TEXT_DIMENSIONS)
    terms = _terms(encoder)
    values = encoder.raw(table)
    method = marginal.Marginal if marginal.is_needed(responses) else Laplace
    lltm = method(responses, resolve_device(device))

    warnings = Warnings(responses.cautions)
    entering = _entering_terms(named or _default_groups(encoder), terms, values, bool(named), warnings)
    if not entering:
        need = "Explaining difficulty needs items with subtasks, tags, text or other attributes that vary."
        raise InsufficientData(" ".join([need, *warnings]))

    kept: list[int] = []
    fits = [lltm.fit(_design(values[:, kept]), None)]
    for columns in entering.values():
        kept += columns
        fits.append(lltm.fit(_design(values[:, kept]), fits[-1]))

    empty = fits[0]
    full = fits[-1]
    converged = all(fit.converged for fit in fits)
    diagnostics = Diagnostics(
        converged=converged,
        explained=_share(empty, before=empty, after=full).share,
        ability_sd=full.ability_sd,
        residual_sd=full.residual_sd,
        log_likelihood=full.log_likelihood,
        warnings=warnings,
    )
    return Explanation(diagnostics, _shares(list(entering), fits), _effects(terms.iloc[kept], values[:, kept], full))


def _named_groups(features: Sequence[str | Sequence[str]], table: pd.DataFrame) -> dict[str, list[str]]:
    """The attributes in each group, by the group's name."""
    groups = {}
    for entry in features:
        attributes = [entry] if isinstance(entry, str) else list(entry)
        for attribute in attributes:
            if attribute not in table:
                raise BadInput(f"The items have no {attribute!r} column.")
        groups[", ".join(attributes)] = attributes
    return groups


def _default_groups(encoder: Encoder) -> dict[str, list[str]]:
    groups = {}
    numbers = []
    for block in encoder.blocks:
        if block.terms == [block.attribute]:
            numbers.append(block.attribute)
        elif block.attribute != "text":
            groups[block.attribute] = [block.attribute]
    groups[numbers[0] if len(numbers) == 1 else "numeric attributes"] = numbers
    groups["text"] = ["text"]
    return groups


def _terms(encoder: Encoder) -> pd.DataFrame:
    """A row for each column that the encoder gives."""
    rows = [(block.attribute, term) for block in encoder.blocks for term in block.terms]
    return pd.DataFrame(rows, columns=["attribute", "term"])


def _entering_terms(
    groups: dict[str, list[str]], terms: pd.DataFrame, values: np.ndarray, are_named: bool, warnings: Warnings
) -> dict[str, list[int]]:
    """For each group that can enter, the columns of `values` that it adds.

    Default groups are often empty or redundant, so that is remarked on only if the groups `are_named` by the user.
    """
    n_items = len(values)
    entering = {}
    kept: list[int] = []
    for name, attributes in groups.items():
        candidates = np.flatnonzero(terms["attribute"].isin(attributes))
        columns = _not_spanned(_design(values[:, kept]), values, candidates)
        n_terms = 1 + len(kept) + len(columns)
        if n_terms * _ITEMS_PER_TERM > n_items:
            warnings.add(f"{name} is left out: {n_items:,} items are too few for its {len(columns)} terms.")
        elif columns:
            entering[name] = columns
            kept += columns
        elif are_named and len(candidates):
            warnings.add(f"{name} is left out: the features before it already account for it.")
        elif are_named:
            warnings.add(f"{name} is left out: it is the same for all items, or too few share any value of it.")
    return entering


def _design(values: np.ndarray) -> np.ndarray:
    """(items, 1 + terms): an intercept, then the standardised terms."""
    return np.column_stack([np.ones(len(values)), (values - values.mean(0)) / values.std(0)])


def _not_spanned(design: np.ndarray, values: np.ndarray, candidates: np.ndarray) -> list[int]:
    """The candidate columns of `values` that add something to the design and to the candidates before them."""
    basis, _ = np.linalg.qr(design)
    kept = []
    for column in candidates:
        centred = values[:, column] - values[:, column].mean()
        remainder = centred - basis @ (basis.T @ centred)
        length = np.linalg.norm(remainder)
        if length > _REDUNDANT * np.linalg.norm(centred):
            basis = np.column_stack([basis, remainder / length])
            kept.append(int(column))
    return kept


def _shares(names: list[str], fits: list[Estimate]) -> pd.DataFrame:
    """`fits` has the fit with no features, then the fit after each named group has entered."""
    rows = []
    for position, name in enumerate(names, start=1):
        share = _share(fits[0], before=fits[position - 1], after=fits[position])
        rows.append({"features": name, "position": position, **asdict(share)})
    return pd.DataFrame(rows)


def _share(empty: Estimate, before: Estimate, after: Estimate) -> _Share:
    """The interval is by the delta method. The three fits share their items, so their influences are combined first."""
    share = (before.unexplained - after.unexplained) / empty.unexplained
    se = np.linalg.norm(before.influence - after.influence - share * empty.influence) / empty.unexplained
    low, high = np.clip([share - Z95 * se, share + Z95 * se], 0, 1)

    terms_added = len(after.effects) - len(before.effects)
    likelihood_ratio = max(0, 2 * (after.log_likelihood - before.log_likelihood))
    # With many terms for the items, the ratio runs above its χ². This is a correction of Bartlett's kind.
    correction = 1 - len(after.effects) / len(after.influence)
    p_value = stats.chi2.sf(likelihood_ratio * correction, terms_added)
    return _Share(terms_added, float(np.clip(share, 0, 1)), low, high, p_value)


def _effects(terms: pd.DataFrame, values: np.ndarray, fit: Estimate) -> pd.DataFrame:
    """In logits of difficulty for each unit of the term. The fit's effects are of standardised terms, and on ease."""
    spread = values.std(0)
    effect = -fit.effects[1:] / spread
    se = np.sqrt(fit.covariance.diagonal()[1:]) / spread
    return terms.reset_index(drop=True).assign(
        effect=effect,
        se=se,
        low=effect - Z95 * se,
        high=effect + Z95 * se,
        p_value=2 * stats.norm.sf(np.abs(effect) / se),
    )
