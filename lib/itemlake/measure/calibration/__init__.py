"""Calibration: abilities and item parameters."""

from itemlake.measure.calibration.analysis import calibrate
from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.calibration.movement import movements
from itemlake.measure.calibration.result import Calibration

__all__ = ["Calibration", "FrozenItems", "calibrate", "movements"]
