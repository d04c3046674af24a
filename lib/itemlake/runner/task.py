"""What runs inside a Ray task. It reads its own partition at the pinned versions and writes nothing."""

import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from itemlake.analyses.base import Inputs, Output, Work
from itemlake.errors import InsufficientData, ItemlakeError
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition


@dataclass(frozen=True)
class Outcome:
    status: str
    value: Any = None
    reason: str | None = None
    seconds: float = 0.0
    device: str | None = None
    trace: str | None = field(default=None, repr=False)


def attempt(step: Callable[[], Any], device: str) -> Outcome:
    start = time.perf_counter()
    try:
        return Outcome("ok", step(), None, time.perf_counter() - start, device)
    except InsufficientData as error:
        return Outcome("skipped", None, str(error), time.perf_counter() - start, device)
    except Exception as error:  # recorded in `fits`, so that the other partitions go on
        reason = str(error) if isinstance(error, ItemlakeError) else f"{type(error).__name__}: {error}"
        return Outcome("failed", None, reason, time.perf_counter() - start, device, traceback.format_exc())


def start_fit(store: Store, partition: Partition, device: str) -> Output | Work:
    return partition.analysis.fit(_load(store, partition, device), partition.settings)


def _load(store: Store, partition: Partition, device: str) -> Inputs:
    from itemlake.measure.responses import Responses, Scale

    def read(table: str, columns: list[str] | None = None, **where: Sequence[str]) -> Any:
        return store.pinned(table, partition.versions, where, columns)

    parts = {}
    for benchmark, metric in partition.members.items():
        where = {"benchmark": [benchmark], "metric": [metric]}
        scale = read("metrics", **where).to_pylist()[0]
        frame = read("responses", ["model", "item", "score", "attempts", "answer"], **where)
        parts[benchmark] = Responses.from_frame(
            frame.to_pandas(strings_to_categorical=True),
            Scale(scale["minimum"], scale["maximum"], scale["higher_is_better"]),
        )
    items = read("items", benchmark=list(partition.members)).to_pandas()
    if len(parts) == 1:
        responses = parts[partition.benchmark]
    else:
        responses, items = Responses.pool(parts), _pooled_items(items, parts)
    models = read("models", model=responses.models.tolist()).to_pandas()
    analysis, chosen = partition.analysis, (partition.settings, partition.cohort)
    return Inputs(
        responses,
        _keep(models, "model", analysis.model_columns(*chosen)),
        _keep(items.drop(columns="benchmark"), "item", analysis.item_columns(*chosen)),
        partition.cohort,
        device,
    )


def _pooled_items(items: pd.DataFrame, parts: dict[str, Any]) -> pd.DataFrame:
    """In a suite, items and subtasks are named after their benchmark, and a benchmark with no subtasks is one."""
    from itemlake.measure.responses import pooled_name

    every = pd.concat(pd.DataFrame({"benchmark": name, "item": part.items}) for name, part in parts.items())
    items = every.merge(items, how="left")
    source = items["benchmark"]
    subtask = pooled_name(source, items["subtask"].fillna("")).where(items["subtask"].notna(), source)
    return items.assign(item=pooled_name(source, items["item"]), subtask=subtask, source_benchmark=source)


def _keep(frame: pd.DataFrame, key: str, columns: Sequence[str] | None) -> pd.DataFrame:
    return frame if columns is None else frame[[name for name in frame if name == key or name in columns]]
