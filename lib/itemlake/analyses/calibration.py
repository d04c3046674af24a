"""Abilities and item parameters: one fit for each benchmark and metric."""

from typing import TYPE_CHECKING, Literal

import pandas as pd

from itemlake.analyses.base import Analysis, Inputs, Output, Rate, Reward, Seed
from itemlake.config import Section

if TYPE_CHECKING:
    from itemlake.measure.calibration import Calibration


class Settings(Section):
    kind: Literal["auto", "rasch", "2pl", "3pl", "graded", "beta"]
    priors: bool
    guessing: Rate | None
    clusters: str | None
    seed: Seed
    lineage: str


def calibrated(inputs: Inputs, settings: Settings) -> "Calibration":
    import torch

    from itemlake.measure.calibration import calibrate

    # No gradient is taken, and a small fit spends a tenth of its time in being ready for one.
    return torch.inference_mode()(calibrate)(
        inputs.responses,
        items=inputs.items,
        clusters=_clusters(inputs, settings.clusters),
        lineages=inputs.known(settings.lineage),
        holdout=True,
        device=inputs.device,
        **settings.model_dump(exclude={"lineage", "clusters"}),
    )


def _clusters(inputs: Inputs, attribute: str | None) -> pd.Series | None:
    """None where this benchmark lacks the attribute. An item without a value is a cluster of its own."""
    if attribute not in inputs.items or inputs.items[attribute].isna().all():
        return None
    stated = inputs.items.set_index("item", drop=False)[attribute].reindex(inputs.responses.items).astype("string")
    return ("in " + stated).fillna("alone " + stated.index.to_series())


def _fit(inputs: Inputs, settings: Settings) -> Output:
    result = calibrated(inputs, settings)
    tables = {
        "abilities": result.abilities,
        "item_parameters": result.items.merge(result.item_fit, on="item"),
        "item_thresholds": result.thresholds,
        "test_information": result.information,
        "frozen_calibrations": pd.DataFrame({"content": [result.frozen.to_bytes()]}),
    }
    return Output(tables, dict(result.diagnostics), {"log_likelihood": result.engine.solution.trace})


CALIBRATION = Analysis(
    name="calibration",
    version=3,
    settings=Settings,
    fit=_fit,
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask", *filter(None, [settings.clusters])],
    model_table="frozen_calibrations",
    reward=Reward(2, "abilities"),
    effort=5,
)
