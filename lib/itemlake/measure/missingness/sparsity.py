"""When does the plain average misrank? The sparsity × difficulty-gap simulation of arXiv 2605.11205."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from scipy.stats import rankdata

from itemlake.errors import BadInput
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.irt import selection
from itemlake.measure.irt.fitting import Model, fit

GAPS = np.arange(1, 11) / 2
SPARSITIES = np.arange(15) / 20
_SIZE = 10
_THETA = np.linspace(-2, 2, _SIZE)
_TRIALS = 100
# The study's priors: the SDs of θ, b and log a.
_PRIOR_SD = (1.0, 2.0, 0.5)
_STEPS = 60


@dataclass(frozen=True, eq=False, repr=False)
class SparsityStudy(Result):
    # One row a condition: mask, sparsity, gap, and each method's mean Spearman correlation with the truth.
    conditions: pd.DataFrame
    # For each mask of the published design: 1 − ρ_average on centred sparsity, gap and their product.
    regression: pd.DataFrame


@falls_back_to_cpu
def sparsity_study(
    data: pd.DataFrame | Responses | None = None,
    *,
    replicates: int = 15,
    trials: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> SparsityStudy:
    """The published 150 conditions, under a biased and a random mask; or, given `data`, its own pattern of gaps.

    `trials` is the attempts in each cell. It defaults to the study's 100, or to the data's own.
    """
    if replicates < 2 or (trials is not None and trials < 1):
        raise BadInput("The study needs 2 replicates or more, and 1 trial or more.")
    random, where = np.random.default_rng(seed), resolve_device(device)
    if data is not None:
        conditions = _summarised(_on_own_pattern(as_responses(data), replicates, trials, random, where))
        return SparsityStudy(Diagnostics(replicates=replicates, **_worst(conditions)), conditions, pd.DataFrame())
    conditions = _summarised(_published(replicates, trials or _TRIALS, random, where))
    regression = pd.DataFrame([{"mask": mask, **_regress(rows)} for mask, rows in conditions.groupby("mask")])
    biased = conditions[conditions["mask"] == "biased"]
    corner = biased.loc[(biased["sparsity"] == SPARSITIES[-1]) & (biased["gap"] == GAPS[-1]), "rho_average"].item()
    diagnostics = Diagnostics(
        replicates=replicates, interaction=regression["interaction"][0], corner_average=corner, **_worst(biased)
    )
    return SparsityStudy(diagnostics, conditions, regression)


def _worst(conditions: pd.DataFrame) -> dict[str, float]:
    return {"worst_average": conditions["rho_average"].min(), "worst_irt": conditions["rho_irt"].min()}


def _summarised(runs: pd.DataFrame) -> pd.DataFrame:
    grouped = runs.groupby(["mask", "sparsity", "gap"])
    return grouped.mean().join(Z95 * grouped.sem(), rsuffix="_margin").reset_index()


def _published(replicates: int, trials: int, random: np.random.Generator, device: torch.device) -> pd.DataFrame:
    levels = [["biased", "random"], SPARSITIES, GAPS, range(replicates)]
    runs = pd.MultiIndex.from_product(levels, names=["mask", "sparsity", "gap", "replicate"]).to_frame(index=False)
    position = np.linspace(0, 1, _SIZE)
    weights = {"biased": (1 - np.abs(position[:, None] - position)) ** 2 + 1e-12, "random": np.ones((_SIZE, _SIZE))}
    seen = np.array([_draw_mask(weights[run.mask], run.sparsity, random) for run in runs.itertuples()])
    difficulty = runs["gap"].to_numpy()[:, None, None] * (position - 0.5)
    attempts = trials * seen
    successes = random.binomial(attempts, expit((1 + 2 * position) * (_THETA[:, None] - difficulty)))
    estimates = {"rho_average": successes.sum(2) / attempts.sum(2), "rho_irt": _joint_map(successes, attempts, device)}
    return runs.drop(columns="replicate").assign(
        **{name: [rank_correlation(row, _THETA) for row in rows] for name, rows in estimates.items()}
    )


def _draw_mask(weights: np.ndarray, sparsity: float, random: np.random.Generator) -> np.ndarray:
    """Two items for each system, then three systems for each item, then cells up to the target."""

    def top_up(seen: np.ndarray, weights: np.ndarray, count: int) -> None:
        # Sorting on exponential noise over the weight draws without replacement, in proportion to the weight.
        order = np.where(seen, -1, random.exponential(size=seen.shape) / weights).argsort(1)
        np.put_along_axis(seen, order[:, :count], True, axis=1)

    seen = np.zeros(weights.shape, dtype=bool)
    top_up(seen, weights, 2)
    top_up(seen.T, weights.T, 3)
    top_up(seen.reshape(1, -1), weights.reshape(1, -1), round(seen.size * (1 - sparsity)))
    return seen


def _joint_map(successes: np.ndarray, attempts: np.ndarray, device: torch.device) -> np.ndarray:
    """The study's estimator, a joint MAP 2PL, by Fisher scoring on every replicate at once. Returns abilities."""
    y, n = (torch.as_tensor(one, dtype=torch.float64, device=device) for one in (successes, attempts))
    precision = y.new_tensor(_PRIOR_SD).repeat_interleave(_SIZE) ** -2
    estimates = y.new_zeros(len(y), 3 * _SIZE)
    for _ in range(_STEPS):
        theta, difficulty, log_slope = estimates.split(_SIZE, dim=1)
        slope = log_slope.exp()[:, None, :]
        logit = slope * (theta[:, :, None] - difficulty[:, None, :])
        residual, weight = y - n * logit.sigmoid(), n * logit.sigmoid() * (-logit).sigmoid()
        gradient = torch.cat([(slope * residual).sum(2), -(slope * residual).sum(1), (logit * residual).sum(1)], dim=1)
        square, cross = weight * slope**2, weight * slope * logit
        between = -cross.sum(1).diag_embed()
        blocks = [
            [square.sum(2).diag_embed(), -square, cross],
            [-square.mT, square.sum(1).diag_embed(), between],
            [cross.mT, between, (weight * logit**2).sum(1).diag_embed()],
        ]
        information = torch.cat([torch.cat(row, dim=2) for row in blocks], dim=1) + precision.diag()
        step = torch.linalg.solve(information, gradient - precision * estimates)
        estimates = estimates + 0.7 * step / step.abs().amax(1, keepdim=True).clamp(min=1)
    return estimates[:, :_SIZE].cpu().numpy()


