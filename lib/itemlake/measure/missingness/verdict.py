"""Whether the plain average is safe to rank by."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from itemlake.measure.core.ranks import rank_correlation, reversed_pairs
from itemlake.measure.irt.fitting import Fit, fit
from itemlake.wording import counted

_REPLICATES = 5
COMPLETE = {"verdict": "safe", "reason": "Every model met the same items, so the plain average compares them fairly."}


def judge(result: Fit, predicted: np.ndarray, seed: int) -> tuple[dict[str, Any], np.ndarray]:
    """The verdict, and each model's exposure bias: its predicted mean on the items it met, less that on all."""
    observed = ~np.isnan(result.responses.matrix())
    counts, naive = observed.sum(1), result.responses.model_means
    exposure = (predicted * observed).sum(1) / counts - predicted.mean(1)
    standard_error = np.sqrt(np.maximum(naive * (1 - naive), 1e-4) / counts)
    if not result.responses.is_binary:
        standard_error = np.sqrt(np.nanmean((result.responses.matrix() - predicted) ** 2) / counts)
    # A bias that all models share misstates their level but not their order.
    beyond_error = int((np.abs(exposure) > standard_error).sum())
    reordered = reversed_pairs(naive, naive - exposure)
    moved = np.abs(rankdata(naive) - rankdata(naive - exposure)).max()
    verdict = {
        "verdict": "unsafe" if beyond_error or reordered else "safe",
        "reason": (
            f"The items that each model met shift {beyond_error:,} of {len(naive):,} averages by more than their "
            f"standard error, and reorder {counted(reordered, 'pair')} of models, by up to {counted(moved, 'place')}."
        ),
        "largest_exposure_bias": float(np.abs(exposure).max()) * result.responses.scale.width,
        "models_beyond_error": beyond_error,
        "pairs_reordered": reordered,
    }
    return verdict | _rank_recovery(result, predicted, seed), exposure


def _rank_recovery(result: Fit, predicted: np.ndarray, seed: int) -> dict[str, float]:
    """Simulate from the fit under the real gaps, and see how well each method finds the fit's own ranking."""
    random, truth, recovered = np.random.default_rng(seed), predicted.mean(1), []
    for _ in range(_REPLICATES):
        simulated = result.simulate(random)
        refit = fit(simulated, result.model, result.solution.parameters.device, result, tolerance=0.5, max_passes=40)
        recovered.append(
            [rank_correlation(truth, one) for one in (simulated.model_means, refit.predict_matrix().mean(1))]
        )
    average, irt = np.mean(recovered, axis=0)
    return {"average_rank_recovery": average, "irt_rank_recovery": irt}
