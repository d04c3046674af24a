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
    seed: Seed
    lineage: str


def calibrated(inputs: Inputs, settings: Settings) -> "Calibration":
    import torch

    from itemlake.measure.calibration import calibrate

    # No gradient is taken, and a small fit spends a tenth of its time in being ready for one.
    return torch.inference_mode()(calibrate)(
        inputs.responses,
        items=inputs.items,
        lineages=inputs.known(settings.lineage),
        holdout=True,
        device=inputs.device,
        **settings.model_dump(exclude={"lineage"}),
    )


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
    item_columns=lambda settings, cohort: ["subtask"],
    model_table="frozen_calibrations",
    reward=Reward(2, "abilities"),
)
