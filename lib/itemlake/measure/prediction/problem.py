"""What every predictor is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt import em, selection
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.prediction.features import Described


@dataclass(frozen=True)
class Paraphrases:
    # The position of each one's original among the items.
    originals: np.ndarray
    described: Described


@dataclass(frozen=True)
class Problem:
    # Laid out as a matrix.
    responses: Responses
    items: Described
    # The attribute behind each feature, numbered.
    groups: np.ndarray
    # Items by skills, of zeros and ones.
    skills: np.ndarray
    paraphrases: Paraphrases
    device: torch.device
    seed: int
    # A fit that is only scored need not settle as far.
    is_fold: bool = False

    def without(self, hidden: np.ndarray) -> "Problem":
        return replace(self, responses=self.responses.without(hidden), is_fold=True)

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    @cached_property
    def seen(self) -> np.ndarray:
        return ~np.isnan(self.responses.scores)

    @cached_property
    def scores(self) -> Tensor:
        return self.tensor(np.nan_to_num(self.responses.scores))

    @cached_property
    def weights(self) -> Tensor:
        return self.tensor(self.seen)

    @cached_property
    def one_ability(self) -> Fit:
        """The 2PL, or its like for graded and fractional scores."""
        kind = selection.kind_by_type(self.responses)[0]
        model = Model.suited_to(self.responses, "2pl" if kind == "rasch" else kind)
        limits = (0.2, 60) if self.is_fold else (em.TOLERANCE, em.MAX_PASSES)
        return fit(self.responses, model, self.device, None, *limits)


@dataclass(frozen=True)
class Fitted:
    # The expected score, from 0 to 1, of every model on every item.
    matrix: np.ndarray
    # The same for items that it never met. None where it uses no features.
    on_new: Callable[[Described], np.ndarray] | None = None
    facts: dict[str, Any] = field(default_factory=dict)
