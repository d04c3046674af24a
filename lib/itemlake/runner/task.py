"""What runs inside a Ray task. It reads its own partition at the pinned versions and writes nothing."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from itemlake.analyses.base import Output, Work
from itemlake.errors import InsufficientData, ItemlakeError
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition
from itemlake.runner.reading import load_inputs


@dataclass(frozen=True)
class Outcome:
    status: str
    value: Any = None
    reason: str | None = None
    seconds: float = 0.0
    device: str | None = None
    trace: str | None = field(default=None, repr=False)


def attempt(step: Callable[[str], Any], device: str) -> Outcome:
    from itemlake.measure.core.devices import FELL_BACK, on_device_or_cpu

    start = time.perf_counter()
    try:
        value, fell_back = on_device_or_cpu(step, device)
        return Outcome("ok", value, FELL_BACK if fell_back else None, time.perf_counter() - start, device)
    except InsufficientData as error:
        return Outcome("skipped", None, str(error), time.perf_counter() - start, device)
    except Exception as error:  # recorded in `fits`, so that the other partitions go on
        reason = str(error) if isinstance(error, ItemlakeError) else f"{type(error).__name__}: {error}"
        return Outcome("failed", None, reason, time.perf_counter() - start, device, traceback.format_exc())


def start_fit(store: Store, partition: Partition, device: str) -> Output | Work:
    return partition.analysis.fit(load_inputs(store, partition, device), partition.settings)
