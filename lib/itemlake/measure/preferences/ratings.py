"""The leaderboard: each model's strength, interval, rank, record and flags.

Strengths are centred within each component, a set of models joined by battles. Few prompts estimate the clustered
error badly, so every interval is the wider of two: the clustered one, and that for independent votes.
"""

import numpy as np
import pandas as pd

from itemlake.measure.core.connectivity import linked_groups, places_by_size
from itemlake.measure.core.paired import Estimates
from itemlake.measure.core.significance import summing
from itemlake.measure.core.standings import standings_of_estimates
from itemlake.measure.core.tidy import crossed, representatives
from itemlake.measure.preferences.battles import Battles
from itemlake.measure.preferences.bradley_terry import PairedFit
from itemlake.measure.preferences.glicko import CENTRE, ELO_PER_LOGIT

_FEW_VOTES = 10
_LEAST_FREEDOM = 2


def rating_table(votes: Battles, used: Battles, fit: PairedFit) -> pd.DataFrame:
    """`fit` saw the `used` battles. The records count all the `votes`, even ties that were dropped."""
    n_models = len(used.models)
    parts = _components(used)
    strength = _centred(fit.estimates[:n_models, None], parts)[:, 0]
    views = _views(strength, used, fit, parts)
    reach = np.max([view.reach for view in views], axis=0)

    table = pd.DataFrame(
        {
            "model": used.models,
            "strength": strength,
            "se": np.max([view.se for view in views], axis=0),
            "low": strength - reach,
            "high": strength + reach,
        }
    )
    table = table.join(standings_of_estimates(used.models, views, parts))
    table[["elo", "elo_low", "elo_high"]] = CENTRE + ELO_PER_LOGIT * table[["strength", "low", "high"]]
    table["wins"] = _times_scored(1, votes)
    table["losses"] = _times_scored(0, votes)
    table["ties"] = _times_scored(0.5, votes)
    table["component"] = parts
    table["flag"] = _flags(used, table)
    table["flagged"] = table["flag"].notna()
    return table.sort_values(["component", "rank"], kind="stable", ignore_index=True)


def _components(battles: Battles) -> np.ndarray:
    """Numbered from 1 by size."""
    groups = linked_groups(len(battles.models), battles.first, battles.second)
    return places_by_size(np.bincount(groups))[groups]


def _centred(values: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Each row, less the mean of the rows of its component."""
    sizes = np.bincount(parts)
    totals = summing(parts, len(sizes)) @ values
    return values - totals[parts] / sizes[parts, None]


def _views(strength: np.ndarray, battles: Battles, fit: PairedFit, parts: np.ndarray) -> list[Estimates]:
    """The centred strengths, with each kind of error."""
    n_models = len(battles.models)

    def centred(covariance: np.ndarray) -> np.ndarray:
        return _centred(_centred(covariance[:n_models, :n_models], parts).T, parts)

    views = [Estimates(strength, centred(fit.independent))]
    if fit.clustered is not None:
        freedom = np.maximum(_effective_prompts(battles) - 1, _LEAST_FREEDOM)
        views.append(Estimates(strength, centred(fit.clustered), freedom))
    return views


def _effective_prompts(battles: Battles) -> np.ndarray:
    """For each model, (Σm)² / Σm² over the mass m of its votes on each prompt."""
    models = np.append(battles.first, battles.second)
    cells = crossed(models, np.tile(battles.prompt, 2))
    mass_of_cell = np.bincount(cells, np.tile(battles.mass, 2))
    model_of_cell = models[representatives(cells)]
    totals = np.bincount(model_of_cell, mass_of_cell, len(battles.models))
    squares = np.bincount(model_of_cell, mass_of_cell**2, len(battles.models))
    return totals**2 / np.maximum(squares, 1e-300)


def _times_scored(points: float, battles: Battles) -> np.ndarray:
    as_first = battles.votes * (battles.points == points)
    as_second = battles.votes * (battles.points == 1 - points)
    return battles.by_model(as_first, as_second).astype(np.int64)


def _flags(battles: Battles, table: pd.DataFrame) -> list[str | None]:
    """For each model, the reasons why its rating rests largely on the prior."""
    unbeaten = (table["losses"] == 0) & (table["wins"] > 0)
    winless = (table["wins"] == 0) & (table["losses"] > 0)
    marks = pd.DataFrame(
        {
            "unbeaten": unbeaten,
            "winless": winless,
            "one-sided": _outside_main_circle(battles, table["component"]) & ~unbeaten & ~winless,
            "rarely seen": table["wins"] + table["losses"] + table["ties"] < _FEW_VOTES,
            "disconnected": table["component"] > 1,
        }
    )
    names = marks.columns.to_numpy()
    return [", ".join(names[marked]) or None for marked in marks.to_numpy()]


def _outside_main_circle(battles: Battles, parts: pd.Series) -> np.ndarray:
    """Within a circle, a chain of wins or ties leads from each model to every other.

    The votes alone give a finite gap only between two models of one circle. A component's main circle is its largest.
    """
    first_held = battles.points > 0
    second_held = battles.points < 1
    holders = np.append(battles.first[first_held], battles.second[second_held])
    opponents = np.append(battles.second[first_held], battles.first[second_held])
    circles = linked_groups(len(parts), holders, opponents, both_ways=True)
    circle_sizes = pd.Series(np.bincount(circles)[circles])
    member_of_main_circle = circle_sizes.groupby(parts).transform("idxmax")
    return circles != circles[member_of_main_circle]
