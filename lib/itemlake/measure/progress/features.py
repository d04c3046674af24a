"""Whether a group of models does better on one kind of item than its ability predicts.

On each item, the group's mean residual from a 2PL is set against that of the other models. A t test then compares the
items of one kind with the rest. The items are the sampled units, so a group of near-copies is no surer than one model.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemlake.measure.core.attributes import Levels
from itemlake.measure.core.paired import ALPHA, t_p_values
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import q_values, summing
from itemlake.measure.progress.engine import fit_items

_LEAST_ITEMS = 8
_COLUMNS = ["factor", "level", "feature", "value", "n_models", "n_items", "points", "low", "high", "p_value"]


def feature_effects(responses: Responses, groups: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """`groups` has a row for each model and `features` one for each item, with a column for each attribute."""
    tables = list(_tests(responses, groups, features)) if groups.shape[1] and features.shape[1] else []
    table = pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)
    table = table.dropna(subset="p_value").reset_index(drop=True)
    table["q_value"] = q_values(table["p_value"].to_numpy(dtype=float))
    return table.assign(flagged=table["q_value"] <= ALPHA)


def _tests(responses: Responses, groups: pd.DataFrame, features: pd.DataFrame) -> Iterator[pd.DataFrame]:
    expected = fit_items(responses, free_slopes=True).predict_matrix()
    residuals = responses.matrix() - expected
    for factor, labels in groups.items():
        codes, levels = pd.factorize(labels.astype(str), sort=True)
        leads, variances = _leads(residuals, expected * (1 - expected), codes)
        for feature, column in features.items():
            kinds = Levels.of(column).trimmed()
            values = list(kinds.counts(_LEAST_ITEMS).index)
            is_stated = column.notna().to_numpy()
            for value, is_of_kind in zip(values, kinds.memberships(values).T > 0, strict=True):
                found = _contrast(leads, variances, is_of_kind, is_stated & ~is_of_kind)
                yield found.assign(
                    factor=factor, level=levels, feature=feature, value=value, n_models=np.bincount(codes)
                )


def _leads(residuals: np.ndarray, variances: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(groups, items): each group's lead over the other models, or NaN, and the variance expected of it."""
    is_seen = np.isfinite(residuals)
    adding = summing(codes, codes.max() + 1)
    counts, sums, spreads = (adding @ np.where(is_seen, layer, 0) for layer in (1.0, residuals, variances))
    own = np.where(counts > 0, counts, np.nan)
    others = np.where(counts.sum(0) > counts, counts.sum(0) - counts, np.nan)
    leads = sums / own - (sums.sum(0) - sums) / others
    expected = spreads / own**2 + (spreads.sum(0) - spreads) / others**2
    # Relatives err together, and attempts average out, so each group's variances are scaled to its own leads.
    scale = np.nansum(leads**2, axis=1) / np.nansum(expected, axis=1).clip(1e-12)
    return leads, scale[:, None] * expected


def _contrast(leads: np.ndarray, variances: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> pd.DataFrame:
    counts, means, errors = [], [], []
    for chosen in (inside, outside):
        own = pd.DataFrame(leads[:, chosen])
        count = own.count(axis=1).where(lambda count: count >= _LEAST_ITEMS)
        # A handful of items can agree by luck, so their variance is never less than expected.
        variance = np.maximum(own.var(axis=1), pd.DataFrame(variances[:, chosen]).mean(axis=1))
        counts.append(count)
        means.append(own.mean(axis=1))
        errors.append(variance / count)
    difference = 100 * (means[0] - means[1])
    se = 100 * np.sqrt(errors[0] + errors[1])
    freedom = (errors[0] + errors[1]) ** 2 / (errors[0] ** 2 / (counts[0] - 1) + errors[1] ** 2 / (counts[1] - 1))
    reach = stdtrit(freedom, 1 - ALPHA / 2) * se
    return pd.DataFrame(
        {
            "n_items": counts[0],
            "points": difference,
            "low": difference - reach,
            "high": difference + reach,
            "p_value": t_p_values(difference, se, freedom),
        }
    )
