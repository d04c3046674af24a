"""Publishing an edition of a benchmark: its responses in an open format, its calibration, and a data card."""

from itemlake.export.job import Written, export_benchmark

__all__ = ["Written", "export_benchmark"]
