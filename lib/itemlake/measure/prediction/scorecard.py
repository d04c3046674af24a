"""The measures by which every predictor is judged on held-out cells.

The deciding one is the log loss. Cells of one item, or of one lineage, err together, so its intervals take those
clusters as the sampled units. Two predictors are compared by their paired differences on the same cells.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

# A prediction is taken to be at least this far from 0 and 1, so that one confident miss has a finite cost.
_LEAST_CHANCE = 1e-4
_DECILES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True)
class Mean:
    value: float
    # The half-width of its 95% interval.
    margin: float

    @property
    def is_clearly_positive(self) -> bool:
        return self.value > self.margin


@dataclass(frozen=True)
class Row:
    """One predictor's measures. The fields are named as the lake's columns are."""

    holdout: str
    predictor: str
    cells: int
    baseline: str | None
    log_loss: float
    low: float
    high: float
    brier: float
    calibration_error: float
    # NaN unless the scores are right/wrong.
    auc: float
    auc_within_model: float
    # How far the log loss lies below the baseline's. A baseline has NaN and None here.
    gain: float
    gain_low: float
    gain_high: float
    beats_baseline: bool | None


@dataclass(frozen=True)
class Scored:
    """The held-out cells, and each predictor's predictions of them. Every array is (cells,)."""

    holdout: str
    scores: np.ndarray
    # Each cell's model and cluster, as codes from 0.
    models: np.ndarray
    clusters: np.ndarray
    predictions: dict[str, np.ndarray]

    def losses(self, name: str) -> np.ndarray:
        return log_losses(self.scores, self.predictions[name])

    def mean_loss(self, name: str) -> float:
        return float(self.losses(name).mean())

    def gain(self, name: str, over: str) -> Mean:
        return _clustered_mean(self.losses(over) - self.losses(name), self.clusters)

    def beats(self, name: str, other: str) -> bool:
        return self.gain(name, other).is_clearly_positive

    def row(self, name: str, baseline: str | None) -> Row:
        predicted = self.predictions[name]
        loss = _clustered_mean(self.losses(name), self.clusters)
        gain = self.gain(name, baseline) if baseline else Mean(np.nan, np.nan)
        return Row(
            holdout=self.holdout,
            predictor=name,
            cells=len(predicted),
            baseline=baseline,
            log_loss=loss.value,
            low=loss.value - loss.margin,
            high=loss.value + loss.margin,
            brier=np.mean((self.scores - predicted) ** 2),
            calibration_error=_calibration_error(self.scores, predicted),
            auc=_auc_within(self.scores, predicted, groups=np.zeros_like(self.models)),
            auc_within_model=_auc_within(self.scores, predicted, groups=self.models),
            gain=gain.value,
            gain_low=gain.value - gain.margin,
            gain_high=gain.value + gain.margin,
            beats_baseline=gain.is_clearly_positive if baseline else None,
        )


def log_losses(scores: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """−y·log p − (1 − y)·log(1 − p) for each cell. The score y may be a fraction."""
    chance = predictions.astype(np.float64).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return -(scores * np.log(chance) + (1 - scores) * np.log1p(-chance))


def _clustered_mean(values: np.ndarray, clusters: np.ndarray) -> Mean:
    """With a t interval from the cluster-robust standard error."""
    mean = float(values.mean())
    n_clusters = len(np.unique(clusters))
    if n_clusters < 2:
        return Mean(mean, np.inf)
    cluster_totals = np.bincount(clusters, values - mean)
    error = np.sqrt((cluster_totals**2).sum() * n_clusters / (n_clusters - 1)) / len(values)
    return Mean(mean, float(error * stats.t.ppf(0.975, n_clusters - 1)))


def _calibration_error(scores: np.ndarray, predictions: np.ndarray) -> float:
    """The gap between the mean score and the mean prediction in each decile of prediction, averaged over the cells."""
    deciles = np.searchsorted(np.quantile(predictions, _DECILES), predictions)
    return np.abs(np.bincount(deciles, scores - predictions)).sum() / len(predictions)


def _auc_within(scores: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> float:
    """Of the pairs of a right and a wrong cell in one group, the share that are predicted in the right order.

    This is the Mann–Whitney U, summed over the groups. One ranking serves them all, where scikit-learn's AUC would
    take a call for each model.
    """
    if not np.isin(scores, (0, 1)).all():
        return np.nan
    sizes = np.bincount(groups)
    n_right = np.bincount(groups, scores)
    n_pairs = (n_right * (sizes - n_right)).sum()
    if not n_pairs:
        return np.nan
    # Predictions lie between 0 and 1, so this sorts by group and then by prediction.
    overall_ranks = stats.rankdata(2.0 * groups + predictions)
    in_earlier_groups = sizes.cumsum() - sizes
    ranks = overall_ranks - in_earlier_groups[groups]
    in_right_order = ranks @ scores - (n_right * (n_right + 1) / 2).sum()
    return float(in_right_order / n_pairs)
