"""`audit`: a review queue of items, and a summary of the benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.measure.audit import consistency, signals, wrong_keys
from itemlake.measure.audit.omega import omega
from itemlake.measure.audit.reweighting import reweighted
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.consistency import coefficient_alpha
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import aligned, items_in, subtasks_of
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.irt import reports, selection
from itemlake.measure.irt.fitting import Fit, Model, fit

_FEW_MODELS, _MISFIT, _WEAK = 30, 1.5, 0.1
_SUSPECT = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    # The most suspect first.
    items: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    options: pd.DataFrame
    subtasks: pd.DataFrame
    weightings: pd.DataFrame
    reweighted: pd.DataFrame
    _shown: ClassVar = {"item_audit": "items", "benchmark_audit": "summary"}


@falls_back_to_cpu
def audit(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    *,
    weights: Mapping[str, float] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Audit:
    """Rank the items for review, and say how reliable and how saturated the benchmark is.

    An `answer` column makes the queue far better. `items` gives subtasks and keys. `weights` maps subtasks to weights.
    """
    responses = as_responses(data).dense("An audit", 5, 3)
    require_connected(responses)
    known = aligned(items_in(data, items), "item", responses.items)
    subtasks, scores = subtasks_of(known), responses.scores.astype(np.float64, copy=False)
    fitted = fit(responses, Model.suited_to(responses, selection.kind_by_type(responses)[0]), resolve_device(device))
    weightings, rescored = reweighted(responses, subtasks, weights, seed)
    rest = signals.rest_scores(scores, fitted)
    table = signals.item_signals(scores, rest, fitted).join(reports.item_fit(fitted))

    options = wrong_keys.option_table(responses, fitted.theta)
    table["wrong_key"] = np.nan
    if responses.is_right_or_wrong:
        theta = fitted.theta * reports.unit(fitted)
        table["wrong_key"] = wrong_keys.chance_of_wrong_key(responses, theta, options, subtasks)
    if responses.options is not None:
        options["answer"] = responses.options[options["code"]].astype(str)
    options = options.reindex(columns=[*options.columns.drop("answer", errors="ignore"), "answer"])
    queue = _queue(table, options, known)

    simulated = fitted.simulate(np.random.default_rng(seed)).scores
    summary = {
        "n_models": responses.shape[0],
        "n_items": responses.shape[1],
        **vars(coefficient_alpha(scores)),
        **omega(scores, subtasks, seed),
        "suspect_items": int((queue["suspicion"] > _SUSPECT).sum()),
        "negative_items": int((table["item_rest_r"] < 0).sum()),
        "negative_by_chance": int((correlations(simulated, signals.rest_scores(simulated, fitted)) < 0).sum()),
        "passed_by_none": int((table["pass_rate"] == 0).sum()),
        "passed_by_all": int((table["pass_rate"] == 1).sum()),
        **consistency.saturation(scores, fitted),
    }
    options.insert(0, "item", responses.items[options.pop("column")])
    return Audit(
        Diagnostics(converged=fitted.solution.converged, **summary, warnings=_warnings(fitted)),
        queue,
        pd.DataFrame([summary]),
        signals.empirical_curves(scores, rest, responses.items),
        options[["item", "answer", "is_key", "n_models", "share", "mean_ability"]],
        consistency.subtask_table(scores, subtasks),
        weightings,
        rescored,
    )


def _queue(table: pd.DataFrame, options: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    rival = wrong_keys.leading_wrong(options).reindex(table.index)
    keyed = options[options["is_key"]].drop_duplicates("column").set_index("column")["answer"].reindex(table.index)
    table = table.assign(
        suspicion=1 - (1 - table["wrong_key"].fillna(0)) * (1 - table["backwards"]),
        leading_wrong_answer=rival["answer"],
        leading_wrong_share=rival["share"],
    )
    facts = table.assign(key=known["key"].to_numpy() if "key" in known else keyed, rivals=rival["n_models"])
    table["reason"] = [_reason(row) for row in facts.itertuples()]
    # Far from doubt the two chances vanish, and the signals' average order says more than their last digits.
    order = np.lexsort((-table["signal_z"].fillna(0), -table["suspicion"].round(6)))
    table = table.iloc[order].reset_index(drop=True).assign(review_rank=np.arange(1, len(table) + 1))
    leading = ["item", "review_rank", "suspicion", "reason"]
    return table[[*leading, *table.columns.drop([*leading, "backwards"])]]


def _reason(item: Any) -> str:
    reasons = []
    if item.rivals >= 2 and item.leading_wrong_share > item.pass_rate:
        key = "which is marked wrong" if pd.isna(item.key) else f"not the key {str(item.key)[:40]!r}"
        reasons.append(f"{item.rivals:.0f} of {item.n_models} models chose {item.leading_wrong_answer[:40]!r}, {key}.")
    if item.pass_rate == 0:
        reasons.append("No model passes it.")
    elif item.pass_rate == 1:
        reasons.append("Every model passes it, so it separates none.")
    elif item.item_rest_r < 0:
        doubt = "" if item.item_rest_high < 0 else ", which may be chance"
        reasons.append(f"Stronger models do worse on it (r = {item.item_rest_r:.2f}{doubt}).")
    elif item.item_rest_r < _WEAK:
        reasons.append(f"It barely separates models (r = {item.item_rest_r:.2f}).")
    if max(item.infit, item.outfit) > _MISFIT:
        reasons.append(f"Its results are erratic (infit {item.infit:.1f}, outfit {item.outfit:.1f}).")
    if not reasons and item.suspicion > _SUSPECT:
        reasons.append(f"Only {item.pass_rate:.0%} of the models pass it, which is rare on this benchmark.")
    return " ".join(reasons) or "Nothing stands out."


def _warnings(fitted: Fit) -> list[str]:
    few = f"With under {_FEW_MODELS} models, an item's correlation is mostly noise."
    return [*fitted.responses.cautions, *[few] * (fitted.responses.shape[0] < _FEW_MODELS)]
