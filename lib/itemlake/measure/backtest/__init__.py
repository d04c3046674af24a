"""Backtests: how the analyses' claims fare on the user's own data."""

from itemlake.measure.backtest.analysis import CLAIMS, Backtest, backtest, plan_backtest
from itemlake.measure.backtest.inputs import backtest_data

__all__ = ["CLAIMS", "Backtest", "backtest", "backtest_data", "plan_backtest"]
