"""What a benchmark's scores are measured in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemlake.measure.core.scales import scale_as_read


@dataclass(frozen=True)
class Units:
    # None where the scale's ends are not known, as for a perplexity.
    ends: tuple[float, float] | None
    higher_is_better: bool
    # Whether this is the metric that stands for its benchmark.
    primary: bool

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Units":
        """Of one metric of one benchmark. With no scale declared, scores that fit between 0 and 1 have that one."""
        names = (rows["benchmark"].iloc[0], rows["metric"].iloc[0])
        stated: Mapping[str, Any] = next(
            (row for row in rows.attrs.get("metrics", ()) if (row["benchmark"], row["metric"]) == names), {}
        )
        scale = scale_as_read(rows)
        ends = None
        if scale is not None:
            ends = (scale.minimum, scale.maximum)
        elif not stated and rows["score"].between(0, 1).all():
            ends = (0.0, 1.0)

        higher_is_better = stated.get("higher_is_better") is not False
        if "higher_is_better" in rows:
            higher_is_better = bool(rows["higher_is_better"].iloc[0])
        return cls(ends, higher_is_better, primary=bool(stated.get("primary")))

    @property
    def width(self) -> float:
        """A point is a hundredth of this. A scale with no ends keeps its own units."""
        return 1.0 if self.ends is None else self.ends[1] - self.ends[0]

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def as_share(self, score: float) -> float:
        """From 0 for the worst score to 1 for the best."""
        if self.ends is None:
            return score
        worst = self.ends[0] if self.higher_is_better else self.ends[1]
        return abs(score - worst) / self.width
