"""What the user says about how files are to be read.

A lake hashes the repr of these two classes into the stamp of every file that it has read. A change to their names,
their fields or the fields' order therefore makes every lake read all its files again.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

# Sums in floating point can overshoot the top of a scale by this much.
OVERSHOOT = 1e-9


@dataclass(frozen=True)
class MetricScale:
    """The ends of a metric's scores, and which end is good."""

    minimum: float = 0.0
    maximum: float = 1.0
    higher_is_better: bool = True
    # Nobody declared it, so a score outside it widens it and is not refused.
    inferred: bool = False

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.maximum - self.minimum)

    def __str__(self) -> str:
        ends = f"{self.minimum:g} to {self.maximum:g}" if self.is_bounded else "of unknown ends"
        return ends if self.higher_is_better else f"{ends}, lower is better"


@dataclass(frozen=True)
class ReadOptions:
    """The flags of `itemlake ingest`, which are also the keywords of `itemlake.read`."""

    # These two override what a file says.
    benchmark: str | None = None
    model: str | None = None
    format: str | None = None
    encoding: str | None = None
    # Whether 01/02/2024 is in February. None leaves it to the column's other dates.
    day_first: bool | None = None
    # Our column's name to the file's.
    columns: Mapping[str, str] = field(default_factory=dict)
    # For the metrics whose format declares no scale, and for single metrics by name.
    scale: MetricScale | None = None
    metric_scales: Mapping[str, MetricScale] = field(default_factory=dict)
    # What the lake already holds, by benchmark and metric.
    known_scales: Mapping[tuple[str, str], MetricScale] = field(default_factory=dict)
    # Which way a matrix lies: "rows" or "columns".
    models_in: str | None = None
    # Whether a harness's group of tasks is one benchmark, with the tasks as its subtasks.
    by_group: bool = False
    # Arena-Hard's baseline model, for files that do not name it.
    baseline: str | None = None
    # Files that list all the instances of a SWE-bench split.
    split_ids: Sequence[Path] = ()
    # Whether rows that repeat a key are further trials.
    number_trials: bool = False
    # The model of files that name none. It is left out of the `repr`, which the stamps of ingested files hash.
    unnamed_model: str | None = field(default=None, repr=False)

    def scale_of(self, benchmark: str, metric: str, of_log: MetricScale | None = None) -> MetricScale:
        """The scale that a metric's scores are held to. `of_log` is what a log says of it; a table says nothing."""
        if metric in self.metric_scales:
            return self.metric_scales[metric]

        log_declares_scale = of_log is not None and not of_log.inferred
        if self.scale is not None and not log_declares_scale:
            return self.scale

        in_lake = self.known_scales.get((benchmark, metric))
        if in_lake is not None and not in_lake.inferred:
            return in_lake
        if of_log is not None:
            return of_log
        if in_lake is not None:
            # A table may not widen a scale that has ends, even one that was inferred.
            return replace(in_lake, inferred=not in_lake.is_bounded)
        return MetricScale()
