"""Fitting each pattern of answers once.

Items that the same models passed and failed have the same estimates. With a dozen models, most items of a long
benchmark repeat another's pattern.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt import em
from itemlake.measure.irt.families import Family
from itemlake.measure.irt.kinds import Model
from itemlake.measure.irt.operators import RepeatedLayout, ResponseLayout
from itemlake.measure.irt.priors import Prior

# A pattern is a number with a ternary digit for each model: wrong, right or missing. So many digits fit 64 bits.
_MOST_MODELS = 39
# Fewer repeats would not pay for the work of finding them.
_LEAST_REPEATS = 300


@dataclass(frozen=True)
class Patterns:
    # Of the distinct patterns.
    family: Family
    # (patterns,): an item that has each. (items,): each item's pattern.
    examples: Tensor
    of_items: Tensor

    @classmethod
    def worth_using(cls, responses: Responses, model: Model, device: torch.device) -> "Patterns | None":
        n_models, n_items = responses.shape
        is_plain = responses.index is None and responses.attempts is None
        if n_models > _MOST_MODELS or n_items < _LEAST_REPEATS or not is_plain or not responses.is_binary:
            return None
        numbers = 3 ** np.arange(n_models) @ np.nan_to_num(responses.scores, nan=2).astype(np.int64)
        _, examples, of_items, copies = np.unique(numbers, return_index=True, return_inverse=True, return_counts=True)
        if n_items - len(examples) < _LEAST_REPEATS:
            return None
        distinct = Responses(responses.models, responses.items[examples], responses.scores[:, examples])
        layout = RepeatedLayout(ResponseLayout(distinct, device), torch.as_tensor(copies, device=device).double())
        return cls(
            family=model.bound_to(layout),
            examples=torch.as_tensor(examples, device=device),
            of_items=torch.as_tensor(of_items, device=device),
        )

    def solve(self, family: Family, parameters: Tensor, prior: Prior, tolerance: float, max_passes: int) -> em.Solution:
        """As `em.solve`, whose arguments are of all the items."""
        found = em.solve(self.family, parameters[self.examples], prior, tolerance, max_passes)
        errors = found.family.item_covariance
        return replace(
            found,
            family=family if errors is None else family.averaged_over(errors[self.of_items]),
            parameters=found.parameters[self.of_items],
            covariance=found.covariance[self.of_items],
            unit_information=[[curve[self.of_items] for curve in row] for row in found.unit_information],
        )
