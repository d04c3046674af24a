"""The best predictor of hidden cells, as the outcome model of `adjust_scores`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch

from itemlake.measure.core.responses import Responses
from itemlake.measure.prediction.selection import FOR_CELLS, PREDICTORS, contest
from itemlake.measure.prediction.setting import setting_of

# From a mask of cells that it may not see, to a prediction for every cell. Both are (models, items).
Outcome = Callable[[np.ndarray], np.ndarray]


def best_outcome(
    responses: Responses, items: pd.DataFrame, text_model: str, seed: int, device: torch.device
) -> tuple[str, Outcome]:
    """The winner's name, and a function that refits it. `items` has a row for each item of `responses`, in order."""
    named_items = items.assign(item=responses.items)
    setting = setting_of(responses, named_items, skills=None, text_model=text_model, seed=seed, device=str(device))
    kind = contest(setting.problem, "cells", FOR_CELLS, setting.item_clusters).winner

    def predict(hidden: np.ndarray) -> np.ndarray:
        return PREDICTORS[kind](setting.problem.without(hidden)).matrix.astype(np.float64)

    return kind, predict
