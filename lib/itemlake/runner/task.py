"""What runs inside a Ray task. It reads its own partition at the pinned versions and writes nothing."""

import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from itemlake.analyses.base import Inputs, Output, Work
from itemlake.errors import BadInput, InsufficientData, ItemlakeError
from itemlake.lake.store import Store
from itemlake.runner.plan import Partition
from itemlake.sources.model_names import merged_models

if TYPE_CHECKING:
    from itemlake.measure.responses import Responses


@dataclass(frozen=True)
class Outcome:
    status: str
    value: Any = None
    reason: str | None = None
    seconds: float = 0.0
    device: str | None = None
    trace: str | None = field(default=None, repr=False)


def attempt(step: Callable[[str], Any], device: str) -> Outcome:
    from itemlake.measure.devices import FELL_BACK, on_device_or_cpu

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
    return partition.analysis.fit(_load(store, partition, device), partition.settings)


def primary_responses(store: Store, benchmark: str) -> "Responses":
    store.require_existing()
    versions = store.pin()
    leading = {
        row["benchmark"]: row["metric"] for row in store.pinned("metrics", versions).to_pylist() if row["primary"]
    }
    if benchmark not in leading:
        raise BadInput(f"The lake has no benchmark called {benchmark!r}. It has: {', '.join(list(leading)[:20])}.")
    return _responses(store, versions, benchmark, leading[benchmark])


def _responses(store: Store, versions: Mapping[str, int], benchmark: str, metric: str) -> "Responses":
    from itemlake.measure.responses import Responses, Scale

    where = {"benchmark": [benchmark], "metric": [metric]}
    (scale,) = store.pinned("metrics", versions, where, ["minimum", "maximum", "higher_is_better"]).to_pylist()
    if scale["minimum"] is None:
        raise InsufficientData(f"The scale of {metric} is not known. Ingest it again with --scale '{metric}=MIN:MAX'.")
    columns = ["model", "item", "score", "attempts", "answer", "condition"]
    rows = store.pinned("responses", versions, where, columns).to_pandas(strings_to_categorical=True)
    if aliases := store.aliases(versions):
        rows["model"] = rows["model"].map(lambda name: aliases.get(name, name))
    return Responses.from_frame(rows, Scale(**scale))


def _load(store: Store, partition: Partition, device: str) -> Inputs:
    from itemlake.measure.responses import Responses

    def read(table: str, **where: Sequence[str]) -> Any:
        return store.pinned(table, partition.versions, where)

    parts = {name: _responses(store, partition.versions, name, metric) for name, metric in partition.members.items()}
    items = read("items", benchmark=list(partition.members)).to_pandas()
    if len(parts) == 1:
        responses = parts[partition.benchmark]
    else:
        responses, items = Responses.pool(parts), _pooled_items(items, parts)
    models = merged_models(read("models").to_pandas(), store.aliases(partition.versions))
    models = models[models["model"].isin(responses.models)].drop(columns="family_inferred")
    analysis, chosen = partition.analysis, (partition.settings, partition.cohort)
    return Inputs(
        responses,
        _keep(models, "model", analysis.model_columns(*chosen)),
        _keep(items.drop(columns=["benchmark", "content_hash"]), "item", analysis.item_columns(*chosen)),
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
