"""Anomalies: models whose pattern of right and wrong is odd."""

from itemlake.measure.anomalies.analysis import PersonFit, person_fit

__all__ = ["PersonFit", "person_fit"]