def _regress(conditions: pd.DataFrame) -> dict[str, float]:
    sparsity, gap = conditions["sparsity"] - SPARSITIES.mean(), conditions["gap"] - GAPS.mean()
    design, error = np.column_stack([np.ones(len(gap)), sparsity, gap, sparsity * gap]), 1 - conditions["rho_average"]
    coefficients = np.linalg.lstsq(design, error)[0]
    unexplained = ((error - design @ coefficients) ** 2).sum()
    interaction_se = np.sqrt(unexplained / (len(error) - 4) * np.linalg.inv(design.T @ design)[3, 3])
    named = dict(zip(("intercept", "sparsity", "gap", "interaction"), coefficients.tolist(), strict=True))
    return named | {
        "interaction_se": interaction_se,
        "r_squared": 1 - unexplained / ((error - error.mean()) ** 2).sum(),
    }


def _on_own_pattern(
    responses: Responses, replicates: int, trials: int | None, random: np.random.Generator, device: torch.device
) -> pd.DataFrame:
    """The study's evenly spaced abilities and difficulties, dealt out in the order that the data give them.

    So who meets hard items is as in the data. The random mask deals the difficulties out by lot instead.
    """
    responses = responses.select(responses.margins.model_counts > 0, responses.margins.item_counts > 0)
    require_connected(responses)
    real = fit(responses, Model.suited_to(responses, selection.kind_by_type(responses)[0]), device).predict_matrix()
    theta = 4 * (rankdata(real.mean(1), "ordinal") - 1) / (len(real) - 1) - 2
    position = (rankdata(-real.mean(0), "ordinal") - 1) / (real.shape[1] - 1)
    rows, columns, _, attempts = responses.cells
    if trials is not None or attempts is None:
        attempts = np.full(len(rows), trials or (1 if responses.is_binary else _TRIALS))
    cells = Responses(responses.models, responses.items, np.zeros(len(rows)), attempts.astype(float), (rows, columns))
    runs = []
    for mask, gap, _ in pd.MultiIndex.from_product([["yours", "random"], GAPS, range(replicates)]):
        place = (position if mask == "yours" else random.permutation(position))[columns]
        chance = expit((1 + 2 * place) * (theta[rows] - gap * (place - 0.5)))
        simulated = replace(cells, scores=random.binomial(attempts.astype(np.int64), chance) / attempts)
        refit = fit(simulated, Model("2pl", overdispersion=0.0), device, tolerance=0.5, max_passes=40)
        rho = (rank_correlation(theta, one) for one in (simulated.model_means, refit.theta))
        runs.append((mask, 1 - responses.coverage, gap, *rho))
    return pd.DataFrame(runs, columns=["mask", "sparsity", "gap", "rho_average", "rho_irt"])
