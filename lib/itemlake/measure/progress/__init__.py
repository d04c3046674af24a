"""Progress: one index over benchmarks, a benchmark's life, time horizons, cost, scaffolds and training runs.

Each of the six has a file with its call: `index`, `life`, `horizons`, `cost`, `factors` and `training`. They share
`engine`, their way into the item response engine, and `totals`, `facts` and `trends`.
"""

from itemlake.measure.progress.cost import CostFrontier, cost_frontier
from itemlake.measure.progress.factors import ExplainedAbility, explain_ability
from itemlake.measure.progress.horizons import TimeHorizons, time_horizons
from itemlake.measure.progress.index import CapabilityIndex, capability_index
from itemlake.measure.progress.life import BenchmarkLife, benchmark_life
from itemlake.measure.progress.training import TrainingSignal, training_signal

__all__ = [
    "BenchmarkLife",
    "CapabilityIndex",
    "CostFrontier",
    "ExplainedAbility",
    "TimeHorizons",
    "TrainingSignal",
    "benchmark_life",
    "capability_index",
    "cost_frontier",
    "explain_ability",
    "time_horizons",
    "training_signal",
]
