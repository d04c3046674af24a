"""Reading the rows that a comparison needs from a lake."""

from collections.abc import Sequence
from difflib import get_close_matches

import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.runner.reading import benchmark_inputs, chosen_metric


def rows_to_compare(
    store: Store, models: Sequence[str], benchmarks: Sequence[str], metric: str | None, cluster: str | None
) -> pd.DataFrame:
    """These models' responses, with subtasks and directions. By default, on every benchmark that they met."""
    for benchmark in benchmarks:
        chosen_metric(store, benchmark, metric)
    aliases, metrics = store.aliases(), store.frame("metrics")
    met = (
        store.pinned("responses", pin(store), columns=["benchmark", "model"])
        .group_by(["benchmark", "model"])
        .aggregate([])
        .to_pandas()
    )
    met["model"] = met["model"].map(lambda name: aliases.get(name, name))
    for model in models:
        if not (met["model"] == model).any():
            near = get_close_matches(model, met["model"].unique(), cutoff=0.4)
            raise BadInput(
                f"The lake has no scores for {model!r}." + f" The nearest names: {', '.join(near)}." * bool(near)
            )
    scored = metrics["benchmark"][metrics["metric"] == metric if metric else metrics["primary"]]
    chosen = set(benchmarks) or set(met["benchmark"][met["model"].isin(models)]) & set(scored)
    if not chosen:
        raise BadInput(f"None of their benchmarks has a metric called {metric!r}.")
    frames = []
    for benchmark in sorted(chosen):
        inputs = benchmark_inputs(store, benchmark, metric, models)
        (part,), items = inputs.parts, inputs.items.set_index("item")
        if cluster is not None and cluster not in items:
            raise BadInput(f"Items have no attribute called {cluster!r}. They have: {', '.join(items)}.")
        rows = part.rows.astype(dict.fromkeys(["model", "item", "judge", "condition"], object)).drop(
            columns=["answer", "trial"]
        )
        known = {
            name: rows["item"].map(items[source]).astype(object)
            for name, source in (("subtask", "subtask"), ("cluster", cluster))
            if source
        }
        frames.append(
            rows.assign(benchmark=benchmark, metric=part.source.metric, higher_is_better=part.higher_is_better, **known)
        )
    return pd.concat(frames, ignore_index=True)
