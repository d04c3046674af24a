"""The names that the lake and the command line take from the readers' foundations."""

from itemlake.sources.options import MetricScale, ReadOptions
from itemlake.sources.raw import BATCH_ROWS, RawBatch

__all__ = ["BATCH_ROWS", "MetricScale", "RawBatch", "ReadOptions"]
