"""Glicko-2: ratings that move with time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Z95
from itemlake.measure.preferences.battles import Battles

CENTRE, ELO_PER_LOGIT = 1500, 400 / np.log(10)
PERIODS = {"day": "D", "week": "W", "month": "M"}
_DEVIATION, _VOLATILITY, _TAU = 350 / ELO_PER_LOGIT, 0.06, 0.5
_MOST_ROWS = 5_000_000


class Players(NamedTuple):
    """In logits."""

    mean: np.ndarray
    deviation: np.ndarray
    volatility: np.ndarray


def after_period(players: Players, games: Battles) -> Players:
    mean, deviation, volatility = players
    trust, mass = (1 + 3 * (deviation / np.pi) ** 2) ** -0.5, games.votes * games.weight
    sides = (games.first, games.second, games.points), (games.second, games.first, 1 - games.points)
    expected = [expit(trust[other] * (mean[own] - mean[other])) for own, other, _ in sides]
    pairs = list(zip(sides, expected, strict=True))
    information = games.by_model(*(mass * trust[other] ** 2 * one * (1 - one) for (_, other, _), one in pairs))
    surplus = games.by_model(*(mass * trust[other] * (points - one) for (_, other, points), one in pairs))
    played, volatility = information > 1e-12, volatility.copy()
    volatility[played] = _volatility(
        surplus[played] / information[played], deviation[played] ** 2 + 1 / information[played], volatility[played]
    )
    variance = 1 / (1 / np.minimum(deviation**2 + volatility**2, _DEVIATION**2) + information)
    return Players(mean + variance * surplus, np.sqrt(variance), volatility)


def _volatility(change: np.ndarray, variance: np.ndarray, before: np.ndarray) -> np.ndarray:
    start = 2 * np.log(before)
    # The equation's left side is above −½, and negative once eˣ passes change² − variance.
    low, high = start - _TAU**2, np.maximum(start, np.log(np.maximum(change**2 - variance, 1e-300)))
    for _ in range(40):
        middle = (low + high) / 2
        total = variance + np.exp(middle)
        rising = np.exp(middle) * (change**2 - total) / (2 * total**2) > (middle - start) / _TAU**2
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    return np.exp(low / 2)


def glicko_history(battles: Battles, times: pd.Series | None, period: str) -> pd.DataFrame:
    """A row for each model in each period in which it played. Votes with no time are left out."""
    columns = ["period", "model", "rating", "deviation", "volatility", "low", "high", "votes"]
    if times is None or times.isna().all():
        return pd.DataFrame(columns=columns)
    try:
        moments = pd.to_datetime(
            times, utc=True, **{"unit": "s"} if times.dtype.kind in "if" else {"format": "ISO8601"}
        )
    except ValueError:
        raise BadInput("time should hold timestamps, seconds since 1970, or text such as 2024-03-25.") from None
    usable = np.flatnonzero(moments.notna().to_numpy() & (battles.first != battles.second))
    periods = pd.PeriodIndex(moments.dt.tz_localize(None).iloc[usable], freq=PERIODS[period])
    members, count = pd.Series(usable).groupby(periods.asi8).indices, len(battles.models)
    if len(members) * count > _MOST_ROWS:
        raise InsufficientData(f"There are too many {period}s to follow. Choose a longer period.")
    players, tables, last = Players(*np.repeat([[0], [_DEVIATION], [_VOLATILITY]], count, axis=1)), [], None
    for number, rows in sorted(members.items()):
        idle = 0 if last is None else number - last - 1
        players = players._replace(
            deviation=np.sqrt(players.deviation**2 + idle * players.volatility**2).clip(0, _DEVIATION)
        )
        games, last = battles.take(usable[rows]), number
        players, votes = after_period(players, games), games.by_model(games.votes, games.votes).astype(np.int64)
        rating, deviation = CENTRE + ELO_PER_LOGIT * players.mean, ELO_PER_LOGIT * players.deviation
        values = [periods[rows[0]].start_time.date(), battles.models, rating, deviation, players.volatility]
        values += [rating - Z95 * deviation, rating + Z95 * deviation, votes]
        tables.append(pd.DataFrame(dict(zip(columns, values, strict=True)))[votes > 0])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
