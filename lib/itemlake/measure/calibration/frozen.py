"""A calibration's items without its responses: enough to score new models, and small enough to store."""

import io
import json
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
import torch

from itemlake.errors import BadInput
from itemlake.measure.core.labels import positions
from itemlake.measure.core.ranks import clearly_apart
from itemlake.measure.core.responses import Responses, Scale, as_responses
from itemlake.measure.irt import em, reports
from itemlake.measure.irt.fitting import Fit, Model


@dataclass(frozen=True, eq=False)
class FrozenItems:
    model: Model
    scale: Scale
    items: np.ndarray
    item_parts: np.ndarray
    parameters: np.ndarray
    covariance: np.ndarray
    # The covariance that the curves are averaged over; empty if they are not.
    averaged_over: np.ndarray
    # The calibrated models' theta, se and component, in columns.
    known: np.ndarray

    @classmethod
    def of(cls, fit: Fit, abilities: pd.DataFrame, item_parts: np.ndarray) -> "FrozenItems":
        solution, averaged = fit.solution, fit.solution.family.item_covariance
        arrays = (solution.parameters, solution.covariance, torch.zeros(0) if averaged is None else averaged)
        parameters, covariance, over = (one.cpu().numpy() for one in arrays)
        known = abilities[["theta", "se", "component"]].to_numpy(dtype=float)
        return cls(fit.model, fit.responses.scale, fit.responses.items, item_parts, parameters, covariance, over, known)

    def to_bytes(self) -> bytes:
        """NumPy's format, with no pickle."""
        facts = {"model": asdict(self.model), "scale": asdict(self.scale), "items": self.items.tolist()}
        arrays = {name: value for name, value in vars(self).items() if name not in facts}
        np.savez(file := io.BytesIO(), facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "FrozenItems":
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
        facts = json.loads(arrays.pop("facts").tobytes())
        return cls(Model(**facts["model"]), Scale(**facts["scale"]), np.array(facts["items"], dtype=object), **arrays)

    def as_fit(self, responses: Responses | None = None) -> Fit:
        """With `responses`, which have these very items, in place of the calibrated models."""
        responses = responses or Responses(np.array(["0"], dtype=object), self.items, np.ones((1, len(self.items))))
        parameters, family = torch.as_tensor(self.parameters), self.model.family(responses, torch.device("cpu"))
        family = family.averaged_over(torch.as_tensor(self.averaged_over)) if self.averaged_over.size else family
        posterior, prior = em.posterior_of(family, parameters), em.starting_point(family, responses.margins)[1]
        information = family.derivatives(parameters, posterior)[2]
        covariance = torch.as_tensor(self.covariance)
        solution = em.Solution(family, parameters, covariance, prior, posterior, information, True, [])
        return Fit(self.model, responses, solution)

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        new = self._on_these_items(data)
        met = pd.Series(self.item_parts[new.cells.columns]).groupby(new.cells.rows)
        if (met.nunique() > 1).any():
            raise BadInput("Some of these models met items from disconnected parts, which share no scale.")
        parts, fit = met.first().reindex(range(new.shape[0]), fill_value=1).to_numpy(), self.as_fit(new)
        table = reports.abilities(fit, new, fit.solution.posterior, fit.theta_variance, parts, self.item_parts)
        ranks = np.zeros((len(table), 3), dtype=np.int64)
        for part in np.unique(parts):
            theta, se = table.loc[parts == part, ["theta", "se"]].to_numpy().T
            others, errors, _ = self.known[self.known[:, 2] == part].T
            above, below = clearly_apart(theta, se**2, others, errors**2)
            ahead = (others > theta[:, None] + 1e-5).sum(1)
            ranks[parts == part] = 1 + np.column_stack([ahead, above, len(others) - below])
        return table.join(pd.DataFrame(ranks, columns=["rank", "rank_low", "rank_high"]))

    def _on_these_items(self, data: pd.DataFrame | Responses) -> Responses:
        new = Responses.from_frame(data, self.scale) if isinstance(data, pd.DataFrame) else as_responses(data)
        self.model.check_suits(new)
        rows, columns, scores, attempts = new.cells
        columns = positions(pd.DataFrame({"item": new.items}), "item", self.items)[columns]
        order = np.lexsort((columns, rows))
        attempts = None if attempts is None else attempts[order]
        index = (rows[order], columns[order])
        return replace(new, items=self.items, scores=scores[order], attempts=attempts, index=index, answers=None)
