"""The priors that the bilinear loop learns by empirical Bayes: one for the models, and one for the items.

Both use MacKay's update, in which a variance is a sum of squared estimates over the number of them that the data
determine. It reaches a variance near zero in a few passes, where EM takes hundreds.
"""

import torch
from torch import Tensor

from itemlake.measure.prediction.bilinear import Side

_LEAST_VARIANCE = 1e-4
_MOST_VARIANCE = 100
# Keeps MacKay's update away from 0 / 0 where the data determine nothing.
_LEAST_DETERMINED = 1e-3
_STARTING_INTERCEPT_VARIANCE = 4.0
_STARTING_PENALTY = 10.0
_LEAST_PENALTY = 0.1
_MOST_PENALTY = 1e6


class Independent:
    """u ~ N(0, diag(variances)), with `variances` of the shape (free,).

    `learned` picks, among the free coordinates, those that share one estimated variance. The others keep theirs.
    """

    def __init__(self, variances: Tensor, free: slice, learned: slice | None = None) -> None:
        self.free = free
        self.mean = torch.zeros_like(variances)
        self.precision = torch.diag(1 / variances)
        self._variances = variances
        self._learned = learned

    def learn(self, side: Side, observed: Tensor) -> None:
        if self._learned is None or side.covariance is None:
            return
        means = side.mean[observed][:, self.free][:, self._learned]
        posterior_variances = side.covariance[observed].diagonal(dim1=1, dim2=2)[:, self.free][:, self._learned]
        determined = (1 - posterior_variances / self._variances[self._learned]).sum().clamp(min=_LEAST_DETERMINED)
        self._variances[self._learned] = ((means**2).sum() / determined).clamp(_LEAST_VARIANCE, _MOST_VARIANCE)
        self.precision = torch.diag(1 / self._variances)


class Regression:
    """v ~ N(centre + W·x, Σ): item vectors scatter round a ridge regression on their features x.

    `features` is (items, features), and may have no columns. `feature_blocks` numbers the attribute behind each. Every
    attribute has its own penalty for each of the `size` free coordinates, so one that predicts nothing drops out.
    """

    def __init__(self, features: Tensor, feature_blocks: Tensor, size: int, free: slice) -> None:
        n_features = features.shape[1]
        self._features = features
        # (features, attributes).
        self._membership = features.new_zeros(0, 0)
        if n_features:
            self._membership = torch.nn.functional.one_hot(feature_blocks).to(features)
        # The mean of the observed items' features, and their centred cross-products. Both are found once.
        self._origin = features.new_zeros(n_features)
        self._gram: Tensor | None = None

        self._centre = features.new_zeros(size)
        self._coefficients = features.new_zeros(size, n_features)
        self._penalties = features.new_full((size, n_features), _STARTING_PENALTY)
        # Times a coordinate's residual variance, it is the covariance of that coordinate's coefficients.
        self._inverse_gram = features.new_zeros(size, n_features, n_features)
        self._covariance = torch.diag(features.new_tensor([_STARTING_INTERCEPT_VARIANCE] + [1.0] * (size - 1)))

        self.free = free
        self.mean = self._centre
        self.precision = torch.linalg.inv(self._covariance)

    def learn(self, side: Side, observed: Tensor) -> None:
        assert side.covariance is not None
        targets = side.mean[observed][:, self.free]
        n_items = len(targets)
        self._centre = targets.mean(0)
        freedom_used = torch.zeros_like(self._centre)
        if self._features.shape[1]:
            freedom_used = self._regress(self._features[observed], targets - self._centre)
        self.mean = self._centre + (self._features - self._origin) @ self._coefficients.T

        residual = targets - self.mean[observed]
        posterior_covariance = torch.tensordot(observed / n_items, side.covariance, 1)[self.free, self.free]
        scatter = residual.T @ residual / n_items + posterior_covariance
        # Residuals are smaller than a new item's errors, by what the regression has used up.
        inflation = (n_items / (n_items - freedom_used).clamp(min=n_items / 2)).sqrt()
        floor = _LEAST_VARIANCE * torch.eye(len(scatter)).to(scatter)
        self._covariance = scatter * inflation * inflation[:, None] + floor
        self.precision = torch.linalg.inv(self._covariance)

    def _regress(self, features: Tensor, targets: Tensor) -> Tensor:
        """Fits centred `targets`, (items, size), and updates the penalties. Returns each one's degrees of freedom."""
        if self._gram is None:
            self._origin = features.mean(0)
            centred = features - self._origin
            self._gram = centred.T @ centred
        self._inverse_gram = torch.linalg.inv(self._gram + torch.diag_embed(self._penalties))
        self._coefficients = (self._inverse_gram @ (targets.T @ features)[:, :, None])[:, :, 0]

        determined = (1 - self._penalties * self._inverse_gram.diagonal(dim1=1, dim2=2)).clamp(min=0)
        determined_by_attribute = determined @ self._membership + _LEAST_DETERMINED
        squares_by_attribute = (self._coefficients**2 @ self._membership).clamp(min=1e-12)
        penalties = self._covariance.diagonal()[:, None] * determined_by_attribute / squares_by_attribute
        self._penalties = penalties.clamp(_LEAST_PENALTY, _MOST_PENALTY) @ self._membership.T
        return determined.sum(1)

    def of_new(self, features: Tensor) -> Side:
        """The free coordinates of items with no responses. Their errors are the scatter's and the regression's own."""
        centred = features - self._origin
        mean = self._centre + centred @ self._coefficients.T
        leverage = ((centred @ self._inverse_gram) * centred).sum(2).T
        return Side(mean, self._covariance + torch.diag_embed(leverage * self._covariance.diagonal()))
