"""What sways a vote besides strength: being shown first, and features of style such as length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.sparse.linalg import lsqr

from itemlake.measure.preferences.battles import LOSS, WIN, Battles
from itemlake.measure.preferences.bradley_terry import PairedFit
from itemlake.measure.preferences.likelihoods import gap_design

POSITION = "position"
# A covariate that the strengths can mimic this closely, on every vote, has no effect of its own to measure.
_LEAST_UNEXPLAINED = 1e-4


@dataclass(frozen=True)
class Covariates:
    # A column for each covariate that the votes can tell from strength, scaled to a mean square of 1.
    usable: pd.DataFrame
    # Why each of the others cannot be measured.
    left_out: dict[str, str]


def covariates_of(battles: Battles, features: Sequence[str]) -> Covariates:
    """Position, and then `features`, which name the columns of `battles.style`."""
    candidates = {}
    left_out = {}
    if _sides_are_as_shown(battles):
        candidates[POSITION] = np.ones(len(battles))
    else:
        left_out[POSITION] = "The sides follow the models' names or the result, so they are not taken as those shown."
    candidates.update(zip(features, battles.style.T, strict=True))

    gaps = gap_design(battles)
    usable = {}
    for name, values in candidates.items():
        mimicked = gaps @ lsqr(gaps, values, atol=1e-10, btol=1e-10)[0]
        if np.abs(values - mimicked).max() > _LEAST_UNEXPLAINED:
            usable[name] = values / np.sqrt(np.average(values**2, weights=battles.votes))
        else:
            left_out[name] = cannot_tell(name)
    return Covariates(pd.DataFrame(usable, index=range(len(battles))), left_out)


def cannot_tell(name: str) -> str:
    return f"These votes cannot tell an effect of {name} from the models' strengths."


def _sides_are_as_shown(battles: Battles) -> bool:
    """Sides that follow the names, or the result, are the file's order and not what the judge saw."""
    is_alphabetical = battles.first < battles.second
    follows_names = is_alphabetical.all() or not is_alphabetical.any()
    both_sides_win = (battles.outcome == WIN).any() and (battles.outcome == LOSS).any()
    return bool(both_sides_win and not follows_names)


def effect_table(fit: PairedFit, names: Sequence[str], controlled: Sequence[str], n_prompts: int) -> pd.DataFrame:
    """`names` are those of the fit's last parameters. Each gets the larger of its two standard errors."""
    start = len(fit.estimates) - len(names)
    estimate = fit.estimates[start:]
    variances = np.max([covariance.diagonal() for covariance in fit.covariances], axis=0)
    se = np.sqrt(variances[len(variances) - len(names) :])
    freedom = np.inf if fit.clustered is None else n_prompts - 1
    reach = stats.t.ppf(0.975, freedom) * se
    p_value = 2 * stats.t.sf(np.abs(estimate / se), freedom)
    effect = pd.Series(names, dtype=object)
    return pd.DataFrame(
        {
            "effect": effect,
            "estimate": estimate,
            "se": se,
            "low": estimate - reach,
            "high": estimate + reach,
            # Nothing is special about log ν = 0.
            "p_value": np.where(effect == "tie", np.nan, p_value),
            "controlled": effect.isin([*controlled, "tie"]),
        }
    )
