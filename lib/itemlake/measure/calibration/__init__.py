"""Calibration: abilities and item parameters."""

from itemlake.measure.calibration.analysis import Calibration, calibrate
from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.calibration.movement import movements

__all__ = ["Calibration", "FrozenItems", "calibrate", "movements"]
