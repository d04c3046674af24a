"""Glicko-2: ratings that move with time.

A model's strength is normal, with a mean μ and a deviation φ, and takes a random step of SD σ, its volatility, in each
period. It beats an opponent with the chance expit(g·(μ − μ′)), where g = 1 / √(1 + 3φ′²/π²) discounts an opponent
whose own strength is uncertain. Every model starts at μ = 0, which fixes the scale. All the arrays are (models,).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Z95
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.preferences.battles import Battles

CENTRE = 1500
ELO_PER_LOGIT = 400 / np.log(10)
PERIODS = {"day": "D", "week": "W", "month": "M"}
_COLUMNS = ["period", "model", "rating", "deviation", "volatility", "low", "high", "votes"]
# Where a new model starts. No deviation grows beyond this one.
_FIRST_DEVIATION = 350 / ELO_PER_LOGIT
_FIRST_VOLATILITY = 0.06
# The prior SD of a period's change in log σ².
_TAU = 0.5
# These narrow any bracket to a trillionth of its width.
_BISECTIONS = 40
_MOST_ROWS = 5_000_000


class Players(NamedTuple):
    """In logits."""

    mean: np.ndarray
    deviation: np.ndarray
    volatility: np.ndarray


def after_period(players: Players, games: Battles) -> Players:
    """All of a period's games are set against the ratings at its start."""
    trust = (1 + 3 * (players.deviation / np.pi) ** 2) ** -0.5
    gap = players.mean[games.first] - players.mean[games.second]
    first_information, first_surplus = _evidence(gap, trust[games.second], games.points, games.mass)
    second_information, second_surplus = _evidence(-gap, trust[games.first], 1 - games.points, games.mass)
    information = games.by_model(first_information, second_information)
    surplus = games.by_model(first_surplus, second_surplus)

    played = information > 1e-12
    volatility = players.volatility.copy()
    volatility[played] = _new_volatility(
        change=surplus[played] / information[played],
        variance=players.deviation[played] ** 2 + 1 / information[played],
        before=volatility[played],
    )
    prior_variance = np.minimum(players.deviation**2 + volatility**2, _FIRST_DEVIATION**2)
    variance = 1 / (1 / prior_variance + information)
    return Players(players.mean + variance * surplus, np.sqrt(variance), volatility)


def _evidence(
    lead: np.ndarray, trust: np.ndarray, points: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For one side of each game: its information on the side's strength, and its points beyond those expected."""
    expected = expit(trust * lead)
    return mass * trust**2 * expected * (1 - expected), mass * trust * (points - expected)


def _new_volatility(change: np.ndarray, variance: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The likeliest σ, given the `change` in strength that the games suggest and its `variance` if σ were 0.

    For x = log σ² and T = variance + eˣ, it solves eˣ(change² − T) / 2T² = (x − log before²) / τ².
    """
    start = 2 * np.log(before)
    # The equation's left side is above −½, and negative once eˣ passes change² − variance.
    low = start - _TAU**2
    high = np.maximum(start, np.log(np.maximum(change**2 - variance, 1e-300)))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        total = variance + np.exp(middle)
        rising = np.exp(middle) * (change**2 - total) / (2 * total**2) > (middle - start) / _TAU**2
        low = np.where(rising, middle, low)
        high = np.where(rising, high, middle)
    return np.exp(low / 2)


def _after_idle_periods(players: Players, count: int) -> Players:
    deviation = np.sqrt(players.deviation**2 + count * players.volatility**2)
    return players._replace(deviation=deviation.clip(0, _FIRST_DEVIATION))


def glicko_history(battles: Battles, times: pd.Series | None, period: str, warnings: Warnings) -> pd.DataFrame:
    """A row for each model in each period in which it played. `times` has an entry for each row of `battles`."""
    if times is None or times.isna().all():
        return pd.DataFrame(columns=_COLUMNS)
    moments = _in_utc(times)
    has_time = moments.notna().to_numpy()
    if not has_time.all():
        warnings.add(f"The history leaves out the votes that have no time: {(~has_time).sum():,} of {len(times):,}.")
    usable = np.flatnonzero(has_time & (battles.first != battles.second))
    periods = pd.PeriodIndex(moments.iloc[usable], freq=PERIODS[period])
    # Consecutive periods have consecutive numbers.
    rows_by_number = pd.Series(usable).groupby(periods.asi8).indices
    n_models = len(battles.models)
    if len(rows_by_number) * n_models > _MOST_ROWS:
        raise InsufficientData(f"There are too many {period}s to follow. Choose a longer period.")

    players = Players(np.zeros(n_models), np.full(n_models, _FIRST_DEVIATION), np.full(n_models, _FIRST_VOLATILITY))
    tables = []
    previous = None
    for number, rows in sorted(rows_by_number.items()):
        if previous is not None:
            players = _after_idle_periods(players, number - previous - 1)
        games = battles.take(usable[rows])
        players = after_period(players, games)
        tables.append(_period_table(periods[rows[0]], players, games))
        previous = number
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_COLUMNS)


def _in_utc(times: pd.Series) -> pd.Series:
    """With the zone then dropped, since periods have none."""
    try:
        if times.dtype.kind in "if":
            moments = pd.to_datetime(times, utc=True, unit="s")
        else:
            moments = pd.to_datetime(times, utc=True, format="ISO8601")
    except ValueError:
        raise BadInput("time should hold timestamps, seconds since 1970, or text such as 2024-03-25.") from None
    return moments.dt.tz_localize(None)


def _period_table(period: pd.Period, players: Players, games: Battles) -> pd.DataFrame:
    rating = CENTRE + ELO_PER_LOGIT * players.mean
    deviation = ELO_PER_LOGIT * players.deviation
    votes = games.by_model(games.votes, games.votes).astype(np.int64)
    table = pd.DataFrame(
        {
            "period": period.start_time.date(),
            "model": games.models,
            "rating": rating,
            "deviation": deviation,
            "volatility": players.volatility,
            "low": rating - Z95 * deviation,
            "high": rating + Z95 * deviation,
            "votes": votes,
        }
    )
    return table[votes > 0]
