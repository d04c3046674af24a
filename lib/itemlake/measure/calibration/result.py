"""What `calibrate` returns, and what can be done with it afterwards."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import ClassVar
from warnings import warn

import numpy as np
import pandas as pd

from itemlake.measure.calibration import tables
from itemlake.measure.calibration.bootstrap import Bootstrap, cluster_bootstrap
from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.calibration.saving import fit_in, put_fit
from itemlake.measure.core.archives import Archive
from itemlake.measure.core.contents import changed_items
from itemlake.measure.core.labels import Labels, positions
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Result
from itemlake.measure.irt import reports
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.irt.linking import Link, stocking_lord

KIND = "calibration"


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """The logit is discrimination × (theta − difficulty).

    These models' abilities have mean 0 and SD 1. A Rasch fit has discrimination 1 and a free SD instead.
    """

    abilities: pd.DataFrame
    items: pd.DataFrame
    engine: Fit = field(compare=False)
    # Each item's subtask, in the order of `items`.
    subtasks: np.ndarray | None = None
    # What the models' kinship multiplies each item's variances by.
    design_effects: np.ndarray | float = 1.0
    # Of each item's text and key, where those were given.
    content_hashes: np.ndarray | None = None
    _shown: ClassVar = {"abilities": "abilities", "item_parameters": "items", "test_information": "information"}

    @property
    def kind(self) -> str:
        return self.engine.model.kind

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        """Each item's infit and outfit. Both are 1 where its residuals are as large as the model expects."""
        return reports.item_fit(self.engine)

    @cached_property
    def information(self) -> pd.DataFrame:
        """How much the whole test and each subtask tell of a model, at each ability."""
        return reports.information(self.engine, self.subtasks)

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """Of a graded fit: the ability at which each level becomes as likely to be reached as not."""
        return tables.thresholds(self.engine, self.design_effects)

    @cached_property
    def frozen(self) -> FrozenItems:
        """The items without the responses, to store or to score with."""
        return FrozenItems.of(self.engine, self.abilities, self.items["component"].to_numpy())

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The expected score of each row's model on its item. NaN where the two lie in disconnected parts."""
        responses = self.engine.responses
        rows = positions(frame, "model", responses.models)
        columns = positions(frame, "item", responses.items)
        connected = self.abilities["component"].to_numpy()[rows] == self.items["component"].to_numpy()[columns]
        expected = responses.scale.from_unit(self.engine.predict(rows, columns))
        return np.where(connected, expected, np.nan)

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """Abilities of new models on these items, which stay frozen. Each is ranked among the calibrated models."""
        for sentence in self.changed_items(data) if isinstance(data, pd.DataFrame) else ():
            warn(sentence, stacklevel=2)
        return self.frozen.score(data)

    def changed_items(self, items: pd.DataFrame) -> list[str]:
        """A warning if the `text` or `key` of any `item` in this frame is not what was calibrated."""
        return changed_items(self.engine.responses.items, self.content_hashes, items)

    def save(self, path: str | PathLike[str]) -> None:
        """For `itemlake.load`. The file has the models' names and scores, and no item's text."""
        archive = Archive(KIND)
        put_fit(archive, self.engine)
        archive.put_diagnostics(self.diagnostics)
        archive.put_table("abilities", self.abilities)
        archive.put_table("items", self.items)
        for name in ("subtasks", "design_effects", "content_hashes"):
            archive.put(name, getattr(self, name))
        archive.write(path)

    def link(self, reference: "Calibration", anchors: Iterable[str] | None = None, seed: int = 0) -> Link:
        """This fit on `reference`'s scale, by Stocking-Lord over `anchors`, or the shared items that look stable."""
        return stocking_lord(self.engine, reference.engine, self.abilities, self.items, anchors, seed)

    def bootstrap(
        self, by: str = "item", lineages: "Labels | None" = None, replicates: int = 200, seed: int = 0
    ) -> Bootstrap:
        """Errors from refitting on resampled clusters: `item`, `subtask` or `lineage`, given or inferred."""
        return cluster_bootstrap(self.engine, self.abilities, self.items, by, self.subtasks, lineages, replicates, seed)


def calibration_in(archive: Archive) -> Calibration:
    return Calibration(
        archive.diagnostics(),
        archive.table("abilities"),
        archive.table("items"),
        fit_in(archive),
        archive.get("subtasks"),
        archive.arrays["design_effects"][()],
        archive.get("content_hashes"),
    )
