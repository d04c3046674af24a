"""The lineages that an analysis works with: those that were given, and for the other models those inferred."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.labels import Labels, labels_for, lineage_codes
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import effective_count
from itemlake.measure.lineages.inference import infer

# Among fewer models than this, a user knows the relatives by sight, and is not told that none could be looked for.
_MANY_MODELS = 30
# With fewer items than this for the typical model, only close relatives stand out from chance.
AMPLE_ITEMS = 200
_ROUGH = (
    f"With under {AMPLE_ITEMS} scores a model, only close relatives can be told from chance. Other relatives "
    "could cause these flags, so give the lineages if you know them."
)


@dataclass(frozen=True)
class Relatives:
    """What an analysis needs to know of its models' lineages."""

    # (models,): codes from 0, in the order of the responses.
    codes: np.ndarray
    # Whether the responses decided any model's lineage, even if they left it on its own.
    inferred: bool
    # What a result that used them should say.
    notes: tuple[str, ...] = ()
    # What a result should add if it flags anything, since relatives that were missed cause false flags.
    doubts_about_flags: tuple[str, ...] = ()

    @property
    def effective_models(self) -> float:
        return effective_count(self.codes)


def relatives_of(responses: Responses, given: "Labels | None") -> Relatives:
    """The lineages that were given, or else those that the responses show. No seed affects them.

    Given lineages are never split or merged, but a model without one may join one.
    """
    stated = lineage_codes(responses.models, given)
    unknown = pd.isna(given_labels(responses, given))
    if not unknown.any():
        return Relatives(stated, inferred=False)
    inference = infer(responses)
    codes = _completed(stated, unknown, inference.sets)
    compared = unknown & (inference.closest >= 0)
    n_uncompared = (unknown & ~compared).sum()
    notes = []
    if codes.max() < stated.max():
        notes.append(
            f"Some models answer too much alike to be independent, so lineages were inferred: the {len(codes):,} "
            f"models count as {effective_count(codes):,.0f}."
        )
    if len(codes) >= _MANY_MODELS and n_uncompared > len(codes) / 2:
        notes.append("The models share too few items to show which are related. If some are, give their lineages.")
    doubts = (_ROUGH,) if compared.any() and np.median(responses.margins.model_counts) < AMPLE_ITEMS else ()
    return Relatives(codes, bool(compared.any()), tuple(notes), doubts)


def given_labels(responses: Responses, given: "Labels | None") -> np.ndarray:
    """(models,): text, or None."""
    return labels_for(responses.models, {} if given is None else given, "lineages")


def _completed(stated: np.ndarray, unknown: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The unknown models of an inferred set take the commonest lineage given in it, or else form a new one."""
    known = pd.DataFrame({"set": sets[~unknown], "code": stated[~unknown]})
    tallies = known.groupby(["set", "code"]).size().sort_values(ascending=False, kind="stable").reset_index()
    commonest = tallies.drop_duplicates("set").set_index("set")["code"]
    firsts = pd.Series(stated[unknown]).groupby(sets[unknown]).min()
    codes = stated.copy()
    codes[unknown] = commonest.reindex(firsts.index).fillna(firsts)[sets[unknown]]
    return np.unique(codes, return_inverse=True)[1]
