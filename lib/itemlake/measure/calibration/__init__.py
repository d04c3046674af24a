"""Calibration: abilities and item parameters."""

from itemlake.measure.calibration.analysis import calibrate
from itemlake.measure.calibration.backtest import CLAIMS, backtest_calibration
from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.calibration.movement import movements
from itemlake.measure.calibration.placement import Newcomer
from itemlake.measure.calibration.result import Calibration

__all__ = ["CLAIMS", "Calibration", "FrozenItems", "Newcomer", "backtest_calibration", "calibrate", "movements"]
