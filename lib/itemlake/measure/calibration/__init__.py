"""Calibration: abilities and item parameters."""

from itemlake.measure.calibration.analysis import calibrate
from itemlake.measure.calibration.backtest import CLAIMS, backtest_calibration
from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.calibration.movement import movements
from itemlake.measure.calibration.placement import Newcomer
from itemlake.measure.calibration.result import Calibration, calibration_in
from itemlake.measure.calibration.saving import fit_in, put_fit

__all__ = [
    "CLAIMS",
    "Calibration",
    "FrozenItems",
    "Newcomer",
    "backtest_calibration",
    "calibrate",
    "calibration_in",
    "fit_in",
    "movements",
    "put_fit",
]
