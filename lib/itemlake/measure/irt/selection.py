"""Held-out loss, and the choice of model that rests on it.

The type of score settles the choice, unless the scores are right or wrong. Then the Rasch model stands until a richer
one predicts hidden cells clearly better, with abilities that still follow the models' plain scores.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from itemlake.errors import InsufficientData
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.responses import Cells, Responses
from itemlake.measure.core.splits import folds_of_cells
from itemlake.measure.irt.fitting import Fit, fit
from itemlake.measure.irt.kinds import Model, count_levels

# Below this agreement with the plain scores, a fit's one dimension is something other than skill on the benchmark.
LEAST_AGREEMENT = 0.8
# A richer model is blamed for that only if the Rasch model agrees better by this much.
_AGREEMENT_MARGIN = 0.1
_MODELS_FOR_3PL = 50
_FOLDS = 5
# Once this many cells are scored, the loss is precise enough and no further fold is fitted.
_ENOUGH_CELLS = 10_000
# A larger fold is thinned to between this many cells and twice as many.
_MOST_CELLS = 500_000
# A fit that only predicts may stop early.
_FOLD_TOLERANCE = 0.2
_FOLD_PASSES = 60
_CALIBRATION_BINS = 10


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
        bins = np.minimum((self.predictions * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        total_gaps = np.bincount(bins, self.scores - self.predictions)
        return float(np.abs(total_gaps).sum() / len(bins))

    def beats(self, other: "HeldOut") -> bool:
        """By two standard errors, on the same cells."""
        gains = other.losses - self.losses
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


class ScoreType(NamedTuple):
    # The simplest kind of model that suits it.
    kind: str
    description: str


class Choice(NamedTuple):
    model: Model
    # Why, in sentences for the user.
    reason: str
    # The held-out results of the models that were compared, by kind.
    held_out: dict[str, HeldOut]


def choose(
    responses: Responses, priors: bool, guessing: float | None, seed: int, device: torch.device, richest: str = "3pl"
) -> Choice:
    """Try Rasch, 2PL and 3PL in turn, up to `richest`, and stop at the first that is no improvement."""
    score_type = kind_by_type(responses)
    model = Model.suited_to(responses, score_type.kind, priors)
    if model.kind != "rasch":
        return Choice(model, f"{score_type.description}.", {})
    try:
        held_out = {"rasch": hold_out(responses, model, seed, device)}
    except InsufficientData:
        return Choice(model, f"{score_type.description}, and too few to hold any out.", {})

    richer_kinds = ["2pl"]
    if richest == "3pl" and responses.shape[0] >= _MODELS_FOR_3PL:
        richer_kinds.append("3pl")
    remark = ""
    for kind in richer_kinds:
        candidate = Model.suited_to(responses, kind, priors, guessing)
        held_out[kind] = hold_out(responses, candidate, seed, device)
        if not held_out[kind].beats(held_out[model.kind]):
            remark = f" The {kind} is not clearly better."
            break
        its_agreement = agreement(held_out[kind].fit)
        if strays(its_agreement, held_out["rasch"].fit):
            remark = remark_on_straying(kind, its_agreement)
            break
        model = candidate
    losses = ", ".join(f"{kind} {result.loss:.4f}" for kind, result in held_out.items())
    return Choice(model, f"{score_type.description}. Held-out log loss: {losses}.{remark}", held_out)


def kind_by_type(responses: Responses) -> ScoreType:
    if responses.is_binary:
        return ScoreType("rasch", "The scores are right/wrong")
    if responses.attempts is not None:
        return ScoreType("rasch", "The scores are counts of right attempts")
    levels = count_levels(responses)
    if levels is not None:
        return ScoreType("graded", f"The scores take {levels} evenly spaced levels")
    if responses.is_right_or_wrong:
        return ScoreType("rasch", "Most scores are right/wrong, and the rest count as partly right")
    return ScoreType("beta", "The scores are fractional")


def hold_out(responses: Responses, model: Model, seed: int, device: torch.device) -> HeldOut:
    """Hide a fifth of the cells, fit the rest and predict them. One seed hides the same cells from every model."""
    folds = folds_of_cells(responses.scores.shape, _FOLDS, np.random.default_rng(seed))
    scores = []
    predictions = []
    losses = []
    for fold in range(_FOLDS):
        hidden = (folds == fold) & ~np.isnan(responses.scores)
        trained = fit(responses.without(hidden), model, device, tolerance=_FOLD_TOLERANCE, max_passes=_FOLD_PASSES)
        cells = _cells_to_score(responses, hidden)
        family = trained.solution.family
        parameters, logit = trained.cell_logits(cells.rows, cells.columns)
        entered = torch.as_tensor(model.entered(cells.scores, cells.attempts), device=device)
        scores.append(cells.scores)
        predictions.append(family.mean(parameters, logit)[:, 0].cpu().numpy())
        losses.append(family.cell_loss(parameters, logit, entered[:, None])[:, 0].cpu().numpy())
        if sum(map(len, scores)) >= _ENOUGH_CELLS:
            break
    return HeldOut(np.concatenate(scores), np.concatenate(predictions), np.concatenate(losses), trained)


def _cells_to_score(responses: Responses, hidden: np.ndarray) -> Cells:
    """The hidden cells, or an evenly spaced sample of them. `hidden` is laid out like the scores."""
    positions = np.flatnonzero(hidden)
    positions = positions[:: max(1, len(positions) // _MOST_CELLS)]
    if responses.index is None:
        rows, columns = np.divmod(positions, responses.shape[1])
    else:
        rows = responses.index[0][positions]
        columns = responses.index[1][positions]
    attempts = None if responses.attempts is None else responses.attempts.flat[positions]
    return Cells(rows, columns, responses.scores.flat[positions].astype(np.float64), attempts)


def agreement(result: Fit) -> float:
    """The rank correlation of the abilities with the models' scores, once those allow for the items that each met."""
    responses = result.responses
    if responses.is_complete:
        return rank_correlation(result.theta, responses.model_means)
    family = result.solution.family
    parameters = result.solution.parameters
    # What a model of ability 0 would score on each model's items. At that ability the logit is the intercept.
    typical_scores = family.mean(parameters, parameters[:, 1:2])
    ease = family.trials.by_model(typical_scores) / family.trials.by_model(torch.ones_like(typical_scores))
    return rank_correlation(result.theta, responses.model_means - ease[:, 0].cpu().numpy())


def strays(its_agreement: float, rasch: Fit) -> bool:
    """Whether a richer model of this `agreement` has left the scores, where the Rasch model has not."""
    return its_agreement < min(LEAST_AGREEMENT, agreement(rasch) - _AGREEMENT_MARGIN)


def remark_on_straying(kind: str, its_agreement: float) -> str:
    """A sentence to append to a `Choice`'s reason."""
    return (
        f" The {kind} predicts better, but its abilities do not follow the scores "
        f"(rank correlation {its_agreement:.2f}): it measures some other habit of the models, so it is not used to "
        "rank them."
    )
