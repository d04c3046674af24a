"""Readers: a path in, Arrow batches in the lake's schema out. Nothing here needs Spark.

A path goes through these steps:

1. `discovery` finds the files, and asks `formats` which reader each one needs, and `examination` what a table holds.
2. `files` has a reader from `tabular` or `logs` turn a file into `RawBatch`es under our column names.
3. `parts` has `checks` parse each value and give every bad record its reason. What a file says besides its records,
   such as its items' texts, goes along as facts.
4. A large ingest runs steps 2 and 3 on Spark's executors. `survey` runs them in this process, and `frames` makes a
   DataFrame of the result.
5. `catalogue` and `metadata` work out what is then known of metrics, items and models, and `remarks` tells the user.

The names here other than `read` are for packages that add a format; docs/sources.md shows how.
"""

from itemlake.sources.frames import read
from itemlake.sources.json_values import each_record, load_json
from itemlake.sources.logs.layouts import Layout
from itemlake.sources.logs.setups import setup_of
from itemlake.sources.reader import Format, Peek, Source
from itemlake.sources.records import (
    Aggregate,
    Battle,
    Broken,
    Check,
    Estimate,
    Item,
    Metric,
    Note,
    Response,
    Run,
    Setup,
)

__all__ = [
    "Aggregate",
    "Battle",
    "Broken",
    "Check",
    "Estimate",
    "Format",
    "Item",
    "Layout",
    "Metric",
    "Note",
    "Peek",
    "Response",
    "Run",
    "Setup",
    "Source",
    "each_record",
    "load_json",
    "read",
    "setup_of",
]
