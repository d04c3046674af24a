"""A calibration's items without its responses: enough to score new models, and small enough to store.

The stored form is a NumPy `.npz` archive with no pickle. Its entry `facts` is JSON in UTF-8, and the rest are arrays.
`_write` and `_read_version_1` spell out every stored name, so that a field can be renamed without harm to old files.

Whatever was written once must load for ever. To store something else, raise `FORMAT_VERSION` and add a reader; never
change an old one. The first release ignores new keys at the top of `facts`, but fails on any other addition.
"""

import io
import json
import warnings
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch

from itemlake.errors import BadInput
from itemlake.measure.calibration import tables
from itemlake.measure.core.labels import positions
from itemlake.measure.core.responses import Responses, Scale, as_responses
from itemlake.measure.core.selection import selection_notes
from itemlake.measure.core.setups import Setups, setup_warnings
from itemlake.measure.core.standings import ranks_among
from itemlake.measure.irt import em
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.irt.kinds import KINDS, Model

FORMAT_VERSION = 1
_NO_CALIBRATION = "This is not a saved calibration, or it is damaged. Give the bytes that `to_bytes` wrote."

Json: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class FrozenItems:
    model: Model
    scale: Scale
    # (items,) each: the names, and the connected part that each lies in.
    items: np.ndarray
    item_parts: np.ndarray
    # On the engine's scale: (items, parameters) and (items, parameters, parameters).
    parameters: np.ndarray
    covariance: np.ndarray
    # The covariance that the curves are averaged over; empty if they are not.
    averaged_over: np.ndarray
    # (models, 3): the calibrated models' theta, se and component.
    known: np.ndarray
    # The judges and conditions that the scale was set with.
    setups: Setups = field(default_factory=Setups)

    @classmethod
    def of(cls, fit: Fit, abilities: pd.DataFrame, item_parts: np.ndarray) -> "FrozenItems":
        averaged_over = fit.solution.family.item_covariance
        return cls(
            model=fit.model,
            scale=fit.responses.scale,
            items=fit.responses.items,
            item_parts=item_parts,
            parameters=fit.solution.parameters.cpu().numpy(),
            covariance=fit.solution.covariance.cpu().numpy(),
            averaged_over=np.zeros(0, dtype=np.float32) if averaged_over is None else averaged_over.cpu().numpy(),
            known=abilities[["theta", "se", "component"]].to_numpy(dtype=float),
            setups=fit.responses.setups,
        )

    @classmethod
    def alone(cls, fit: Fit) -> "FrozenItems":
        """The items as one part, with no models to rank among."""
        return cls.of(
            fit, pd.DataFrame(columns=["theta", "se", "component"]), np.ones(fit.responses.shape[1], np.int64)
        )

    def to_bytes(self) -> bytes:
        """NumPy's format, with a version and no pickle."""
        return _write(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "FrozenItems":
        """What `to_bytes` wrote, in this release or any earlier one."""
        return _read(content)

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """Each new model's posterior ability on these items, and its rank among the calibrated models.

        It warns if their judges or conditions are not those of the calibration. `attrs["warnings"]` keeps the text.
        """
        new = self.on_these_items(data)
        model_parts = self._parts_of(new)
        abilities = tables.abilities(self.as_fit(new), model_parts, self.item_parts)
        table = abilities.join(self._ranks(abilities))
        table.attrs["warnings"] = (*selection_notes(data), *setup_warnings(self.setups, new.setups))
        for sentence in table.attrs["warnings"]:
            warnings.warn(sentence, stacklevel=2)
        return table

    def as_fit(self, responses: Responses | None = None) -> Fit:
        """With `responses`, which have these very items, in place of the calibrated models.

        Nothing is iterated, so the fit counts as converged. Whether the calibration did is in its own diagnostics.
        """
        if responses is None:
            # A fit must have data, so one model stands in. The items do not depend on it.
            responses = Responses(np.array(["0"], dtype=object), self.items, np.ones((1, len(self.items))))
        parameters = torch.as_tensor(self.parameters)
        family = self.model.family(responses, torch.device("cpu"))
        if self.averaged_over.size:
            family = family.averaged_over(torch.as_tensor(self.averaged_over))
        posterior = em.posterior_of(family, parameters)
        # The estimated prior is not stored, and scoring needs none.
        _, prior = em.starting_point(family, responses.margins)
        solution = em.Solution(
            family=family,
            parameters=parameters,
            covariance=torch.as_tensor(self.covariance),
            prior=prior,
            posterior=replace(posterior, curves=()),
            unit_information=em.in_double(family.derivatives(parameters, posterior).unit_information),
            converged=True,
            trace=[],
        )
        return Fit(self.model, responses, solution)

    def on_these_items(self, data: pd.DataFrame | Responses) -> Responses:
        """The new scores as a list of cells, whose columns are the positions of the frozen items."""
        new = Responses.from_frame(data, self.scale) if isinstance(data, pd.DataFrame) else as_responses(data)
        self.model.check_suits(new)
        cells = new.cells
        frozen_positions = positions(pd.DataFrame({"item": new.items}), "item", self.items)
        columns = frozen_positions[cells.columns]
        order = np.lexsort((columns, cells.rows))
        return replace(
            new,
            items=self.items,
            scores=cells.scores[order],
            attempts=None if cells.attempts is None else cells.attempts[order],
            index=(cells.rows[order], columns[order]),
            answers=None,
        )

    def _parts_of(self, new: Responses) -> np.ndarray:
        """The part whose items each model met. A model with no scores joins the first."""
        parts_met = pd.Series(self.item_parts[new.cells.columns]).groupby(new.cells.rows)
        if (parts_met.nunique() > 1).any():
            raise BadInput("Some of these models met items from disconnected parts, which share no scale.")
        return parts_met.first().reindex(range(new.shape[0]), fill_value=1).to_numpy()

    def _ranks(self, abilities: pd.DataFrame) -> pd.DataFrame:
        """Where each new model would stand if it alone joined the calibrated models of its part."""
        known_theta, known_se, known_parts = self.known.T
        parts = abilities["component"].to_numpy()
        ranks = np.zeros((len(abilities), 3), dtype=np.int64)
        for part in np.unique(parts):
            theta, se = abilities.loc[parts == part, ["theta", "se"]].to_numpy().T
            is_rival = known_parts == part
            ranks[parts == part] = ranks_among(theta, se, known_theta[is_rival], known_se[is_rival])
        return pd.DataFrame(ranks, columns=["rank", "rank_low", "rank_high"])


def _write(frozen: FrozenItems) -> bytes:
    facts = {
        "version": FORMAT_VERSION,
        "model": {
            "kind": frozen.model.kind,
            "priors": frozen.model.priors,
            "levels": frozen.model.levels,
            "resolution": frozen.model.resolution,
            "overdispersion": frozen.model.overdispersion,
            "guessing": frozen.model.guessing,
        },
        "scale": {
            "minimum": frozen.scale.minimum,
            "maximum": frozen.scale.maximum,
            "higher_is_better": frozen.scale.higher_is_better,
        },
        "items": frozen.items.tolist(),
        "setups": frozen.setups.mixes,
    }
    file = io.BytesIO()
    np.savez(
        file,
        facts=np.frombuffer(json.dumps(facts).encode(), np.uint8),
        item_parts=frozen.item_parts,
        parameters=frozen.parameters,
        covariance=frozen.covariance,
        averaged_over=frozen.averaged_over,
        known=frozen.known,
    )
    return file.getvalue()


def _read(content: bytes) -> FrozenItems:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        facts = json.loads(arrays["facts"].tobytes())
        # The first release wrote no version.
        version = facts.get("version", 1)
    except Exception as error:  # NumPy and zipfile have a dozen kinds of error for bytes that are not theirs
        raise BadInput(_NO_CALIBRATION) from error

    if not isinstance(version, int) or version < 1:
        raise BadInput(_NO_CALIBRATION)
    if version > FORMAT_VERSION:
        raise BadInput(
            f"This calibration was saved in format version {version}, and this itemlake reads up to version "
            f"{FORMAT_VERSION}. Upgrade itemlake to use it."
        )
    try:
        frozen = _read_version_1(facts, arrays)
        is_whole = _is_whole(frozen)
    except (AttributeError, KeyError, TypeError) as error:
        raise BadInput(_NO_CALIBRATION) from error
    if not is_whole:
        raise BadInput(_NO_CALIBRATION)
    return frozen


def _read_version_1(facts: Json, arrays: dict[str, np.ndarray]) -> FrozenItems:
    model = facts["model"]
    scale = facts["scale"]
    return FrozenItems(
        model=Model(
            kind=model["kind"],
            priors=model["priors"],
            levels=model["levels"],
            resolution=model["resolution"],
            overdispersion=model["overdispersion"],
            guessing=model["guessing"],
        ),
        scale=Scale(minimum=scale["minimum"], maximum=scale["maximum"], higher_is_better=scale["higher_is_better"]),
        items=np.array(facts["items"], dtype=object),
        item_parts=arrays["item_parts"],
        parameters=arrays["parameters"],
        covariance=arrays["covariance"],
        averaged_over=arrays["averaged_over"],
        known=arrays["known"],
        setups=Setups.of_mixes(facts.get("setups", {})),
    )


def _is_whole(frozen: FrozenItems) -> bool:
    """Whether the kind is known, and each array has the shape that it and the items call for."""
    n_items = len(frozen.items)
    size = frozen.model.parameters_per_item
    return (
        frozen.model.kind in KINDS
        and frozen.item_parts.shape == (n_items,)
        and frozen.parameters.shape == (n_items, size)
        and frozen.covariance.shape == (n_items, size, size)
        and frozen.averaged_over.shape in ((0,), (n_items, size, size))
        and frozen.known.shape[1:] == (3,)
    )
