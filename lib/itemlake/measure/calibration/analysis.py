"""`calibrate`: abilities and item parameters, with their errors.

It goes through five steps, once each: prepare the data, choose a model, fit it, score the models and items, and
report how far the result can be trusted.
"""

import numpy as np
import pandas as pd
import torch

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.calibration import tables
from itemlake.measure.calibration.kinship import design_effects
from itemlake.measure.calibration.ranking import Ranking, rank_models
from itemlake.measure.calibration.result import Calibration
from itemlake.measure.core.connectivity import components, describe_parts
from itemlake.measure.core.contents import content_hashes
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in, labels_for
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt import selection
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.selection import Choice, HeldOut
from itemlake.measure.lineages import Relatives, relatives_of

_FEW_MODELS = 50
_LEAST_CELLS_TO_HOLD_OUT = 100
# With fewer of the cells observed, plain scores are too poor a yardstick to warn by.
_LEAST_COVERAGE_TO_COMPARE = 0.5

# Enough groups of items to show how far each model strays, however many items there are.
_MOST_ITEM_GROUPS = 64


@falls_back_to_cpu
def calibrate(
    data: pd.DataFrame | Responses,
    kind: str = "auto",
    *,
    items: pd.DataFrame | None = None,
    clusters: "Labels | None" = None,
    lineages: "Labels | None" = None,
    priors: bool = True,
    guessing: float | None = None,
    holdout: bool = False,
    seed: int = 0,
    device: str | None = None,
) -> Calibration:
    """Fit an item response model by marginal maximum likelihood.

    A model's score on an item depends on the logit discrimination × (theta − difficulty). The abilities theta are
    taken to be normal with mean 0 and SD 1, which fixes the scale; a Rasch fit has discrimination 1 and a free SD.

    `kind` is rasch, 2pl, 3pl, graded, beta, or auto, which goes by the type of score and then by held-out loss.
    `items` supplies subtasks, for the information curves and for `subtask_se`, an ability's error on other subtasks.
    `clusters` maps items to labels, and makes `se` and the ranks treat whole clusters as what was sampled.
    `lineages` maps models to labels, which are otherwise inferred. Relatives widen the items' errors.
    `priors=False` drops the estimated item priors.
    `guessing` fixes the 3PL's floor. `holdout` adds held-out loss and calibration error to the diagnostics.
    """
    # Prepare.
    responses = as_responses(data)
    where = resolve_device(device)
    _check_guessing(guessing)
    described = aligned(items_in(data, items), "item", responses.items)
    subtasks = described["subtask"].to_numpy() if "subtask" in described else None
    cluster_codes = _cluster_codes(clusters, responses)
    relatives = relatives_of(responses, lineages)

    # Choose.
    choice = _choose(responses, str(kind).lower(), priors, guessing, seed, where)

    # Fit.
    fitted, reason = _fit_chosen(responses, choice, where)
    held_out = dict(choice.held_out)
    if holdout and choice.model.kind not in held_out and _has_cells_to_spare(responses):
        held_out[choice.model.kind] = selection.hold_out(responses, choice.model, seed, where)

    # Score.
    model_parts, item_parts = components(responses)
    abilities = _abilities(fitted, model_parts, item_parts, _subtask_codes(subtasks), cluster_codes)
    ranking = rank_models(responses, abilities, model_parts, clustered=cluster_codes is not None)
    effects = design_effects(fitted, relatives.codes)
    item_parameters = tables.item_parameters(fitted, item_parts, effects)

    # Report.
    diagnostics = _diagnostics(fitted, reason, held_out, model_parts, ranking, relatives)
    ranked = abilities.join(ranking.table)
    return Calibration(diagnostics, ranked, item_parameters, fitted, subtasks, effects, content_hashes(described))


def _check_guessing(guessing: float | None) -> None:
    if guessing is not None and not 0 < guessing < 1:
        raise BadInput(f"guessing={guessing} should lie between 0 and 1, such as 0.25 for four options.")


def _subtask_codes(subtasks: np.ndarray | None) -> np.ndarray | None:
    """None unless there are two or more."""
    if subtasks is None:
        return None
    codes = pd.factorize(subtasks, use_na_sentinel=False)[0]
    return codes if codes.max() > 0 else None


def _cluster_codes(clusters: "Labels | None", responses: Responses) -> np.ndarray | None:
    if clusters is None:
        return None
    labels = labels_for(responses.items, clusters, "clusters")
    if pd.isna(labels).any():
        raise BadInput(f"clusters gives no label to the item {responses.items[pd.isna(labels)][0]!r}.")
    codes = pd.factorize(labels)[0]
    if codes.max() == 0:
        raise InsufficientData("Errors across clusters need two clusters or more, and all the items are in one.")
    return codes


