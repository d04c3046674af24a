"""Held-out loss, and the choice of model that rests on it."""

from dataclasses import dataclass

import numpy as np
import torch

from itemlake.errors import InsufficientData
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.fitting import Fit, Model, count_levels, fit

# Below this agreement with the plain scores, a fit's one dimension is something other than skill on the benchmark.
LEAST_AGREEMENT = 0.8
_FOLDS = 5
# One fold of this many cells is precise enough, and more are not scored.
_ENOUGH_CELLS, _MOST_CELLS = 10_000, 500_000
_MODELS_FOR_3PL = 50
_TOLERANCE, _MAX_PASSES = 0.2, 60


@dataclass(frozen=True)
class HeldOut:
    """Each held-out cell's score, prediction and loss, and the last of the fits that made them."""

    scores: np.ndarray
    predictions: np.ndarray
    losses: np.ndarray
    fit: Fit

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    @property
    def calibration_error(self) -> float:
        """The mean gap between score and prediction, over ten bins of the prediction."""
        bins = np.minimum((self.predictions * 10).astype(int), 9)
        return float(np.abs(np.bincount(bins, self.scores - self.predictions)).sum() / len(bins))

    def beats(self, other: "HeldOut") -> bool:
        gains = other.losses - self.losses
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def hold_out(responses: Responses, model: Model, seed: int, device: torch.device) -> HeldOut:
    random = np.random.default_rng(seed)
    folds = random.integers(_FOLDS, size=responses.scores.shape, dtype=np.int8)
    scores, predictions, losses = [], [], []
    trained = None
    for fold in range(_FOLDS):
        hidden = (folds == fold) & ~np.isnan(responses.scores)
        trained = fit(responses.without(hidden), model, device, None, _TOLERANCE, _MAX_PASSES)
        at = np.flatnonzero(hidden)
        at = at[:: max(1, len(at) // _MOST_CELLS)]
        rows, columns = (
            np.divmod(at, responses.shape[1]) if responses.index is None else (i[at] for i in responses.index)
        )
        scores.append(responses.scores.flat[at].astype(np.float64))
        entered = model.entered(scores[-1], None if responses.attempts is None else responses.attempts.flat[at])
        family, (parameters, logit) = trained.solution.family, trained.cell_logits(rows, columns)
        predictions.append(family.mean(parameters, logit)[:, 0].cpu().numpy())
        loss = family.cell_loss(parameters, logit, torch.as_tensor(entered[:, None], device=device))
        losses.append(loss[:, 0].cpu().numpy())
        if sum(map(len, scores)) >= _ENOUGH_CELLS:
            break
    assert trained is not None
    return HeldOut(np.concatenate(scores), np.concatenate(predictions), np.concatenate(losses), trained)


def agreement(result: Fit) -> float:
    """How closely the abilities follow the models' scores, once those allow for the items that each one met."""
    responses = result.responses
    if responses.is_complete:
        return rank_correlation(result.theta, responses.model_means)
    # A model's score counts every item alike, where the fit weights items by their slope.
    ones = result.solution.parameters.new_ones(responses.shape[1], 1)
    parameters, trials = result.solution.parameters, result.solution.family.trials
    typical = result.solution.family.mean(parameters, parameters[:, 1:2])
    ease = (trials.by_model(typical) / trials.by_model(ones))[:, 0].cpu().numpy()
    return rank_correlation(result.theta, responses.model_means - ease)


def strays(followed: float, rasch: Fit) -> bool:
    return followed < min(LEAST_AGREEMENT, agreement(rasch) - 0.1)


def strayed(kind: str, followed: float) -> str:
    return (
        f" The {kind} predicts better, but its abilities do not follow the scores (rank correlation {followed:.2f}): "
        "it measures some other habit of the models, so it is not used to rank them."
    )


def kind_by_type(responses: Responses) -> tuple[str, str]:
    """The simplest model that suits the type of score, and that type in words."""
    if responses.is_binary:
        return "rasch", "The scores are right/wrong"
    if responses.attempts is not None:
        return "rasch", "The scores are counts of right attempts"
    if levels := count_levels(responses):
        return "graded", f"The scores take {levels} evenly spaced levels"
    if responses.is_right_or_wrong:
        return "rasch", "Most scores are right/wrong, and the rest count as partly right"
    return "beta", "The scores are fractional"


def choose(
    responses: Responses, priors: bool, guessing: float | None, seed: int, device: torch.device, richest: str = "3pl"
) -> tuple[Model, str, dict[str, HeldOut]]:
    """The model, the reason in words, and the held-out results of those that were compared."""
    kind, reason = kind_by_type(responses)
    model = Model.suited_to(responses, kind, priors)
    if kind != "rasch":
        return model, f"{reason}.", {}
    try:
        held = {"rasch": hold_out(responses, model, seed, device)}
    except InsufficientData:
        return model, f"{reason}, and too few to hold any out.", {}
    remark = ""
    for richer in ("2pl", "3pl")[: 1 + (richest == "3pl" and responses.shape[0] >= _MODELS_FOR_3PL)]:
        candidate = Model.suited_to(responses, richer, priors, guessing)
        held[richer] = hold_out(responses, candidate, seed, device)
        if not held[richer].beats(held[model.kind]):
            remark = f" The {richer} is not clearly better."
            break
        if strays(followed := agreement(held[richer].fit), held["rasch"].fit):
            remark = strayed(richer, followed)
            break
        model = candidate
    losses = ", ".join(f"{name} {one.loss:.4f}" for name, one in held.items())
    return model, f"{reason}. Held-out log loss: {losses}.{remark}", held
