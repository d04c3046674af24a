"""One fit, in a Ray task or in this process. It reads its own partition at the pinned versions and writes nothing."""

import json
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa

from itemlake.analyses.base import Output, Work
from itemlake.errors import InsufficientData, ItemlakeError
from itemlake.lake.outages import patiently
from itemlake.lake.queries.export import json_value
from itemlake.lake.results import Status
from itemlake.lake.store import Store, conform
from itemlake.runner.plan import Partition
from itemlake.runner.reading import load_inputs
from itemlake.tables import tables


@dataclass(frozen=True)
class Outcome:
    status: Status
    value: Any = None
    reason: str | None = None
    seconds: float = 0.0
    device: str | None = None
    trace: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Storable:
    """A fit's output in the lake's own types, so that nothing in it can go wrong on the driver."""

    # Their `fit_id` is still empty.
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    converged: bool | None = None
    warnings: tuple[str, ...] = ()
    # As JSON.
    diagnostics: str = "{}"
    curves: str = "{}"


def attempt(step: Callable[[str], Any], device: str) -> Outcome:
    from itemlake.measure.core.devices import on_device_or_cpu

    start = time.perf_counter()
    try:
        value, remark = on_device_or_cpu(step, device)
        return Outcome("ok", value, remark, time.perf_counter() - start, "cpu" if remark else device)
    except InsufficientData as error:
        return Outcome("skipped", None, str(error), time.perf_counter() - start, device)
    except Exception as error:  # recorded in `fits`, so that the other partitions go on
        reason = str(error) if isinstance(error, ItemlakeError) else f"{type(error).__name__}: {error}"
        return Outcome("failed", None, reason, time.perf_counter() - start, device, traceback.format_exc())


def start_fit(device: str, store: Store, partition: Partition) -> Outcome:
    """Its value is the `Storable` result, or `Work` whose pieces are still to be done."""

    def start(device: str) -> Storable | Work:
        inputs = patiently(store, partial(load_inputs, store, partition, device))
        begun = partition.analysis.fit(inputs, partition.settings)
        return storable(partition, begun) if isinstance(begun, Output) else begun

    return attempt(start, device)


def is_unfinished(started: Outcome) -> bool:
    return started.status == "ok" and not isinstance(started.value, Storable)


def join_fit(device: str, partition: Partition, started: Outcome, pieces: Sequence[Outcome]) -> Outcome:
    def join(_: str) -> Storable:
        return storable(partition, started.value.join([piece.value for piece in pieces]))

    steps = [started, *pieces]
    last = next((piece for piece in pieces if piece.status != "ok"), None)
    if last is None:
        last = attempt(join, device)
        steps.append(last)
    reason = next((step.reason for step in (last, *steps) if step.reason), None)
    return replace(last, reason=reason, seconds=sum(step.seconds for step in steps), device=started.device)


def storable(partition: Partition, output: Output) -> Storable:
    """An output that does not match its schemas fails here, in its own task, and stops no other fit."""
    conformed = {}
    for name, rows in output.tables.items():
        if name not in tables() or tables()[name].analysis != partition.analysis.name:
            raise ValueError(f"schemas/{partition.analysis.name}/ declares no table called {name}")
        if len(rows):
            benchmark = rows["benchmark"] if tables()[name].names_benchmarks else partition.benchmark
            conformed[name] = conform(name, rows.assign(benchmark=benchmark, metric=partition.metric))
    diagnostics = {name: json_value(value) for name, value in output.diagnostics.items()}
    curves = {name: list(map(float, values)) for name, values in output.curves.items()}
    return Storable(
        tables=conformed,
        converged=bool(diagnostics["converged"]) if "converged" in diagnostics else None,
        warnings=tuple(map(str, diagnostics.get("warnings", ()))),
        diagnostics=json.dumps(diagnostics, ensure_ascii=False),
        curves=json.dumps(curves),
    )