def _abilities(
    fitted: Fit,
    model_parts: np.ndarray,
    item_parts: np.ndarray,
    subtasks: np.ndarray | None,
    clusters: np.ndarray | None,
) -> pd.DataFrame:
    """`subtasks` and `clusters` hold codes."""
    table = tables.abilities(fitted, model_parts, item_parts)
    if clusters is None and fitted.model.kind == "beta":
        # Such an item is often a whole subtask or benchmark, and some models stray from its curve far more than others.
        clusters = np.arange(fitted.responses.shape[1]) % _MOST_ITEM_GROUPS
    if clusters is not None:
        table[["se", "low", "high"]] = tables.errors_across_clusters(fitted, clusters)
    return table.join(tables.errors_across_clusters(fitted, subtasks).add_prefix("subtask_"))


def _choose(
    responses: Responses, kind: str, priors: bool, guessing: float | None, seed: int, device: torch.device
) -> Choice:
    if kind == "auto":
        return selection.choose(responses, priors, guessing, seed, device)
    return Choice(Model.suited_to(responses, kind, priors, guessing), "It was asked for.", held_out={})


def _fit_chosen(responses: Responses, choice: Choice, device: torch.device) -> tuple[Fit, str]:
    """The fit to report, and the reason for its kind.

    A fit of all the cells can settle on another dimension than the held-out fits did. So a model that won against
    the Rasch model is checked once more, and gives way to it if its abilities have left the scores.
    """
    chosen = fit(responses, choice.model, device)
    won_against_rasch = "rasch" in choice.held_out and choice.model.kind != "rasch"
    if not won_against_rasch:
        return chosen, choice.reason
    agreement = selection.agreement(chosen)
    if agreement < selection.LEAST_AGREEMENT:
        rasch = fit(responses, choice.held_out["rasch"].fit.model, device)
        if selection.strays(agreement, rasch):
            return rasch, choice.reason + selection.remark_on_straying(choice.model.kind, agreement)
    return chosen, choice.reason


def _has_cells_to_spare(responses: Responses) -> bool:
    return responses.margins.model_counts.sum() >= _LEAST_CELLS_TO_HOLD_OUT


def _diagnostics(
    fitted: Fit,
    reason: str,
    held_out: dict[str, HeldOut],
    model_parts: np.ndarray,
    ranking: Ranking,
    relatives: Relatives,
) -> Diagnostics:
    responses = fitted.responses
    agreement = selection.agreement(fitted)
    between_models = fitted.theta.var()
    error_variance = float(fitted.theta_variance.mean())
    return Diagnostics(
        kind=fitted.model.kind,
        kind_reason=reason,
        converged=fitted.solution.converged,
        passes=fitted.solution.passes,
        log_likelihood=fitted.solution.trace[-1],
        n_models=responses.shape[0],
        effective_models=relatives.effective_models,
        n_items=responses.shape[1],
        coverage=responses.coverage,
        components=model_parts.max(),
        reliability=between_models / (between_models + error_variance),
        agreement_with_scores=agreement,
        overdispersion=fitted.model.overdispersion or 0.0,
        warnings=Warnings(_warnings(fitted, agreement, model_parts), ranking.warnings),
        **ranking.diagnostics,
        **_held_out_figures(held_out, fitted.model.kind),
    )


def _held_out_figures(held_out: dict[str, HeldOut], kind: str) -> dict[str, float]:
    """The loss of each model that was compared, then the figures of the one that is reported."""
    figures = {}
    if len(held_out) > 1:
        for compared, result in held_out.items():
            figures[f"holdout_loss_{compared}"] = result.loss
    if kind in held_out:
        figures["holdout_loss"] = held_out[kind].loss
        figures["calibration_error"] = held_out[kind].calibration_error
    return figures


def _warnings(fitted: Fit, agreement: float, model_parts: np.ndarray) -> Warnings:
    responses = fitted.responses
    kind = fitted.model.kind
    warnings = Warnings(responses.cautions)
    if not fitted.solution.converged:
        warnings.add(f"The fit had not settled after {fitted.solution.passes} passes.")
    if model_parts.max() > 1:
        warnings.add(describe_parts(responses.models, model_parts) + " Ranks are within each part.")
    if kind != "rasch" and responses.coverage > _LEAST_COVERAGE_TO_COMPARE and agreement < selection.LEAST_AGREEMENT:
        warnings.add(
            f"The abilities do not follow the models' scores (rank correlation {agreement:.2f}), so the items measure "
            "more than one thing. Do not read these ranks as a leaderboard."
        )
    if kind in ("2pl", "3pl") and responses.shape[0] < _FEW_MODELS:
        warnings.add(
            f"With under {_FEW_MODELS} models, the discriminations' errors run small, so go by their intervals."
        )
    return warnings
