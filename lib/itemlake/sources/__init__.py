"""Readers: a path in, Arrow batches in the lake's schema out. Nothing here needs Spark.

The names other than `read` are for packages that add a format; docs/sources.md shows how.
"""

from itemlake.sources.base import Format, Peek, Source
from itemlake.sources.frames import read
from itemlake.sources.json_values import each_record, load_json
from itemlake.sources.records import Aggregate, Battle, Broken, Item, Metric, Note, Response, Run

__all__ = [
    "Aggregate",
    "Battle",
    "Broken",
    "Format",
    "Item",
    "Metric",
    "Note",
    "Peek",
    "Response",
    "Run",
    "Source",
    "each_record",
    "load_json",
    "read",
]
