"""`rate_detectors`: is a model perceptive, or only quick to flag?"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy import sparse, stats
from scipy.linalg import helmert
from scipy.special import log_ndtr, ndtr

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.tidy import coded, numbers, require_columns
from itemlake.measure.prediction.descent import minimise
from itemlake.measure.prediction.scorecard import FOLDS, Scored

# Each family frees one more block of parameters than the last.
FAMILIES = {"common": 3, "by-subtype": 4, "cascade": 5}
_PRIORS = {
    "sensitivity": (1.0, 1.0),
    "criterion": (0.0, 1.0),
    "subtype": (0.0, 1.0),
    "deviation": (0.0, 0.5),
    "cascade": (0.0, 0.5),
}
_LEAST_CASES, _MOST_PARAMETERS = 20, 5000


@dataclass(frozen=True, eq=False, repr=False)
class Detectors(Result):
    family: str
    detectors: pd.DataFrame
    subtypes: pd.DataFrame
    scores: pd.DataFrame
    _shown: ClassVar = {"detector_scores": "scores"}


def rate_detectors(frame: pd.DataFrame, *, seed: int = 0) -> Detectors:
    """From columns model, case, subtype, truth and flag, the last two 0 or 1. Held-out cases choose the family."""
    require_columns(frame, ["model", "case", "subtype", "truth", "flag"])
    frame = frame.dropna(subset=["truth", "flag"])
    truth, flag = numbers(frame["truth"]), numbers(frame["flag"])
    if not np.isin([truth, flag], (0, 1)).all():
        raise BadInput("truth and flag should be 0 or 1.")
    (model, models), (case, cases), (subtype, subtypes) = (coded(frame[name]) for name in ("model", "case", "subtype"))
    if len(cases) < _LEAST_CASES or len(set(truth)) < 2:
        raise InsufficientData(
            f"Rating detectors needs {_LEAST_CASES} cases, some with a subtype present and some without."
        )
    if len(models) * (len(subtypes) + 2) > _MOST_PARAMETERS:
        raise InsufficientData(f"Rating detectors takes at most {_MOST_PARAMETERS:,} pairs of model and subtype.")
    present = np.zeros((len(cases), len(subtypes)))
    present[case, subtype] = truth
    if (present[case, subtype] != truth).any():
        raise BadInput("The truth of a case and subtype differs between rows.")
    distracted = (1 - truth) * (present.sum(1) > 0)[case]
    contrasts = helmert(len(subtypes)).T
    blocks = _design(model, subtype, truth, distracted, contrasts)
    # The cascade is the difference between clean cases and cases with only other subtypes, so it needs both.
    sound = [True, len(subtypes) > 1, len(set(distracted[truth == 0])) > 1]
    families = [name for name, possible in zip(FAMILIES, sound, strict=True) if possible]

    folds = (np.random.default_rng(seed).permutation(len(cases)) % FOLDS)[case]
    predictions = {name: np.zeros(len(flag)) for name in ("model-mean", *families)}
    for hidden in (folds == fold for fold in range(FOLDS)):
        rates = (np.bincount(model, flag * ~hidden) + 0.5) / (np.bincount(model, ~hidden) + 1)
        predictions["model-mean"][hidden] = rates[model[hidden]]
        for name in families:
            design, mean, sd = _family(blocks, name)
            predictions[name][hidden] = ndtr(design[hidden] @ _mode(design[~hidden], flag[~hidden], mean, sd)[0])
    scored, chosen, rows = Scored("cases", flag, model, case, predictions), families[0], []
    for name in predictions:
        rows.append(scored.row(name, None if name == "model-mean" else "model-mean" if name == families[0] else chosen))
        chosen = name if name in families and rows[-1]["beats_baseline"] else chosen
    scores = pd.DataFrame(rows).assign(used=lambda table: table["predictor"] == chosen)

    design, mean, sd = _family(blocks, chosen)
    mode, converged = _mode(design, flag, mean, sd)
    logit = design @ mode
    weights = np.exp(2 * stats.norm.logpdf(logit) - log_ndtr(logit) - log_ndtr(-logit))
    covariance = np.linalg.inv((design.T @ design.multiply(weights[:, None])).toarray() + np.diag(sd**-2.0))
    starts = dict(zip(blocks, np.cumsum([0, *(block.shape[1] for block in blocks.values())]), strict=False))

    def estimates(name: str, combinations: sparse.csr_array) -> dict[str, np.ndarray]:
        value, se = combinations @ mode, np.sqrt(combinations.multiply(combinations @ covariance).sum(1))
        return {name: value, f"{name}_low": value - Z95 * se, f"{name}_high": value + Z95 * se}

    def picking(name: str, weights: sparse.sparray) -> sparse.csr_array:
        """Zero where the family lacks the block."""
        return sparse.csr_array(weights @ sparse.eye_array(weights.shape[1], len(mode), k=min(starts[name], len(mode))))

    each, detectors = sparse.eye_array(len(models)), {"model": models}
    for name in ("sensitivity", "criterion", *["cascade"] * (chosen == "cascade")):
        detectors |= estimates(name, picking(name, each))
    by_subtype = picking("sensitivity", sparse.kron(each, np.ones((len(subtypes), 1))))
    by_subtype += picking("deviation", sparse.kron(each, contrasts)) if len(subtypes) > 1 else 0
    pairs = {"model": np.repeat(models, len(subtypes)), "subtype": np.tile(subtypes, len(models))}
    warnings = ["Incomplete truth labels look like a cascade too."] * (chosen == "cascade")
    warnings += ["The flags follow the truth no better than each model's flag rate does."] * (
        not scored.beats(chosen, "model-mean")
    )
    diagnostics = Diagnostics(converged=converged, detection_family=chosen, warnings=warnings)
    return Detectors(
        diagnostics, chosen, pd.DataFrame(detectors), pd.DataFrame(pairs | estimates("sensitivity", by_subtype)), scores
    )


def _design(
    model: np.ndarray, subtype: np.ndarray, truth: np.ndarray, distracted: np.ndarray, contrasts: np.ndarray
) -> dict[str, sparse.csr_array]:
    """The contrasts make the subtypes' terms sum to zero."""

    def indicator(codes: np.ndarray, values: np.ndarray, size: int) -> sparse.csr_array:
        return sparse.csr_array((values, (np.arange(len(codes)), codes)), (len(codes), size))

    models, subtypes, ones = model.max() + 1, len(contrasts), np.ones(len(model))
    return {
        "sensitivity": indicator(model, truth, models),
        "criterion": indicator(model, -ones, models),
        "subtype": indicator(subtype, -ones, subtypes) @ sparse.csr_array(contrasts),
        "deviation": indicator(model * subtypes + subtype, truth, models * subtypes)
        @ sparse.kron(sparse.eye_array(models), contrasts, "csr"),
        "cascade": indicator(model, distracted, models),
    }


