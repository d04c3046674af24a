"""Whether the plain average is safe to rank by.

A model's exposure bias is its predicted mean on the items that it met, less that on all the items. The average is
unsafe if taking the biases out moves any average by more than its standard error, or moves one by half of that and
reorders models. Smaller moves swap only models that were as good as tied.
"""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from itemlake.measure.core.ranks import rank_correlation, reversed_pairs
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt.fitting import Fit, fit
from itemlake.wording import counted

_REPLICATES = 5
# A simulation needs only the order of the abilities, so its fits may be rough.
ROUGH_TOLERANCE = 0.5
ROUGH_PASSES = 40


@dataclass(frozen=True)
class Verdict:
    """The fields are the result's columns. A matrix with no gaps has only the first two."""

    verdict: str
    reason: str
    largest_exposure_bias: float | None = None
    models_beyond_error: int | None = None
    pairs_reordered: int | None = None
    # Each method's mean Spearman correlation with the truth, on data simulated under the real gaps.
    average_rank_recovery: float | None = None
    irt_rank_recovery: float | None = None

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([{name: value for name, value in asdict(self).items() if value is not None}])


COMPLETE = Verdict("safe", "Every model met the same items, so the plain average compares them fairly.")


def exposure_bias(responses: Responses, predicted: np.ndarray) -> np.ndarray:
    observed = ~np.isnan(responses.matrix())
    return (predicted * observed).sum(1) / observed.sum(1) - predicted.mean(1)


def judge(whole: Fit, predicted: np.ndarray, exposure: np.ndarray, seed: int, warnings: Warnings) -> Verdict:
    responses = whole.responses
    naive = responses.model_means
    # A bias that all models share misstates their level but not their order, so both are checked.
    in_errors = np.abs(exposure) / _error_of_averages(responses, predicted)
    beyond_error = int((in_errors > 1).sum())
    reordered = reversed_pairs(naive, naive - exposure)
    furthest_move = np.abs(rankdata(naive) - rankdata(naive - exposure)).max()
    by_average, by_irt = _rank_recovery(whole, predicted.mean(1), seed, warnings)
    return Verdict(
        verdict="unsafe" if beyond_error or (reordered and in_errors.max() > 0.5) else "safe",
        reason=(
            f"The items that each model met shift {beyond_error:,} of {len(naive):,} averages by more than their "
            f"standard error, and reorder {counted(reordered, 'pair')} of models, "
            f"by up to {counted(furthest_move, 'place')}."
        ),
        largest_exposure_bias=float(np.abs(exposure).max()) * responses.scale.width,
        models_beyond_error=beyond_error,
        pairs_reordered=reordered,
        average_rank_recovery=by_average,
        irt_rank_recovery=by_irt,
    )


def _error_of_averages(responses: Responses, predicted: np.ndarray) -> np.ndarray:
    if responses.is_binary:
        variance = np.maximum(responses.model_means * (1 - responses.model_means), 1e-4)
    else:
        variance = np.nanmean((responses.matrix() - predicted) ** 2)
    return np.sqrt(variance / responses.margins.model_counts)


def _rank_recovery(whole: Fit, truth: np.ndarray, seed: int, warnings: Warnings) -> tuple[float, float]:
    """Simulates from the fit under the real gaps, and sees how well the average and a refit find the true ranking."""
    random = np.random.default_rng(seed)
    device = whole.solution.parameters.device
    by_average = []
    by_irt = []
    for simulated in whole.simulations(random, _REPLICATES):
        refit = fit(simulated, whole.model, device, whole, tolerance=ROUGH_TOLERANCE, max_passes=ROUGH_PASSES)
        if not refit.solution.converged:
            warnings.add("A fit to simulated scores did not converge, so irt_rank_recovery may be too low.")
        by_average.append(rank_correlation(truth, simulated.model_means))
        by_irt.append(rank_correlation(truth, refit.predict_matrix().mean(1)))
    return float(np.mean(by_average)), float(np.mean(by_irt))
