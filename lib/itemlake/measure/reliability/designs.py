"""The table of study designs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.reliability.planning import FLIP_RISK, Z_FLIP, Loads, Study, describe, flip_chance, with_interval


@dataclass(frozen=True)
class Planner:
    study: Study
    variances: np.ndarray
    draws: np.ndarray
    # On the scores' own scale, whatever the likelihood, as the gaps between neighbours are.
    linear: np.ndarray
    gaps: np.ndarray
    goal: float
    costs: Mapping[str, float]

    def table(self) -> pd.DataFrame:
        """The observed design, the cheapest that reaches the goal, the cheapest that settles every rank, and a grid."""
        study = self.study
        signal = study.planned(study.like_observed()).errors(self.variances)[0][0]
        parts = {
            "cheapest": study.cheapest(self.variances, signal * (1 - self.goal) / self.goal, self.costs),
            "settles ranks": study.cheapest(self.linear, (self.gaps.min() / Z_FLIP) ** 2 / 2, self.costs),
            "grid": study.choices(),
        }
        tables = [self.rows(sizes, kind) for kind, sizes in parts.items() if len(sizes) and study.open]
        return pd.concat([self.rows(study.like_observed(), "observed", study.observed), *tables], ignore_index=True)

    def rows(self, sizes: pd.DataFrame, kind: str, loads: Loads | None = None) -> pd.DataFrame:
        loads, endless = loads or self.study.planned(sizes), self.study.endless(sizes)
        _, relative, absolute = loads.errors(self.variances)
        estimates, draws = loads.coefficients(self.variances), loads.coefficients(self.draws)
        error = loads.errors(self.linear)[1]
        worst = flip_chance(self.gaps.min(), error)
        return pd.DataFrame(
            {
                "design": describe(sizes),
                "kind": kind,
                **{f"n_{name}": sizes[name].to_numpy() for name in sizes},
                "cost": self.study.cost(sizes, self.costs),
                **with_interval("generalizability", estimates[0], draws[0]),
                **with_interval("dependability", estimates[1], draws[1]),
                **with_interval("ceiling", *(endless.coefficients(one)[0] for one in (self.variances, self.draws))),
                "relative_error": relative,
                "absolute_error": absolute,
                "meets_goal": estimates[0] >= self.goal - 1e-9,
                "detectable_gap": Z_FLIP * np.sqrt(2 * error),
                "worst_flip": worst,
                "unsettled_pairs": np.searchsorted(np.sort(self.gaps), Z_FLIP * np.sqrt(2 * error) * (1 - 1e-9)),
                "settles_ranks": worst <= FLIP_RISK + 1e-9,
            }
        )
