"""`calibrate`: abilities and item parameters, with their errors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.core.connectivity import components, describe_parts
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in, positions
from itemlake.measure.core.ranks import rank_table
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.irt import reports, selection
from itemlake.measure.irt.bootstrap import Bootstrap, cluster_bootstrap
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.linking import Link, stocking_lord

_FEW_MODELS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """The logit is discrimination × (theta − difficulty).

    These models' abilities have mean 0 and SD 1. A Rasch fit has discrimination 1 and a free SD instead.
    """

    abilities: pd.DataFrame
    items: pd.DataFrame
    engine: Fit = field(compare=False)
    subtasks: np.ndarray | None = None
    _shown: ClassVar = {"abilities": "abilities", "item_parameters": "items", "test_information": "information"}

    @property
    def kind(self) -> str:
        return self.engine.model.kind

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        return reports.item_fit(self.engine)

    @cached_property
    def information(self) -> pd.DataFrame:
        return reports.information(self.engine, self.subtasks)

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """Of a graded fit: the ability at which each level becomes as likely to be reached as not."""
        return reports.thresholds(self.engine)

    @cached_property
    def frozen(self) -> FrozenItems:
        return FrozenItems.of(self.engine, self.abilities, self.items["component"].to_numpy())

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The expected score of each row's model on its item. NaN where the two lie in disconnected parts."""
        responses = self.engine.responses
        rows, columns = positions(frame, "model", responses.models), positions(frame, "item", responses.items)
        joined = self.abilities["component"].to_numpy()[rows] == self.items["component"].to_numpy()[columns]
        return np.where(joined, responses.scale.from_unit(self.engine.predict(rows, columns)), np.nan)

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """Abilities of new models on these items, which stay frozen. Each is ranked among the calibrated models."""
        return self.frozen.score(data)

    def link(self, reference: "Calibration", anchors: Iterable[str] | None = None, seed: int = 0) -> Link:
        """This fit on `reference`'s scale, by Stocking-Lord over `anchors`, or the shared items that look stable."""
        return stocking_lord(self.engine, reference.engine, self.abilities, self.items, anchors, seed)

    def bootstrap(
        self, by: str = "item", lineages: "Labels | None" = None, replicates: int = 200, seed: int = 0
    ) -> Bootstrap:
        """Errors from refitting on resampled clusters: `item`, `subtask` or `lineage`."""
        return cluster_bootstrap(self.engine, self.abilities, self.items, by, self.subtasks, lineages, replicates, seed)


@falls_back_to_cpu
def calibrate(
    data: pd.DataFrame | Responses,
    kind: str = "auto",
    *,
    items: pd.DataFrame | None = None,
    priors: bool = True,
    guessing: float | None = None,
    holdout: bool = False,
    seed: int = 0,
    device: str | None = None,
) -> Calibration:
    """Fit an item response model by marginal maximum likelihood.

    `kind` is rasch, 2pl, 3pl, graded, beta, or auto, which goes by the type of score and then by held-out loss.
    `items` supplies subtasks for the information curves. `priors=False` drops the estimated item priors.
    `guessing` fixes the 3PL's floor. `holdout` adds held-out loss and calibration error to the diagnostics.
    """
    responses, where = as_responses(data), resolve_device(device)
    if guessing is not None and not 0 < guessing < 1:
        raise BadInput(f"guessing={guessing} should lie between 0 and 1, such as 0.25 for four options.")
    held: dict[str, selection.HeldOut] = {}
    if (kind := str(kind).lower()) == "auto":
        model, reason, held = selection.choose(responses, priors, guessing, seed, where)
    else:
        model, reason = Model.suited_to(responses, kind, priors, guessing), "It was asked for."
    result = fit(responses, model, where)
    if held and model.kind != "rasch" and (followed := selection.agreement(result)) < selection.LEAST_AGREEMENT:
        # A fit of all the cells can settle on another dimension than the held-out fits did.
        simple = fit(responses, held["rasch"].fit.model, where)
        if selection.strays(followed, simple):
            result, model, reason = simple, simple.model, reason + selection.strayed(model.kind, followed)
    if holdout and model.kind not in held and responses.margins.model_counts.sum() >= 100:
        held[model.kind] = selection.hold_out(responses, model, seed, where)

    parts, item_parts = components(responses)
    abilities = reports.abilities(
        result, responses, result.solution.posterior, result.theta_variance, parts, item_parts
    )
    abilities = abilities.join(rank_table(abilities["theta"].to_numpy(), abilities["se"].to_numpy(), parts))
    parameters = reports.item_parameters(result).assign(component=item_parts)
    scores = {f"holdout_loss_{name}": one.loss for name, one in held.items() if len(held) > 1}
    if model.kind in held:
        scores |= {"holdout_loss": held[model.kind].loss, "calibration_error": held[model.kind].calibration_error}
    subtasks = aligned(items_in(data, items), "item", responses.items).get("subtask")
    diagnostics = Diagnostics(kind=model.kind, kind_reason=reason, **_diagnose(result, parts), **scores)
    return Calibration(diagnostics, abilities, parameters, result, None if subtasks is None else subtasks.to_numpy())


def _diagnose(result: Fit, parts: np.ndarray) -> dict[str, Any]:
    responses, solution = result.responses, result.solution
    agreement, spread = selection.agreement(result), result.theta.var()
    warnings = list(responses.cautions)
    if not solution.converged:
        warnings.append(f"The fit had not settled after {len(solution.trace) - 1} passes.")
    if parts.max() > 1:
        warnings.append(describe_parts(responses.models, parts) + " Ranks are within each part.")
    if result.model.kind != "rasch" and responses.coverage > 0.5 and agreement < selection.LEAST_AGREEMENT:
        warnings.append(
            f"The abilities do not follow the models' scores (rank correlation {agreement:.2f}), so the items measure "
            "more than one thing. Do not read these ranks as a leaderboard."
        )
    if result.model.kind in ("2pl", "3pl") and responses.shape[0] < _FEW_MODELS:
        warnings.append(f"With under {_FEW_MODELS} models, the discriminations' errors run small.")
    return {
        "converged": solution.converged,
        "passes": len(solution.trace) - 1,
        "log_likelihood": solution.trace[-1],
        "n_models": responses.shape[0],
        "n_items": responses.shape[1],
        "coverage": responses.coverage,
        "components": parts.max(),
        "reliability": spread / (spread + float(result.theta_variance.mean())),
        "agreement_with_scores": agreement,
        "overdispersion": result.model.overdispersion or 0.0,
        "warnings": warnings,
    }
