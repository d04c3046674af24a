"""Which models have a say in the factors.

A set of near-copies would make a factor of its own, and so would a few runs that guess. So the guessers are set aside,
and each lineage is stood for by a few of its members.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.core.labels import Labels
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.responses import Responses
from itemlake.measure.lineages import relatives_of, some_of_each

LEAST_MODELS = 10


@dataclass(frozen=True)
class Panel:
    # Both are masks of the models. The factors are counted on the first, and their loadings fitted to the second.
    counting: np.ndarray
    shaping: np.ndarray
    # Whether no two of the counting models are relatives.
    is_independent: bool
    notes: tuple[str, ...]


def panel_of(responses: Responses, lineages: "Labels | None") -> Panel:
    outliers = find_outliers(responses)
    relatives = relatives_of(responses, lineages)
    ordinary = ~outliers.mask
    notes = (*outliers.notes, *relatives.notes)
    of_ordinary = responses.select(ordinary)
    codes = relatives.codes[ordinary]
    n_lineages = len(np.unique(codes))
    if n_lineages < min(LEAST_MODELS, len(codes)):
        doubt = (
            f"Telling a second ability from a likeness between relatives takes {LEAST_MODELS} lineages, and these "
            f"models have {n_lineages}."
        )
        return Panel(ordinary, ordinary, is_independent=False, notes=(*notes, doubt))

    counting = ordinary.copy()
    counting[ordinary] = some_of_each(of_ordinary, codes, most=1)
    shaping = ordinary.copy()
    shaping[ordinary] = some_of_each(of_ordinary, codes)
    return Panel(counting, shaping, is_independent=True, notes=notes)
