"""Drift: whether items keep their parameters from one cohort of models to another."""

from itemlake.measure.drift.analysis import Drift, Options, drift, plan_drift
from itemlake.measure.drift.backtest import CLAIMS, backtest_drift

__all__ = ["CLAIMS", "Drift", "Options", "backtest_drift", "drift", "plan_drift"]