def _family(blocks: dict[str, sparse.csr_array], name: str) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Its design, and its priors' means and SDs."""
    own = list(blocks)[: FAMILIES[name]]
    mean, sd = np.repeat([_PRIORS[block] for block in own], [blocks[block].shape[1] for block in own], axis=0).T
    return sparse.hstack([blocks[block] for block in own], "csr"), mean, sd


def _mode(design: sparse.csr_array, flag: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, bool]:
    signed = sparse.coo_array(design.multiply((2 * flag - 1)[:, None]))
    # Scaled by the curvature, the parameters are equally easy to move.
    reach = torch.as_tensor((0.4 * signed.power(2).sum(0) + sd**-2.0) ** -0.5)
    rows, columns, values = (
        torch.as_tensor(signed.row).long(),
        torch.as_tensor(signed.col).long(),
        torch.as_tensor(signed.data),
    )
    centre, spread = torch.as_tensor(mean), torch.as_tensor(sd)

    def loss(point: torch.Tensor) -> torch.Tensor:
        parameters = centre + point * reach
        margins = values.new_zeros(len(flag)).index_add(0, rows, values * parameters[columns])
        return ((point * reach / spread) ** 2).sum() / 2 - torch.special.log_ndtr(margins).sum()

    point, converged = minimise(loss, torch.zeros_like(centre), 1e-2)
    return (centre + point * reach).numpy(), converged
