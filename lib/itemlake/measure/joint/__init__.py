"""One ability from right/wrong items, reward scores and battles."""

from itemlake.measure.joint.analysis import JointCalibration, calibrate_jointly

__all__ = ["JointCalibration", "calibrate_jointly"]
