"""The leaderboard's columns of `abilities`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from itemlake.measure.core.ranks import rank_table
from itemlake.measure.core.responses import Responses


@dataclass(frozen=True)
class Ranking:
    # A row for each model, in the order of the responses.
    table: pd.DataFrame
    warnings: tuple[str, ...] = ()
    diagnostics: dict[str, Any] = field(default_factory=dict)


def rank_models(
    responses: Responses, abilities: pd.DataFrame, parts: np.ndarray, subtasks: np.ndarray | None
) -> Ranking:
    """`parts` gives each model's connected part, and `subtasks` each item's subtask."""
    return Ranking(rank_table(abilities["theta"].to_numpy(), abilities["se"].to_numpy(), parts))
