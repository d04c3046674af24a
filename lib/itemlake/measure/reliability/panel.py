"""How much the objects at hand can say of others like them.

Every coefficient rests on the variance between objects, and that on fewer independent ones than there are rows.
Relatives move together, and a few models far from the rest can make up most of the variance on their own. Both widen
the intervals. A run that merely guesses is no measure of the benchmark at all, and is set aside.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import effective_count
from itemlake.measure.reliability.layout import Layout

# The chance that normal means have any far out, and how many may be: a few, and at most this share.
_CHANCE_OF_FAR_OUT = 0.01
_MOST_FAR_OUT = 10
_MOST_FAR_SHARE = 0.2
_ROUNDING = 1e-12
_MANY_LINEAGES = 30


@dataclass(frozen=True)
class Panel:
    # (objects,): each one's mean score, its lineage's code, and whether its mean lies far from the rest.
    means: np.ndarray
    lineages: np.ndarray
    far_out: np.ndarray

    @classmethod
    def of(cls, layout: Layout, scores: np.ndarray, lineages: np.ndarray) -> "Panel":
        means = np.bincount(layout.groups(layout.object), scores) / layout.counts(layout.object)
        return cls(means, np.unique(lineages, return_inverse=True)[1], _far_out(means))

    def without_far_out(self) -> "Panel":
        kept = ~self.far_out
        lineages = np.unique(self.lineages[kept], return_inverse=True)[1]
        return Panel(self.means[kept], lineages, self.far_out[kept])

    @property
    def spread_without_far_out(self) -> float:
        """The share of the means' variance that is left without those far out."""
        if not self.far_out.any():
            return 1.0
        return float(self.means[~self.far_out].var(ddof=1) / self.means.var(ddof=1))

    @property
    def independent_share(self) -> float:
        """The effective number of objects over their number."""
        return effective_count(self.lineages) / len(self.lineages)

    @property
    def freedom_share(self) -> float:
        """The share of its degrees of freedom that the variance between objects really has.

        It is Satterthwaite's 2·S² / var S, for the sum S of the squared deviations, with the variance taken between
        lineages. Relatives cost nothing where their means differ as strangers' do, and heavy tails cost more.
        """
        panel = self.without_far_out()
        squares = (panel.means - panel.means.mean()) ** 2
        excess = np.bincount(panel.lineages, squares - squares.mean())
        n_lineages = len(excess)
        variance = excess @ excess * n_lineages / max(n_lineages - 1, 1)
        # A few lineages cannot show that variance, so they get no more freedom than if each were one object.
        most = len(squares) - 1 if n_lineages >= _MANY_LINEAGES else n_lineages - 1
        freedom = min(2 * squares.sum() ** 2 / variance, most) if variance > 0 else most
        return float(freedom / (len(squares) - 1))


def _far_out(means: np.ndarray) -> np.ndarray:
    """Rosner's test. The farthest are taken away in turn, so that two of a kind cannot hide each other."""
    taken = np.zeros(len(means), dtype=bool)
    far_out = taken.copy()
    for _ in range(min(int(_MOST_FAR_SHARE * len(means)), _MOST_FAR_OUT)):
        rest = means[~taken]
        distances = np.where(taken, -1, np.abs(means - rest.mean()))
        taken[distances.argmax()] = True
        if distances.max() > _grubbs_bar(len(rest)) * max(rest.std(ddof=1), _ROUNDING):
            far_out = taken.copy()
    return far_out


def _grubbs_bar(count: int) -> float:
    """In standard deviations, for the farthest of so many normal values."""
    quantile = stdtrit(count - 2, _CHANCE_OF_FAR_OUT / (2 * count))
    return (count - 1) * abs(quantile) / np.sqrt(count * (count - 2 + quantile**2))


def responses_of(layout: Layout, scores: np.ndarray, names: np.ndarray) -> Responses | None:
    """Each model's mean on each item, from 0 to 1. None unless the objects are models that share items."""
    if layout.object != {"model"} or "item" not in layout.codes or "model" in layout.of("item"):
        return None
    items = layout.of("item")
    cells = items | layout.object
    means = np.bincount(layout.groups(cells), scores) / layout.counts(cells)
    frame = {
        "model": pd.Categorical.from_codes(layout.within(cells, layout.object), names),
        "item": layout.within(cells, items),
        "score": ((means - scores.min()) / np.ptp(scores)).clip(0, 1),
    }
    return Responses.from_frame(pd.DataFrame(frame))
