"""The best predictor, as the outcome model of `adjust_scores`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch

from itemlake.measure.core.responses import Responses
from itemlake.measure.prediction.selection import FOR_CELLS, PREDICTORS, contest
from itemlake.measure.prediction.setting import setting_of

# From a mask of cells that it may not see, to a prediction for every cell.
Outcome = Callable[[np.ndarray], np.ndarray]


def best_outcome(
    responses: Responses, items: pd.DataFrame, text_model: str, seed: int, device: torch.device
) -> tuple[str, Outcome]:
    setting = setting_of(responses, items.assign(item=responses.items), None, text_model, seed, str(device))
    kind = contest(setting.problem, "cells", FOR_CELLS, setting.item_clusters).winner
    return kind, lambda hidden: PREDICTORS[kind](setting.problem.without(hidden)).matrix.astype(np.float64)
