"""`next_item`: adaptive testing on a calibration's frozen items.

The next item is the one with the most Fisher information, averaged over the posterior of the model's ability.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.calibration import Calibration
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.subsets.panel import Panel


def next_item(fit: Calibration, answered: Mapping[str, float] | None = None) -> str | None:
    """The item expected to say most about one model, given its scores so far by item. None when none is left.

    A score of NaN passes over an item. `fit.score` gives the ability and its error at any point.
    """
    responses = fit.engine.responses
    require_connected(responses)
    scores = pd.Series({str(item): score for item, score in dict(answered or {}).items()}, dtype=float)
    columns = pd.Index(responses.items).get_indexer(scores.index)
    if (columns < 0).any():
        raise BadInput(f"The fit does not know the item {scores.index[columns.argmin()]!r}.")
    unit_scores = responses.scale.to_unit(scores.to_numpy())
    if ((unit_scores < 0) | (unit_scores > 1)).any():
        raise BadInput(f"Scores should lie between {responses.scale.minimum:g} and {responses.scale.maximum:g}.")

    panel = Panel(fit.engine, subtasks=None)
    posterior = panel.posterior(columns, unit_scores[None])[0]
    expected_information = panel.information @ posterior
    expected_information[columns] = -np.inf
    if np.isneginf(expected_information).all():
        return None
    return str(responses.items[expected_information.argmax()])
