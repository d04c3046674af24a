"""The priors that the fitting loop learns."""

import torch
from torch import Tensor

from itemlake.measure.prediction.bilinear import Side

_LEAST_VARIANCE = 1e-4


class Independent:
    """Zero means. The coordinates in `learned` share one variance, and the others keep theirs."""

    def __init__(self, variances: Tensor, free: slice, learned: slice | None = None) -> None:
        self.free, self.variances, self._learned = free, variances, learned
        self.mean, self.precision = torch.zeros_like(variances), torch.diag(1 / variances)

    def learn(self, side: Side, met: Tensor) -> None:
        if self._learned is not None and side.covariance is not None:
            # MacKay's update reaches a variance near zero in a few passes, where EM takes hundreds.
            means = side.mean[met][:, self.free][:, self._learned]
            errors = side.covariance[met].diagonal(dim1=1, dim2=2)[:, self.free][:, self._learned]
            determined = (1 - errors / self.variances[self._learned]).sum().clamp(min=1e-3)
            self.variances[self._learned] = ((means**2).sum() / determined).clamp(_LEAST_VARIANCE, 100)
            self.precision = torch.diag(1 / self.variances)


class Regression:
    """Item vectors scatter round a ridge regression on their features, penalised by attribute and coordinate."""

    def __init__(self, features: Tensor, groups: Tensor, size: int, free: slice = slice(None)) -> None:
        self.free, self._features = free, features
        self._membership = torch.nn.functional.one_hot(groups).to(features) if len(groups) else features.new_zeros(0, 0)
        self._penalties = features.new_full((size, features.shape[1]), 10.0)
        self._gram: Tensor | None = None
        self._weights, self._errors = (
            torch.zeros_like(self._penalties),
            features.new_zeros(size, *[features.shape[1]] * 2),
        )
        self._origin, self._centre = features.new_zeros(features.shape[1]), features.new_zeros(size)
        self.mean, self.covariance = self._centre, torch.diag(features.new_tensor([4.0] + [1.0] * (size - 1)))
        self.precision = torch.linalg.inv(self.covariance)

    def learn(self, side: Side, met: Tensor) -> None:
        assert side.covariance is not None
        targets = side.mean[met][:, self.free]
        self._centre, count, used = targets.mean(0), len(targets), torch.zeros_like(self._centre)
        if self._features.shape[1]:
            used = self._regress(self._features[met], targets - self._centre)
        self.mean = self._centre + (self._features - self._origin) @ self._weights.T
        residual = targets - self.mean[met]
        scatter = residual.T @ residual / count + side.covariance[met][:, self.free, self.free].mean(0)
        # Residuals are smaller than a new item's errors, by what the regression has used up.
        inflation = (count / (count - used).clamp(min=count / 2)).sqrt()
        self.covariance = scatter * inflation * inflation[:, None] + _LEAST_VARIANCE * torch.eye(len(scatter)).to(
            scatter
        )
        self.precision = torch.linalg.inv(self.covariance)

    def _regress(self, features: Tensor, targets: Tensor) -> Tensor:
        """One step of evidence maximisation. Returns the degrees of freedom used for each coordinate."""
        if self._gram is None:
            self._origin = features.mean(0)
            self._gram = (features - self._origin).T @ (features - self._origin)
        self._errors = torch.linalg.inv(self._gram + torch.diag_embed(self._penalties))
        self._weights = (self._errors @ (targets.T @ features)[:, :, None])[:, :, 0]
        determined = (1 - self._penalties * self._errors.diagonal(dim1=1, dim2=2)).clamp(min=0)
        sizes = (self._weights**2 @ self._membership).clamp(min=1e-12)
        penalties = self.covariance.diagonal()[:, None] * (determined @ self._membership + 1e-3) / sizes
        self._penalties = penalties.clamp(0.1, 1e6) @ self._membership.T
        return determined.sum(1)

    def of_new(self, features: Tensor) -> Side:
        """The free coordinates of items with no responses."""
        centred = features - self._origin
        leverage = ((centred @ self._errors) * centred).sum(2).T
        return Side(
            self._centre + centred @ self._weights.T,
            self.covariance + torch.diag_embed(leverage * self.covariance.diagonal()),
        )
