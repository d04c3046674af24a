"""Drift: whether items keep their parameters from one cohort of models to another."""

from itemlake.measure.drift.analysis import Drift, Options, drift, plan_drift

__all__ = ["Drift", "Options", "drift", "plan_drift"]
