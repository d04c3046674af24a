"""The hierarchical rater model.

An answer's ideal category ξ follows a partial-credit model of ability and difficulty, and a judge reports k with
probability ∝ exp(−(k − ξ − bias)² / 2ψ²). Features of the answer add to the bias.
"""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.core.tidy import crossed, representatives
from itemlake.measure.judges.estimation import clustered_estimate, minimised
from itemlake.measure.judges.ratings import Ratings

_FEATURE_STEPS = 4


def rater_model(
    ratings: Ratings, lowest: int, count: int, reference: np.ndarray, device: torch.device
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, bool]:
    """Tables by judge, by judge and feature, and by model. The `reference` judges' biases average zero."""
    features, judges = ratings.standard_features(), len(ratings.judges)
    # Rounded to a quarter of their spread, so that few tables of chances serve all the ratings.
    x = (features.to_numpy() * _FEATURE_STEPS).round().astype(np.int64)[ratings.answer]
    kinds = crossed(ratings.judge, *(column - column.min() for column in x.T))
    first, reported = representatives(kinds), (np.floor(ratings.score + 0.5) - lowest).astype(np.int64)
    # A judge's repeats share its view of the answer, so together they count as one rating.
    weight = 1 / ratings.counts[ratings.answer, ratings.judge]
    of_kind, kind_x, cell, answer, weights, model, item, anchors = (
        torch.as_tensor(one, device=device)
        for one in (
            *(ratings.judge[first], x[first] / _FEATURE_STEPS, kinds * count + reported, ratings.answer),
            *(weight[:, None], ratings.model, ratings.item, reference / reference.sum()),
        )
    )
    steps = torch.arange(count, dtype=torch.float64, device=device)
    own, rest = [judges, judges, judges * x.shape[1], count], [len(ratings.models), len(ratings.items)]

    def biases(at: Tensor) -> tuple[Tensor, Tensor]:
        bias, _, slopes, _ = at.split(own)
        slopes, mean = slopes.view(judges, -1), anchors.to(at.device)
        # Without humans, only the judges' differences from one another can be seen.
        return bias - mean @ bias, slopes - mean @ slopes

    def joint(at: Tensor, effects: Tensor) -> Tensor:
        """answers × ideal categories."""
        (bias, slopes), (_, log_spread, _, ease), (theta, difficulty) = biases(at), at.split(own), effects.split(rest)
        aim = (bias[of_kind] + (slopes[of_kind] * kind_x).sum(1))[:, None, None] + steps
        chances = (-(((steps[:, None] - aim) / log_spread.exp()[of_kind, None, None]) ** 2) / 2).log_softmax(1)
        ideal = ((theta[model] - difficulty[item])[:, None] * (steps - steps.mean()) + ease).log_softmax(1)
        return ideal.index_add(0, answer, weights * chances.reshape(-1, count).index_select(0, cell))

    def penalty(at: Tensor) -> Tensor:
        bias, log_spread, slopes, ease = at.split(own)
        return torch.cat([bias / 2, log_spread + 0.5, slopes, ease / 5]).square().sum() / 2

    def loss(values: Tensor) -> Tensor:
        at, effects = values.split([sum(own), sum(rest)])
        theta, difficulty = effects.split(rest)
        return (
            penalty(at)
            + (theta / 2).square().sum() / 2
            + difficulty.square().sum() / 2
            - joint(at, effects).logsumexp(1).sum()
        )

    rated = (ratings.counts > 0).sum(0)
    sizes = [rated, rated, np.repeat(rated, x.shape[1]), [len(model) / 20] * count]
    sizes += [np.bincount(one) / 2 for one in (ratings.model, ratings.item)]
    units = torch.as_tensor((1 + np.concatenate(sizes)) ** -0.5, device=device)
    found, converged = minimised(loss, torch.zeros_like(units), units)
    at, effects = found.split([sum(own), sum(rest)])
    estimate = clustered_estimate(lambda at: joint(at, effects).logsumexp(1), penalty, at, ratings.item, converged)

    by_judge = estimate.of("hrm_bias", lambda at: biases(at)[0]) | estimate.of(
        "hrm_noise", lambda at: at.split(own)[1].exp()
    )
    by_feature = pd.DataFrame(
        {"judge": np.repeat(ratings.judges, x.shape[1]), "feature": np.tile(features.columns, judges)}
    )
    if x.shape[1]:
        by_feature = by_feature.assign(**estimate.of("hrm_shift", lambda at: biases(at)[1].ravel()))
    ideal = pd.Series((joint(at, effects).softmax(1) @ steps).cpu().numpy() + lowest).groupby(ratings.model)
    by_model = pd.DataFrame(
        {"model": ratings.models, "theta": effects[: rest[0]].cpu().numpy(), "ideal_score": ideal.mean()}
    )
    observed = pd.Series(ratings.mean_of(np.ones(judges, dtype=bool))).groupby(ratings.model).mean()
    return (
        pd.DataFrame(by_judge),
        by_feature,
        by_model.assign(ideal_score_se=ideal.sem(), observed_score=observed),
        converged,
    )
