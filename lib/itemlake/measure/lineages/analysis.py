"""`find_lineages`: which models are relatives, and how many independent models they amount to."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.measure.core.labels import Labels
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import effective_count
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.lineages.inference import LEAST_MODELS, infer
from itemlake.measure.lineages.pairs import LEAST_SHARED_ITEMS
from itemlake.measure.lineages.relatives import AMPLE_ITEMS, given_labels, relatives_of


@dataclass(frozen=True, eq=False, repr=False)
class Lineages(Result):
    lineages: pd.DataFrame
    _shown: ClassVar = {"model_lineages": "lineages"}


def find_lineages(data: pd.DataFrame | Responses, *, lineages: "Labels | None" = None) -> Lineages:
    """Sets of models that get the same items right and wrong, beyond what their ability and broad skills explain.

    `lineages` maps some or all models to a known lineage. Those are kept, and the rest are inferred.
    """
    responses = as_responses(data)
    codes = relatives_of(responses, lineages).codes
    labels = given_labels(responses, lineages)
    inference = infer(responses)
    compared = inference.closest >= 0
    table = pd.DataFrame(
        {
            "model": responses.models,
            "lineage": _names(responses.models, codes, labels),
            "source": np.select([pd.notna(labels), compared], ["given", "inferred"], "unknown"),
            "closest": np.where(compared, responses.models[inference.closest], None),
            "correlation": inference.correlations.clip(-1, 1),
        }
    )
    has_scores = responses.margins.model_counts > 0
    table = table[has_scores].reset_index(drop=True)
    table.insert(2, "size", table.groupby("lineage")["model"].transform("size"))
    diagnostics = Diagnostics(
        converged=True,
        n_models=len(table),
        n_lineages=table["lineage"].nunique(),
        effective_models=effective_count(codes[has_scores]),
        warnings=Warnings(responses.cautions, _limits(table["source"], responses.margins.model_counts[has_scores])),
    )
    return Lineages(diagnostics, table)


def _names(models: np.ndarray, codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(models,): the lineage's given name, or else the name of its member that sorts first."""
    given = pd.Series(labels).groupby(codes).first()
    first_members = pd.Series(models, index=codes).sort_values().groupby(level=0).first()
    free = first_members.where(~first_members.isin(given), first_members + " (inferred)")
    return given.where(given.notna(), free).to_numpy()[codes]


def _limits(sources: pd.Series, item_counts: np.ndarray) -> list[str]:
    limits = []
    n_unknown = (sources == "unknown").sum()
    if n_unknown:
        limits.append(
            f"{n_unknown:,} of {len(sources):,} models could not be compared with another, so each counts as a lineage "
            f"of its own. Comparing takes {LEAST_MODELS} models, and {LEAST_SHARED_ITEMS} items that a pair shares."
        )
    if (sources == "inferred").sum() > n_unknown and np.median(item_counts) < AMPLE_ITEMS:
        limits.append(f"With under {AMPLE_ITEMS} items, only close relatives can be told from chance.")
    return limits
