"""Every analysis's sentences and charts, in the order in which they are shown."""

from importlib import import_module
from operator import attrgetter

from itemlake.display import Tables, has
from itemlake.display.declarations import Chart, Sentences

ANALYSES = (
    "anomalies",
    "audit",
    "backtest",
    "calibration",
    "comparison",
    "dimensions",
    "drift",
    "invariance",
    "joint",
    "judges",
    "lineages",
    "missingness",
    "prediction",
    "preferences",
    "progress",
    "reliability",
    "rescoring",
    "subsets",
)

_FILES = [import_module(f"itemlake.display.{name}") for name in ANALYSES]
_PLACE = attrgetter("place")

SENTENCES: list[Sentences] = sorted((sentences for file in _FILES for sentences in file.SENTENCES), key=_PLACE)
CHARTS: list[Chart] = sorted((chart for file in _FILES for chart in file.CHARTS), key=_PLACE)


def charts_of(tables: Tables) -> list[Chart]:
    """Those that the tables allow."""
    return [chart for chart in CHARTS if all(has(tables, name) for name in chart.tables)]
