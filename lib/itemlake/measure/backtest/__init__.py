"""Backtests: how the analyses' claims fare on the user's own data."""

from itemlake.measure.backtest.inputs import backtest_data

__all__ = ["backtest_data"]
